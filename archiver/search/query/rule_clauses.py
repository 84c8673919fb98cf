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

    def __init__(self, access_filter: AccessFilter, most_clauses: int) -> None:
        compiled, rest = _within_limit(access_filter.conditions, most_clauses)
        self._never = _named_by([condition for condition in compiled if not _is_dated(condition)])
        self._spans = [
            (_period(condition), condition) for condition in compiled if _is_dated(condition)
        ]
        dated = list(filter(_is_dated, access_filter.conditions))
        self._periods = join_windows(map(_period, dated))
        self._dated = AccessFilter(tuple(replace(condition, sha256=None) for condition in dated))
        #: The versions that `during` may wrongly let through, and some more.
        self.unsure = _perhaps_named_by(rest)
        #: The versions with an anchor text whose source may be hidden, and some more.
        self.unsure_anchors = _perhaps_linked_from(access_filter.conditions)

    def during(self, window: CaptureRange) -> Clause:
        """The versions with a capture that lies in the window and that no clause hides."""
        if window.first > window.last or self._never == EVERYTHING:
            return NOTHING
        spans = [(span, condition) for span, condition in self._spans if span.overlaps(window)]
        embargoes = [(span, condition) for span, condition in spans if _names_all(condition)]
        # Few versions are named by a rule with dates, and only those need the costly test.
        named = _named_by([condition for _, condition in spans if not _names_all(condition)])
        hidden = both(named, without(_visible(window, spans)))
        return both(_visible(window, embargoes), without(self._never, hidden))

    def is_steady(self, window: CaptureRange) -> bool:
        """Whether no rule with dates bears on this time."""
        return not any(period.overlaps(window) for period in self._periods)

    def may_hide(self, urlkey: str, timestamp: str) -> bool:
        """Whether a rule could hide this page at this time, and yet leave it other dates."""
        return self._dated.hides(urlkey, timestamp, None)


_sorted = lru_cache(maxsize=8)(RuleClauses)


def rule_clauses(access_filter: AccessFilter, uses: int = 1) -> RuleClauses:
    """For a query that repeats them so many times: once for each range of dates or crawl in it."""
    return _sorted(access_filter, MOST_CLAUSES // (1 if uses <= 3 else 4 if uses <= 12 else 16))


def _is_dated(condition: RuleCondition) -> bool:
    return bool(condition.since or condition.until)


def _names_all(condition: RuleCondition) -> bool:
    return not (condition.keys or condition.sha256)


def _period(condition: RuleCondition) -> CaptureRange:
    return ALWAYS.between(condition.since, condition.until)


def _is_exact(keys: KeyRange) -> bool:
    return keys == KeyRange.exactly(keys.low)


def _is_beginning(keys: KeyRange) -> bool:
    return keys == KeyRange.starting(keys.low) and keys.low in fields.beginnings(keys.low)


def _width(condition: RuleCondition) -> tuple[int, int]:
    """Sorts first the rules that are likely to name most versions."""
    if _names_all(condition):
        return 0, _period(condition).first - _period(condition).last
    if condition.keys and not (condition.sha256 or _is_exact(condition.keys)):
        return 1, len(condition.keys.low)
    return 2, 0


def _within_limit(
    conditions: Sequence[RuleCondition], room: int
) -> tuple[list[RuleCondition], list[RuleCondition]]:
    """The rules that fit in so many clauses, and the rest."""
    compiled, rest = [], []
    periods: set[tuple[str | None, str | None]] = {(None, None)}
    for condition in sorted(conditions, key=_width):
        cost = 0 if (condition.since, condition.until) in periods else _CLAUSES_A_PERIOD
        if condition.keys and (
            condition.sha256 or not (_is_exact(condition.keys) or _is_beginning(condition.keys))
        ):
            cost += 2 * _CLAUSES_A_PERIOD if _is_dated(condition) else 2
        if cost <= room:
            compiled.append(condition)
            periods.add((condition.since, condition.until))
            room -= cost
        else:
            rest.append(condition)
    return compiled, rest


def _visible(window: CaptureRange, spans: list[tuple[CaptureRange, RuleCondition]]) -> Clause:
    """Halves the window at the rules' dates, until each rule covers all of a part or none of it."""
    whole: list[RuleCondition] = []
    partial = []
    for span, condition in spans:
        if span.first <= window.first and window.last <= span.last:
            whole.append(condition)
        elif span.overlaps(window):
            partial.append((span, condition))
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


def _named_by(conditions: Sequence[RuleCondition]) -> Clause:
    """The versions that these rules are about, at whatever date."""
    if any(map(_names_all, conditions)):
        return EVERYTHING
    return either(
        keys_in(
            condition.keys for condition in conditions if condition.keys and not condition.sha256
        ),
        _contents(
            condition.sha256 for condition in conditions if condition.sha256 and not condition.keys
        ),
        *(
            both(keys_in([condition.keys]), _contents([condition.sha256]))
            for condition in conditions
            if condition.keys and condition.sha256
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


def _widened(condition: RuleCondition) -> RuleCondition:
    """A rule that hides at least as much, and that one term names."""
    if condition.sha256:
        return replace(condition, keys=None)
    if not condition.keys or _is_exact(condition.keys):
        return condition
    starts = fields.beginnings(condition.keys.low)
    return replace(condition, keys=KeyRange.starting(starts[-1]) if starts else None)


def _perhaps_named_by(conditions: Sequence[RuleCondition]) -> Clause:
    conditions = list(map(_widened, conditions))
    named = _named_by([condition for condition in conditions if not _names_all(condition)])
    return either(named, _in_periods(IndexField.DATES, filter(_names_all, conditions)))


def _perhaps_linked_from(conditions: Sequence[RuleCondition]) -> Clause:
    def sources(some: Sequence[RuleCondition]) -> Clause:
        terms = {fields.content_label(condition.sha256) for condition in some if condition.sha256}
        for keys in (condition.keys for condition in some if condition.keys):
            terms.add(fields.label(keys.low) if _is_exact(keys) else keys.low)
        return one_of(IndexField.SOURCES, terms)

    conditions = list(map(_widened, conditions))
    dated = [
        condition for condition in conditions if _is_dated(condition) and not _names_all(condition)
    ]
    return either(
        sources([condition for condition in conditions if not _is_dated(condition)]),
        both(sources(dated), _in_periods(IndexField.SOURCE_DATES, dated)),
        _in_periods(IndexField.SOURCE_DATES, filter(_names_all, conditions)),
    )


def _in_periods(field: IndexField, conditions: Iterable[RuleCondition]) -> Clause:
    """The field has a date within one of the rules' periods or, if they are many, between them."""
    periods = join_windows(map(_period, conditions))
    if len(periods) > _MOST_PERIODS:
        periods = [CaptureRange(periods[0].first, periods[-1].last)]
    return either(*(Between(field, period.first, period.last) for period in periods))
