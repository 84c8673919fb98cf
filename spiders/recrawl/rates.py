"""How often each page changes, taken as a Poisson process. Times are in days."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]

_STEPS = 24
_SECOND = 1 / 86400
# A page never seen to change keeps this much of a change, to be worn down by further checks.
_BENEFIT_OF_DOUBT = 0.25


@dataclass(frozen=True, slots=True)
class CheckIntervals:
    """Each entry is the time between two checks of one page."""

    page: NDArray[np.integer]
    days: Numbers
    changed: NDArray[np.bool_]


def estimate_rates(intervals: CheckIntervals, guesses: Numbers) -> Numbers:
    """Changes a day for each page, by maximum likelihood. `guesses` stand in for no evidence.

    The prior is half a check of the mean length that saw no change. It keeps the rate finite for a
    page that changed every time, and for even checks it gives Cho and Garcia-Molina's estimator,
    -ln((n - X + 0.5) / (n + 0.5)) / I.
    """
    count, changed = len(guesses), intervals.changed
    days = np.maximum(intervals.days, _SECOND)
    checks = np.bincount(intervals.page, minlength=count)
    watched = np.bincount(intervals.page, days, count)
    quiet = (
        np.bincount(intervals.page, days * ~changed, count) + watched / np.maximum(checks, 1) / 2
    )
    rates: Numbers = _BENEFIT_OF_DOUBT / (watched + _BENEFIT_OF_DOUBT / guesses)
    changing, page = np.unique(intervals.page[changed], return_inverse=True)
    rates[changing] = _likeliest(page, days[changed], quiet[changing])
    return rates


def _likeliest(page: NDArray[np.integer], days: Numbers, quiet: Numbers) -> Numbers:
    """Solves sum(I / (exp(rate * I) - 1)) = quiet for each page, over its changed intervals I."""
    changes = np.bincount(page)
    # Each term lies between 1/rate - I/2 and 1/rate.
    low, high = changes / (quiet + np.bincount(page, days) / 2), changes / quiet
    for _ in range(_STEPS):
        middle = np.sqrt(low * high)
        slope = np.bincount(page, days / np.expm1(np.minimum(middle[page] * days, 700))) - quiet
        low, high = np.where(slope > 0, middle, low), np.where(slope > 0, high, middle)
    return np.sqrt(low * high)
