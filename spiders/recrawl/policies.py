"""The revisit policies: how each one shares visits among pages, and its expected result.

A page changes `rate` times a day and gets `visits` a day, evenly spaced. Their ratio r is the
number of changes between two visits.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from archiver.settings.refreshing import Policy
from spiders.recrawl.rates import Numbers

_STEPS = 48
_HUGE = 1e30


@dataclass(frozen=True, slots=True)
class PolicyForecast:
    """The expected freshness, age and number of versions under a policy."""

    #: The share of the time for which a page's latest copy is current, as a mean over pages.
    freshness: float
    #: Days since that copy went out of date, as a mean. Infinite if some page is never visited.
    age: float
    #: Distinct versions caught a day, in all.
    versions: float


def forecast(rates: Numbers, visits: Numbers) -> PolicyForecast:
    is_visited = visits > 0
    rates, seen = rates[is_visited], visits[is_visited]
    r = rates / seen
    caught = -np.expm1(-r)
    # For a tiny r the formula cancels to noise, and its series does not.
    staleness = np.where(r < 1e-3, r / 6, 0.5 - 1 / r + caught / r**2)
    return PolicyForecast(
        freshness=float(np.sum(caught / r) / len(visits)),
        age=float(np.mean(staleness / seen)) if is_visited.all() else np.inf,
        versions=float(np.sum(seen * caught)),
    )


def share_visits(
    policy: Policy,
    rates: Numbers,
    total: float,
    weights: Numbers | float = 1.0,
    bounds: tuple[float, float] = (0, np.inf),
) -> Numbers:
    """Visits a day for each page, within `bounds`, that add up to `total` if they can.

    At the optimum, one more visit has the same marginal gain at every page. That gain is found by
    bisection.
    """
    demand = _DEMANDS[policy]

    def visits_at(gain: float) -> Numbers:
        return np.clip(demand(rates, np.full_like(rates, gain) / weights), *bounds)

    low, high = 1 / _HUGE, _HUGE
    for _ in range(_STEPS):
        middle = (low * high) ** 0.5
        low, high = (middle, high) if visits_at(middle).sum() > total else (low, middle)
    # Pages with the same rate may all drop to no visits at one gain, so the sum jumps there.
    fewer, more = visits_at(high), visits_at(low)
    gap = more.sum() - fewer.sum()
    part = np.clip((total - fewer.sum()) / gap, 0, 1) if gap > 0 else 0
    return fewer + (more - fewer) * part


def _freshness_gain(r: Numbers) -> Numbers:
    """The freshness that one more visit adds, times the rate."""
    return -np.expm1(-r) - r * np.exp(-r)


# Neither gain can be inverted in closed form, so each is tabulated on logarithmic scales, with far
# points from its asymptotes.
_R = np.geomspace(1e-3, 30, 2000)
_LOG_R = np.log([1 / _HUGE, *_R, _HUGE])
_LOG_FRESHNESS_GAIN = np.log([1 / _HUGE**2 / 2, *_freshness_gain(_R), 1])
_LOG_AGE_GAIN = np.log([1 / _HUGE**3 / 3, *(_R**2 / 2 - _freshness_gain(_R)), _HUGE**2 / 2])


def _for_freshness(rates: Numbers, gain: Numbers) -> Numbers:
    # A page that changes too fast to reach this gain gets no visits.
    log_r = np.interp(np.log(gain * rates), _LOG_FRESHNESS_GAIN, _LOG_R, right=np.inf)
    return rates / np.exp(log_r)


def _for_age(rates: Numbers, gain: Numbers) -> Numbers:
    return rates / np.exp(np.interp(np.log(gain * rates**2), _LOG_AGE_GAIN, _LOG_R))


#: The visits that each page gets, given the marginal gain that a visit must have.
_DEMANDS: dict[Policy, Callable[[Numbers, Numbers], Numbers]] = {
    Policy.UNIFORM: lambda rates, gain: 1 / gain,
    Policy.PROPORTIONAL: lambda rates, gain: rates / gain,
    Policy.FRESHNESS: _for_freshness,
    Policy.AGE: _for_age,
}
