"""The geometry of the portal's and the console's charts, as percentages for templates to draw."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

_MAX_LABELS = 7
#: A longer span means that a date is wrong, so its empty years are left out.
_MAX_YEARS = 60


@dataclass(frozen=True, slots=True)
class ChartBar:
    """One bar of a histogram. Its height is a percentage of the tallest."""

    label: str
    count: int
    height: float


@dataclass(frozen=True, slots=True)
class ChartTick:
    """A labelled value on an axis."""

    value: float
    #: From the chart's left, or from its top.
    position: float


@dataclass(frozen=True, slots=True)
class LineChart:
    """The lines of a chart, with the ticks of its x axis (`across`) and y axis (`up`)."""

    #: For each series, its points from the top left corner.
    lines: list[list[tuple[float, float]]]
    across: list[ChartTick]
    up: list[ChartTick]


def year_bars(counts: Iterable[tuple[str, int]]) -> list[ChartBar]:
    """A bar for each year from the first to the last, empty ones too."""
    by_year = {int(year): count for year, count in counts if count}
    if not by_year:
        return []
    span = range(min(by_year), max(by_year) + 1)
    tallest = max(by_year.values())
    return [
        ChartBar(f"{year:04}", count, round(max(100 * count / tallest, 4), 1) if count else 0)
        for year in (span if len(span) <= _MAX_YEARS else sorted(by_year))
        for count in [by_year.get(year, 0)]
    ]


def line_chart(xs: Sequence[int], series: Sequence[Sequence[float]]) -> LineChart:
    """Lines over rising whole numbers, on a scale from zero to a round number."""
    span = xs[-1] - xs[0]

    def across(x: int) -> float:
        return round(100 * (x - xs[0]) / span, 2) if span else 50

    highest = max(max(values) for values in series) or 1
    # Counts get whole-number ticks.
    step = _round_step(max(highest / 4, 1) if isinstance(highest, int) else highest / 4)
    steps = math.ceil(highest / step - 1e-9)

    def down(y: float) -> float:
        return round(100 - 100 * y / (steps * step), 2)

    labelled = range(xs[0], xs[-1] + 1, math.ceil((span + 1) / _MAX_LABELS))
    return LineChart(
        lines=[[(across(x), down(y)) for x, y in zip(xs, ys, strict=True)] for ys in series],
        across=[ChartTick(x, across(x)) for x in labelled],
        up=[ChartTick(n * step, down(n * step)) for n in range(steps + 1)],
    )


def _round_step(minimum: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that is at least `minimum`."""
    power = 10.0 ** math.floor(math.log10(minimum))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= minimum)
