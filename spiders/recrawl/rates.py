"""Estimates how often each page changes, as a Poisson process. Times are in days."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]

_STEPS = 24
_SECOND = 1 / 86400
# A page never seen to change counts as having this many changes, so its rate falls with time.
_PRIOR_CHANGES = 0.25


@dataclass(frozen=True, slots=True)
class CheckIntervals:
    """The intervals between consecutive checks of pages, as parallel arrays."""

    page: NDArray[np.integer]
    days: Numbers
    changed: NDArray[np.bool_]


def estimate_rates(intervals: CheckIntervals, prior_rates: Numbers) -> Numbers:
    """Changes a day for each page, by maximum likelihood. `prior_rates` apply with no data.

    The prior is half a check of the mean length that saw no change. It keeps the rate finite for a
    page that changed every time, and for even checks it gives Cho and Garcia-Molina's estimator,
    -ln((n - X + 0.5) / (n + 0.5)) / I.
    """
    count, changed = len(prior_rates), intervals.changed
    days = np.maximum(intervals.days, _SECOND)
    checks = np.bincount(intervals.page, minlength=count)
    total_days = np.bincount(intervals.page, days, count)
    unchanged_days = (
        np.bincount(intervals.page, days * ~changed, count) + total_days / np.maximum(checks, 1) / 2
    )
    rates: Numbers = _PRIOR_CHANGES / (total_days + _PRIOR_CHANGES / prior_rates)
    changing, page = np.unique(intervals.page[changed], return_inverse=True)
    rates[changing] = _maximum_likelihood(page, days[changed], unchanged_days[changing])
    return rates


def _maximum_likelihood(
    page: NDArray[np.integer], days: Numbers, unchanged_days: Numbers
) -> Numbers:
    """For each page, solve sum(I / (exp(rate * I) - 1)) = `unchanged_days`.

    The sum is over the intervals I in which the page changed.
    """
    changes = np.bincount(page)
    # Each term lies between 1/rate - I/2 and 1/rate.
    low, high = changes / (unchanged_days + np.bincount(page, days) / 2), changes / unchanged_days
    for _ in range(_STEPS):
        middle = np.sqrt(low * high)
        slope = (
            np.bincount(page, days / np.expm1(np.minimum(middle[page] * days, 700)))
            - unchanged_days
        )
        low, high = np.where(slope > 0, middle, low), np.where(slope > 0, high, middle)
    return np.sqrt(low * high)
