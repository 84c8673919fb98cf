"""Access rules as clauses, whose number stays within an engine's limit for any number of rules."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from archiver.model.rules import AccessFilter, RuleCondition
from archiver.search.backends import fields
from archiver.search.backends.clauses import (
    EVERYTHING,
    NOTHING,
    Between,
    Clause,
    both,
    either,
    one_of,
    without,
)
from archiver.search.backends.fields import IndexField
from archiver.search.query.capture_range import ALWAYS, CaptureRange, join_windows, seen_in
from archiver.urls import KeyRange

#: Rules take about this many of the 1,024 clauses that OpenSearch allows a query.
MOST_CLAUSES = 200
_CLAUSES_A_PERIOD = 6
_MOST_PERIODS = 8


class RuleClauses:
    """A gate, sorted once for all questions.

    Rules on sites, folders, URLs and contents are terms, and any number of them make a few clauses.
    Each distinct period, and each prefix that ends inside a name, needs clauses of its own. The
    widest such rules get them, and the rest are applied to the records of the versions in `unsure`.
    """

    def __init__(self, gate: AccessFilter, most_clauses: int) -> None:
        compiled, rest = _within_limit(gate.bars, most_clauses)
        self._never = _named_by([bar for bar in compiled if not _is_dated(bar)])
        self._spans = [(_period(bar), bar) for bar in compiled if _is_dated(bar)]
        dated = list(filter(_is_dated, gate.bars))
        self._periods = join_windows(map(_period, dated))
        self._dated = AccessFilter(tuple(replace(bar, sha256=None) for bar in dated))
        #: The versions that `during` may wrongly let through, and some more.
        self.unsure = _perhaps_named_by(rest)
        #: The versions with an anchor text whose source may be hidden, and some more.
        self.unsure_anchors = _perhaps_linked_from(gate.bars)

    def during(self, window: CaptureRange) -> Clause:
        """The versions with a capture that lies in the window and that no clause hides."""
        if window.first > window.last or self._never == EVERYTHING:
            return NOTHING
        spans = [(span, bar) for span, bar in self._spans if span.overlaps(window)]
        embargoes = [(span, bar) for span, bar in spans if _names_all(bar)]
        # Few versions are named by a rule with dates, and only those need the costly test.
        named = _named_by([bar for _, bar in spans if not _names_all(bar)])
        hidden = both(named, without(_visible(window, spans)))
        return both(_visible(window, embargoes), without(self._never, hidden))

    def is_steady(self, window: CaptureRange) -> bool:
        """Whether no rule with dates bears on this time."""
        return not any(period.overlaps(window) for period in self._periods)

    def may_hide(self, urlkey: str, timestamp: str) -> bool:
        """Whether a rule could hide this page at this time, and yet leave it other dates."""
        return self._dated.hides(urlkey, timestamp, None)


_sorted = lru_cache(maxsize=8)(RuleClauses)


def rule_clauses(gate: AccessFilter, uses: int = 1) -> RuleClauses:
    """For a query that repeats them so many times: once for each range of dates or crawl in it."""
    return _sorted(gate, MOST_CLAUSES // (1 if uses <= 3 else 4 if uses <= 12 else 16))


def _is_dated(bar: RuleCondition) -> bool:
    return bool(bar.since or bar.until)


def _names_all(bar: RuleCondition) -> bool:
    return not (bar.keys or bar.sha256)


def _period(bar: RuleCondition) -> CaptureRange:
    return ALWAYS.between(bar.since, bar.until)


def _is_exact(keys: KeyRange) -> bool:
    return keys == KeyRange.exactly(keys.low)


def _is_beginning(keys: KeyRange) -> bool:
    return keys == KeyRange.starting(keys.low) and keys.low in fields.beginnings(keys.low)


def _width(bar: RuleCondition) -> tuple[int, int]:
    """Sorts first the rules that are likely to name most versions."""
    if _names_all(bar):
        return 0, _period(bar).first - _period(bar).last
    if bar.keys and not (bar.sha256 or _is_exact(bar.keys)):
        return 1, len(bar.keys.low)
    return 2, 0


def _within_limit(
    bars: Sequence[RuleCondition], room: int
) -> tuple[list[RuleCondition], list[RuleCondition]]:
    """The rules that fit in so many clauses, and the rest."""
    compiled, rest = [], []
    periods: set[tuple[str | None, str | None]] = {(None, None)}
    for bar in sorted(bars, key=_width):
        cost = 0 if (bar.since, bar.until) in periods else _CLAUSES_A_PERIOD
        if bar.keys and (bar.sha256 or not (_is_exact(bar.keys) or _is_beginning(bar.keys))):
            cost += 2 * _CLAUSES_A_PERIOD if _is_dated(bar) else 2
        if cost <= room:
            compiled.append(bar)
            periods.add((bar.since, bar.until))
            room -= cost
        else:
            rest.append(bar)
    return compiled, rest


def _visible(window: CaptureRange, spans: list[tuple[CaptureRange, RuleCondition]]) -> Clause:
    """Halves the window at the rules' dates, until each rule covers all of a part or none of it."""
    whole: list[RuleCondition] = []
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
        return both(seen_in(window), without(hidden))
    edges = {edge for span, _ in partial for edge in (span.first, span.last + 1)}
    cuts = sorted(edge for edge in edges if window.first < edge <= window.last)
    cut = cuts[len(cuts) // 2]
    halves = replace(window, last=cut - 1), replace(window, first=cut)
    return both(either(*(_visible(half, partial) for half in halves)), without(hidden))


def _named_by(bars: Sequence[RuleCondition]) -> Clause:
    """The versions that these rules are about, at whatever date."""
    if any(map(_names_all, bars)):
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
    return one_of(IndexField.CONTENT, set(map(fields.content_label, digests)))


def keys_in(ranges: Iterable[KeyRange]) -> Clause:
    """The versions whose keys lie in any of the ranges. Thousands of them make two clauses."""
    exact, starts, others = set(), set(), []
    for keys in ranges:
        low, high = keys.low.encode().hex(), keys.high.encode().hex()
        if _is_exact(keys):
            exact.add(low)
        elif _is_beginning(keys):
            starts.add(keys.low)
        else:
            # No key holds the last character of `high`, so it does no harm to include it.
            others.append(Between(IndexField.KEY, low, high))
    return either(one_of(IndexField.KEY, exact), one_of(IndexField.UNDER, starts), *others)


def _widened(bar: RuleCondition) -> RuleCondition:
    """A rule that hides at least as much, and that one term names."""
    if bar.sha256:
        return replace(bar, keys=None)
    if not bar.keys or _is_exact(bar.keys):
        return bar
    starts = fields.beginnings(bar.keys.low)
    return replace(bar, keys=KeyRange.starting(starts[-1]) if starts else None)


def _perhaps_named_by(bars: Sequence[RuleCondition]) -> Clause:
    bars = list(map(_widened, bars))
    named = _named_by([bar for bar in bars if not _names_all(bar)])
    return either(named, _in_periods(IndexField.DATES, filter(_names_all, bars)))


def _perhaps_linked_from(bars: Sequence[RuleCondition]) -> Clause:
    def sources(some: Sequence[RuleCondition]) -> Clause:
        terms = {fields.content_label(bar.sha256) for bar in some if bar.sha256}
        for keys in (bar.keys for bar in some if bar.keys):
            terms.add(fields.label(keys.low) if _is_exact(keys) else keys.low)
        return one_of(IndexField.SOURCES, terms)

    bars = list(map(_widened, bars))
    dated = [bar for bar in bars if _is_dated(bar) and not _names_all(bar)]
    return either(
        sources([bar for bar in bars if not _is_dated(bar)]),
        both(sources(dated), _in_periods(IndexField.SOURCE_DATES, dated)),
        _in_periods(IndexField.SOURCE_DATES, filter(_names_all, bars)),
    )


def _in_periods(field: IndexField, bars: Iterable[RuleCondition]) -> Clause:
    """The field has a date within one of the rules' periods or, if they are many, between them."""
    periods = join_windows(map(_period, bars))
    if len(periods) > _MOST_PERIODS:
        periods = [CaptureRange(periods[0].first, periods[-1].last)]
    return either(*(Between(field, period.first, period.last) for period in periods))
