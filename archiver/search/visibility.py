"""Dates, crawls and access rules as clauses. They are judged together, for each capture."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from archiver.access import Bar, Gate
from archiver.search import fields
from archiver.search.clauses import (
    EVERYTHING,
    NOTHING,
    Between,
    Clause,
    both,
    either,
    one_of,
    without,
)
from archiver.search.fields import Field
from archiver.urls import KeyRange

#: Here a timestamp is the number that its digits spell. That orders them, and leaves gaps.
_START, _END = 0, 10**14 - 1
_LAST_SECOND = 235959
_YEAR = 10**4


@dataclass(frozen=True, slots=True)
class Window:
    """The captures that a question is about."""

    first: int = _START
    last: int = _END
    #: The labels of crawls or of a series. None is all of them.
    among: frozenset[str] | None = None

    def between(self, since: str | None, until: str | None) -> "Window":
        first, last = int(since or _START), int(until or _END)
        return replace(self, first=max(self.first, first), last=min(self.last, last))

    def during(self, period: str) -> "Window":
        """Narrowed to a year, month or day, given by its digits."""
        return self.between(period.ljust(14, "0"), period.ljust(14, "9"))

    def within(self, labels: Iterable[str]) -> "Window":
        among = frozenset(labels)
        return replace(self, among=among if self.among is None else among & self.among)

    def overlaps(self, other: "Window") -> bool:
        return self.first <= other.last and other.first <= self.last

    def holds(self, timestamp: str, crawl: str, series: str) -> bool:
        return self.first <= int(timestamp) <= self.last and (
            self.among is None
            or not self.among.isdisjoint((fields.crawl_label(crawl), fields.series_label(series)))
        )


ALWAYS = Window()


class Visibility:
    """A gate, sorted once for the many clauses that one question may need."""

    def __init__(self, gate: Gate) -> None:
        self.gate = gate
        dated = [bar for bar in gate.bars if bar.since or bar.until]
        self._spans = [(ALWAYS.between(bar.since, bar.until), bar) for bar in dated]
        self._never = _named_by([bar for bar in gate.bars if not (bar.since or bar.until)])

    def during(self, window: Window = ALWAYS) -> Clause:
        """The versions with a capture that lies in the window and that the gate does not hide."""
        if window.first > window.last or self._never == EVERYTHING:
            return NOTHING
        spans = [(span, bar) for span, bar in self._spans if span.overlaps(window)]
        embargoes = [(span, bar) for span, bar in spans if not (bar.keys or bar.sha256)]
        # Few versions are named by a rule with dates, and only those need the costly test.
        named = _named_by([bar for _, bar in spans if bar.keys or bar.sha256])
        hidden = both(named, without(_visible(window, spans)))
        return both(_visible(window, embargoes), without(self._never, hidden))

    def is_steady(self, window: Window) -> bool:
        """Whether no rule with dates bears on this time."""
        return not any(span.overlaps(window) for span, _ in self._spans)

    def may_hide(self, urlkey: str, timestamp: str) -> bool:
        """Whether a rule could hide this page at this time, and yet leave it other dates."""
        return any(bar.hides(urlkey, timestamp, bar.sha256) for _, bar in self._spans)


def _visible(window: Window, spans: list[tuple[Window, Bar]]) -> Clause:
    """Halves the window at the rules' dates, until each rule covers all of a part or none of it."""
    whole: list[Bar] = []
    partial = []
    for span, bar in spans:
        if span.first <= window.first and window.last <= span.last:
            whole.append(bar)
        elif span.overlaps(window):
            partial.append((span, bar))
    hidden = _named_by(whole)
    if hidden == EVERYTHING:
        return NOTHING
    if not partial:
        return both(_seen(window), without(hidden))
    edges = {edge for span, _ in partial for edge in (span.first, span.last + 1)}
    cuts = sorted(edge for edge in edges if window.first < edge <= window.last)
    cut = cuts[len(cuts) // 2]
    halves = replace(window, last=cut - 1), replace(window, first=cut)
    return both(either(*(_visible(half, partial) for half in halves)), without(hidden))


def _seen(window: Window) -> Clause:
    if window.among is not None:
        first, last = f"{window.first:014}", f"{window.last:014}"
        return either(*(Between(Field.SEEN, a + first, a + last) for a in sorted(window.among)))
    if window == ALWAYS:
        return EVERYTHING
    (first_day, start), (last_day, end) = divmod(window.first, 10**6), divmod(window.last, 10**6)
    if 0 < start <= _LAST_SECOND or end < _LAST_SECOND or last_day - first_day > _YEAR:
        return Between(Field.DATES, window.first, window.last)
    # An archive has few days and many seconds, so a short range of days is quicker to read.
    first_day += start > 0
    return (
        Between(Field.DAYS, f"{first_day:08}", f"{last_day:08}")
        if first_day <= last_day
        else NOTHING
    )


def _named_by(bars: Sequence[Bar]) -> Clause:
    """The versions that these rules are about, at whatever date."""
    if any(bar.keys is None and bar.sha256 is None for bar in bars):
        return EVERYTHING
    return either(
        keys_in(bar.keys for bar in bars if bar.keys and not bar.sha256),
        _contents(bar.sha256 for bar in bars if bar.sha256 and not bar.keys),
        *(
            both(keys_in([bar.keys]), _contents([bar.sha256]))
            for bar in bars
            if bar.keys and bar.sha256
        ),
    )


def _contents(digests: Iterable[str]) -> Clause:
    return one_of(Field.CONTENT, set(map(fields.content_label, digests)))


def keys_in(ranges: Iterable[KeyRange]) -> Clause:
    """The versions whose keys lie in any of the ranges. Thousands of them make two clauses."""
    exact, starts, others = set(), set(), []
    for keys in ranges:
        low, high = keys.low.encode().hex(), keys.high.encode().hex()
        if keys == KeyRange.exactly(keys.low):
            exact.add(low)
        elif keys == KeyRange.starting(keys.low) and keys.low in fields.beginnings(keys.low):
            starts.add(keys.low)
        else:
            # No key holds the last character of `high`, so it does no harm to include it.
            others.append(Between(Field.KEY, low, high))
    return either(one_of(Field.KEY, exact), one_of(Field.UNDER, starts), *others)
