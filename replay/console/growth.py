"""A crawl's growth over time, as charts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import accumulate

from archiver.catalog.activity import ActivityInterval
from archiver.model.crawl_log import FetchOutcome
from replay.common.charts import LineChart, line_chart

OUTCOMES = {
    FetchOutcome.CAPTURED: "New",
    FetchOutcome.DUPLICATE: "Duplicates",
    FetchOutcome.FAILED: "Failed",
}
_STEPS = 60
_DAY = 86_400_000
_MINUTES = 600_000


@dataclass(frozen=True, slots=True)
class GrowthCharts:
    fetches: LineChart
    received: LineChart
    #: Words a time on the charts' axis.
    label: Callable[[float], str]

    @classmethod
    def of(cls, slices: Sequence[ActivityInterval]) -> "GrowthCharts | None":
        if not slices:
            return None
        first = min(each.time for each in slices) // 1000 * 1000
        span = max(max(each.time for each in slices) - first, 6000)
        width = span // _STEPS + 1
        counts = {outcome: [0] * (_STEPS + 1) for outcome in OUTCOMES}
        received = [0] * (_STEPS + 1)
        for each in slices:
            step = (each.time - first) // width + 1
            counts[each.outcome][step] += each.fetches
            received[step] += each.received
        times = [first + step * width for step in range(_STEPS + 1)]
        style = "%d %b" if span > 7 * _DAY else "%a %H:%M" if span > _DAY else "%H:%M"
        style = style if span > _MINUTES else "%H:%M:%S"
        return cls(
            line_chart(times, [list(accumulate(series)) for series in counts.values()]),
            line_chart(times, [list(accumulate(received))]),
            lambda time: datetime.fromtimestamp(time / 1000, UTC).strftime(style),
        )
