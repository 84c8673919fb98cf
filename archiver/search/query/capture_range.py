"""The dates and crawls that a query is limited to."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from archiver.search.backends import fields
from archiver.search.backends.clauses import EVERYTHING, NOTHING, Between, Clause, either
from archiver.search.backends.fields import IndexField

#: Here a timestamp is its digits read as a number. That keeps the order, and leaves gaps.
_START, _END = 0, 10**14 - 1
_LAST_SECOND = 235959
_YEAR = 10**4


@dataclass(frozen=True, slots=True)
class CaptureRange:
    """A range of timestamps, optionally limited to some crawls or a series."""

    first: int = _START
    last: int = _END
    #: The labels of crawls or of a series. None is all of them.
    among: frozenset[str] | None = None

    def between(self, since: str | None, until: str | None) -> "CaptureRange":
        first, last = int(since or _START), int(until or _END)
        return replace(self, first=max(self.first, first), last=min(self.last, last))

    def during(self, period: str) -> "CaptureRange":
        """Narrowed to a year, month or day, given by its digits."""
        return self.between(period.ljust(14, "0"), period.ljust(14, "9"))

    def within(self, labels: Iterable[str]) -> "CaptureRange":
        among = frozenset(labels)
        return replace(self, among=among if self.among is None else among & self.among)

    def overlaps(self, other: "CaptureRange") -> bool:
        return self.first <= other.last and other.first <= self.last

    def holds(self, timestamp: str, crawl: str, series: str) -> bool:
        return self.first <= int(timestamp) <= self.last and (
            self.among is None
            or not self.among.isdisjoint((fields.crawl_label(crawl), fields.series_label(series)))
        )


ALWAYS = CaptureRange()


def merge_windows(windows: Iterable[CaptureRange]) -> list[CaptureRange]:
    """The windows in order, with overlapping ones merged."""
    joined: list[CaptureRange] = []
    for window in sorted(windows, key=lambda window: window.first):
        if joined and joined[-1].overlaps(window):
            joined[-1] = CaptureRange(joined[-1].first, max(joined[-1].last, window.last))
        else:
            joined.append(window)
    return joined


def captured_in(window: CaptureRange) -> Clause:
    """The versions with a capture in the window."""
    if window.among is not None:
        first, last = f"{window.first:014}", f"{window.last:014}"
        return either(
            *(Between(IndexField.SEEN, a + first, a + last) for a in sorted(window.among))
        )
    if window == ALWAYS:
        return EVERYTHING
    (first_day, start), (last_day, end) = divmod(window.first, 10**6), divmod(window.last, 10**6)
    if 0 < start <= _LAST_SECOND or end < _LAST_SECOND or last_day - first_day > _YEAR:
        return Between(IndexField.DATES, window.first, window.last)
    # An archive has few days and many seconds, so a short range of days is quicker to read.
    first_day += start > 0
    return (
        Between(IndexField.DAYS, f"{first_day:08}", f"{last_day:08}")
        if first_day <= last_day
        else NOTHING
    )
