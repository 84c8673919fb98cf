"""Selects the pages of one refresh. It uses only numbers, so it can be simulated."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from archiver.model.dates import parse_duration
from archiver.settings.refreshing import RefreshSettings
from spiders.recrawl.policies import PolicyForecast, forecast, share_visits
from spiders.recrawl.rates import CheckIntervals, Numbers, estimate_rates

DAY = 86400
#: Only this many intervals of a page count, so that the estimate follows a change of rate.
RECENT_CHECKS = 50
# A dead URL's visits halve with each miss, but never quite stop: sites do come back.
_MAX_HALVINGS = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class ChangeHistory:
    """What is known of each page. The arrays are in the order of the pages."""

    intervals: CheckIntervals
    #: Changes a day, estimated from its media type and status alone.
    prior_rates: Numbers
    #: Days since it was last requested.
    waited: Numbers
    #: How many times in a row it was missing.
    misses: NDArray[np.integer]
    weights: Numbers | float = 1.0


@dataclass(frozen=True, slots=True)
class PageSelection:
    """The pages chosen for one refresh, with the rates and visits of all pages."""

    #: The numbers of the pages to fetch, the most due first.
    pages: NDArray[np.integer]
    rates: Numbers
    visits: Numbers
    #: The time that each page has waited, over the time between its visits.
    due: Numbers
    #: For the live pages, if every refresh is like this one. None if no page is live.
    forecast: PolicyForecast | None


def select_pages(history: ChangeHistory, settings: RefreshSettings) -> PageSelection:
    rates = estimate_rates(history.intervals, history.prior_rates)
    visits = _visits(history, rates, settings)
    due = visits * np.maximum(history.waited, 1 / DAY)
    pages = np.lexsort((-rates, -due))[: settings.budget]
    is_live = history.misses == 0
    expected = forecast(rates[is_live], visits[is_live]) if is_live.any() else None
    return PageSelection(pages, rates, visits, due, expected)


def _visits(history: ChangeHistory, rates: Numbers, settings: RefreshSettings) -> Numbers:
    runs_a_day = DAY / parse_duration(settings.every)
    total = min(settings.budget, len(rates)) * runs_a_day
    bounds = settings.floor * total / len(rates), runs_a_day
    weights = np.broadcast_to(history.weights, rates.shape)
    visits = share_visits(settings.policy, rates, total, weights, bounds)
    if not (is_live := history.misses == 0).all():
        visits *= 0.5 ** np.minimum(history.misses, _MAX_HALVINGS)
        left = total - visits[~is_live].sum()
        live_rates, live_weights = rates[is_live], weights[is_live]
        visits[is_live] = share_visits(settings.policy, live_rates, left, live_weights, bounds)
    return visits
