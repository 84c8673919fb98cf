"""Selects the pages of one refresh. It uses only numbers, so it can be simulated.

Pages come in batches, which are read many times over. Memory holds one batch and the chosen pages.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from archiver.model.dates import parse_duration
from archiver.settings.refreshing import RefreshSettings
from spiders.recrawl.policies import PolicyForecast, forecast, share_visits
from spiders.recrawl.rates import Numbers

DAY = 86400
#: Only this many intervals of a page count, so that the estimate follows a change of rate.
RECENT_CHECKS = 50
# A dead URL's visits halve with each miss, but never quite stop: sites do come back.
_MAX_HALVINGS = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class PageBatch:
    """What is known of some pages. The arrays are in the order of the pages."""

    #: Changes a day.
    rates: Numbers
    #: Days since it was last requested.
    waited: Numbers
    #: How many times in a row it was missing.
    misses: NDArray[np.integer]
    weights: Numbers


@dataclass(frozen=True, slots=True)
class PageSelection:
    """The pages chosen for one refresh, the most due first."""

    #: Their numbers, counted through all batches.
    pages: NDArray[np.integer]
    rates: Numbers
    visits: Numbers
    #: The time that each page has waited, over the time between its visits.
    due: Numbers
    #: For the live pages, if every refresh is like this one. None if no page is live.
    forecast: PolicyForecast | None


def select_pages(batches: Iterable[PageBatch], settings: RefreshSettings) -> PageSelection:
    count = sum(len(batch.rates) for batch in batches)
    runs_a_day = DAY / parse_duration(settings.every)
    total = min(settings.budget, count) * runs_a_day
    bounds = settings.floor * total / count, runs_a_day

    def all_pages() -> Iterator[tuple[Numbers, Numbers]]:
        return ((batch.rates, batch.weights) for batch in batches)

    def live_pages() -> Iterator[tuple[Numbers, Numbers]]:
        return ((b.rates[b.misses == 0], b.weights[b.misses == 0]) for b in batches)

    def halved(batch: PageBatch) -> Numbers:
        share: Numbers = 0.5 ** np.minimum(batch.misses, _MAX_HALVINGS)
        return among_all(batch.rates, batch.weights) * share

    among_live = among_all = share_visits(settings.policy, all_pages, total, bounds)
    if any(batch.misses.any() for batch in batches):
        left = total - sum(halved(batch)[batch.misses > 0].sum() for batch in batches)
        among_live = share_visits(settings.policy, live_pages, left, bounds)

    def figures() -> Iterator[Numbers]:
        first = 0
        for batch in batches:
            live_visits = among_live(batch.rates, batch.weights)
            visits = np.where(batch.misses == 0, live_visits, halved(batch))
            due = visits * np.maximum(batch.waited, 1 / DAY)
            yield np.stack([first + np.arange(len(due)), batch.rates, visits, due])
            first += len(due)

    pages, rates, visits, due = _most_due(figures(), settings.budget)
    expected = forecast((rates, among_live(rates, weights)) for rates, weights in live_pages())
    return PageSelection(pages.astype(np.int64), rates, visits, due, expected)


def _most_due(figures: Iterable[Numbers], budget: int) -> Numbers:
    """The columns of the most due pages. The rows are page, rate, visits and due."""

    def best(parts: list[Numbers]) -> Numbers:
        joined = np.hstack(parts)
        return joined[:, np.lexsort((-joined[1], -joined[3]))[:budget]]

    held: list[Numbers] = []
    count = 0
    for part in figures:
        held.append(part)
        # Sorting after each batch would cost the budget's size each time.
        if (count := count + part.shape[1]) > 2 * budget:
            held, count = [best(held)], budget
    return best(held)
