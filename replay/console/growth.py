"""A crawl's growth over time, as charts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import accumulate

from babel.dates import format_datetime

from archiver.catalog.activity import ActivityInterval
from archiver.model.crawl_log import FetchOutcome
from archiver.translation import N_, current_language
from replay.common.charts import LineChart, line_chart

OUTCOMES = {
    FetchOutcome.CAPTURED: N_("New"),
    FetchOutcome.DUPLICATE: N_("Duplicates"),
    FetchOutcome.FAILED: N_("Failed"),
}
_STEPS = 60
_DAY_MS = 86_400_000
_TEN_MINUTES_MS = 600_000


@dataclass(frozen=True, slots=True)
class GrowthCharts:
    """A crawl's cumulative fetches and bytes received, as line charts."""

    fetches: LineChart
    received: LineChart
    #: Formats a time on the x axis.
    label: Callable[[float], str]

    @classmethod
    def of(cls, intervals: Sequence[ActivityInterval]) -> "GrowthCharts | None":
        if not intervals:
            return None
        first = min(interval.time for interval in intervals) // 1000 * 1000
        span = max(max(interval.time for interval in intervals) - first, 6000)
        width = span // _STEPS + 1
        counts = {outcome: [0] * (_STEPS + 1) for outcome in OUTCOMES}
        received = [0] * (_STEPS + 1)
        for interval in intervals:
            step = (interval.time - first) // width + 1
            counts[interval.outcome][step] += interval.fetches
            received[step] += interval.received
        times = [first + step * width for step in range(_STEPS + 1)]
        style = "dd MMM" if span > 7 * _DAY_MS else "EEE HH:mm" if span > _DAY_MS else "HH:mm"
        style = style if span > _TEN_MINUTES_MS else "HH:mm:ss"
        locale = current_language().locale
        return cls(
            line_chart(times, [list(accumulate(series)) for series in counts.values()]),
            line_chart(times, [list(accumulate(received))]),
            lambda time: format_datetime(
                datetime.fromtimestamp(time / 1000, UTC), style, locale=locale
            ),
        )
