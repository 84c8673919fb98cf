"""Choosing the pages that one refresh asks for. It sees only numbers, so it can be simulated."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from archiver.model.dates import parse_duration
from archiver.settings.refreshing import RefreshSettings
from spiders.recrawl.policies import PolicyForecast, outlook, share_visits
from spiders.recrawl.rates import CheckIntervals, Numbers, estimate_rates

DAY = 86400
#: Only this many intervals of a page count, so that the estimate follows a change of habit.
RECENT_CHECKS = 50
# A dead URL's visits halve with each miss, but never quite stop: sites do come back.
_MOST_HALVINGS = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class ChangeHistory:
    """What is known of each page. The arrays are in the order of the pages."""

    intervals: CheckIntervals
    #: Changes a day, going by its kind alone.
    guesses: Numbers
    #: Days since it was last asked for.
    waited: Numbers
    #: How many times in a row it was not there.
    misses: NDArray[np.integer]
    weights: Numbers | float = 1.0


@dataclass(frozen=True, slots=True)
class PageSelection:
    #: The numbers of the pages to fetch, the most due first.
    pages: NDArray[np.integer]
    rates: Numbers
    visits: Numbers
    #: The time that each page has waited, over the time between its visits.
    due: Numbers
    #: For the live pages, if every refresh goes as this one. None if there is none.
    outlook: PolicyForecast | None


def choose(evidence: ChangeHistory, settings: RefreshSettings) -> PageSelection:
    rates = estimate_rates(evidence.intervals, evidence.guesses)
    visits = _visits(evidence, rates, settings)
    due = visits * np.maximum(evidence.waited, 1 / DAY)
    pages = np.lexsort((-rates, -due))[: settings.budget]
    is_live = evidence.misses == 0
    expected = outlook(rates[is_live], visits[is_live]) if is_live.any() else None
    return PageSelection(pages, rates, visits, due, expected)


def _visits(evidence: ChangeHistory, rates: Numbers, settings: RefreshSettings) -> Numbers:
    runs_a_day = DAY / parse_duration(settings.every)
    total = min(settings.budget, len(rates)) * runs_a_day
    bounds = settings.floor * total / len(rates), runs_a_day
    weights = np.broadcast_to(evidence.weights, rates.shape)
    visits = share_visits(settings.policy, rates, total, weights, bounds)
    if not (is_live := evidence.misses == 0).all():
        visits *= 0.5 ** np.minimum(evidence.misses, _MOST_HALVINGS)
        left = total - visits[~is_live].sum()
        live_rates, live_weights = rates[is_live], weights[is_live]
        visits[is_live] = share_visits(settings.policy, live_rates, left, live_weights, bounds)
    return visits
