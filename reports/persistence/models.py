"""The logarithmic model of decay: share = a + b·ln(days)."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

from archiver.translation import _

#: A line passes through any two points, and so would prove nothing.
MIN_PAIRS = 3
_MAX_HALF_LIFE_DAYS = 365_250
_STEPS = 10_000


@dataclass(frozen=True, slots=True, kw_only=True)
class DecayModel:
    """A fitted decay model, or the reason why there is none."""

    pairs: int
    a: float | None = None
    b: float | None = None
    r2: float | None = None
    half_life_days: float | None = None
    #: Whether the half-life lies outside the days observed.
    extrapolated: bool = False
    #: Why there is no half-life.
    reason: str | None = None

    def share(self, days: float) -> float | None:
        """What is left after this time; None if there is no fit, or it rises."""
        if self.a is None or self.b is None or self.b > 0:
            return None
        return min(1.0, max(0.0, self.a + self.b * math.log(days)))

    def mean_share(self, days: float) -> float | None:
        """The mean of `share` over all ages up to `days`."""
        if self.share(days) is None:
            return None
        ages = (days * (step + 0.5) / _STEPS for step in range(_STEPS))
        return statistics.fmean(self.share(age) or 0 for age in ages)


def fit(observed: Iterable[tuple[float, float]]) -> DecayModel:
    """Fit (days, share) by least squares. It skips 0 days, which has no logarithm."""
    points = [(math.log(days), share) for days, share in observed if days > 0]
    x, y = [point[0] for point in points], [point[1] for point in points]
    if len(points) < MIN_PAIRS or len(set(x)) < 2:
        reason = _(
            "too few pairs, as a fit needs %(needed)s pairs of crawls at different intervals and "
            "the series has %(count)s",
            needed=MIN_PAIRS,
            count=min(len(points), len(set(x))),
        )
        return DecayModel(pairs=len(points), reason=reason)
    flat = _("no decay is seen, as the share does not fall when the interval grows")
    if max(y) < 0.5:
        flat += " " + _("(but over half was gone even at the shortest)")
    if len(set(y)) == 1:
        return DecayModel(pairs=len(points), a=y[0], b=0.0, reason=flat)
    b, a = statistics.linear_regression(x, y)
    line = {"a": a, "b": b, "r2": statistics.correlation(x, y) ** 2}
    if b >= 0:
        reason = flat
    elif (halfway := (0.5 - a) / b) > math.log(_MAX_HALF_LIFE_DAYS):
        reason = _(
            "almost no decay is seen, as the fit would take over 1,000 years to reach a half"
        )
    else:
        is_outside = not min(x) <= halfway <= max(x)
        half_life = math.exp(halfway)
        return DecayModel(
            pairs=len(points),
            **line,
            half_life_days=half_life,
            extrapolated=is_outside,
            reason=None,
        )
    return DecayModel(pairs=len(points), **line, extrapolated=False, reason=reason)
