"""The revisit policies: how each one shares visits among pages, and its expected result.

A page changes `rate` times a day and gets `visits` a day, evenly spaced. Their ratio r is the
number of changes between two visits.
"""

from collections.abc import Callable, Iterable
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


def forecast(batches: Iterable[tuple[Numbers, Numbers]]) -> PolicyForecast | None:
    """From batches of rates and visits. None if there are no pages."""
    count, freshness, age, versions = 0, 0.0, 0.0, 0.0
    for rates, visits in batches:
        is_visited = visits > 0
        seen = visits[is_visited]
        r = rates[is_visited] / seen
        caught = -np.expm1(-r)
        # For a tiny r the formula cancels to noise, and its series does not.
        staleness = np.where(r < 1e-3, r / 6, 0.5 - 1 / r + caught / r**2)
        count += len(visits)
        freshness += float(np.sum(caught / r))
        age += float(np.sum(staleness / seen)) if is_visited.all() else np.inf
        versions += float(np.sum(seen * caught))
    return PolicyForecast(freshness / count, age / count, versions) if count else None


def share_visits(
    policy: Policy,
    batches: Callable[[], Iterable[tuple[Numbers, Numbers]]],
    total: float,
    bounds: tuple[float, float] = (0, np.inf),
) -> Callable[[Numbers, Numbers], Numbers]:
    """The function from pages' rates and weights to their visits a day.

    The visits are within `bounds`. Over the rates and weights that `batches` gives, they add up to
    `total` if they can. At the optimum, one more visit has the same marginal gain at every page.
    That gain is found by bisection.
    """
    demand = _DEMANDS[policy]

    def visits_at(gain: float, rates: Numbers, weights: Numbers) -> Numbers:
        return np.clip(demand(rates, gain / weights), *bounds)

    def total_at(gain: float) -> float:
        return sum(float(visits_at(gain, *batch).sum()) for batch in batches())

    low, high = 1 / _HUGE, _HUGE
    for _ in range(_STEPS):
        middle = (low * high) ** 0.5
        low, high = (middle, high) if total_at(middle) > total else (low, middle)
    # Pages with the same rate may all drop to no visits at one gain, so the sum jumps there.
    least, most = total_at(high), total_at(low)
    part = np.clip((total - least) / (most - least), 0, 1) if most > least else 0

    def visits(rates: Numbers, weights: Numbers) -> Numbers:
        fewer, more = visits_at(high, rates, weights), visits_at(low, rates, weights)
        return fewer + (more - fewer) * part

    return visits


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
