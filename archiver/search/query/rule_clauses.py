"""Access rules as clauses, whose number stays within an engine's limit for any number of rules."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice

from archiver.model.rules import AccessFilter, KeySet, RuleCondition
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
from archiver.search.backends.snapshot import IndexSnapshot
from archiver.search.query.capture_range import ALWAYS, CaptureRange, captured_in, merge_windows
from archiver.urls import KeyRange

#: Rules take about this many of the 1,024 clauses that OpenSearch allows a query.
MAX_CLAUSES = 200
_CLAUSES_PER_PERIOD = 6
_MAX_PERIODS = 8
#: The sets of hidden crawls that each query tells apart, and that one query for each snapshot does.
_MAX_CRAWL_SETS, _MAX_CRAWL_SETS_ONCE = 4, 150


class RuleClauses:
    """An access filter compiled to clauses, once for all queries.

    Rules on sites, folders, URLs and contents are terms, and any number of them make a few clauses.
    Each distinct period, and each prefix that ends inside a name, needs clauses of its own. The
    widest such rules get them. The rest are applied to the stored records that match `needs_check`.
    So are rules on crawls, since another crawl may have seen the same version.
    """

    def __init__(self, access_filter: AccessFilter, most_clauses: int) -> None:
        on_crawls = [condition for condition in access_filter.conditions if condition.crawls]
        others = [condition for condition in access_filter.conditions if not condition.crawls]
        compiled, rest = _within_limit(others, most_clauses)
        self._whole_crawls = _by_crawls(c for c in on_crawls if not (_is_dated(c) or c.sha256))
        self._always_hidden = _matched_by(
            [condition for condition in compiled if not _is_dated(condition)]
        )
        self._spans = [
            (_period(condition), condition) for condition in compiled if _is_dated(condition)
        ]
        dated = list(filter(_is_dated, others))
        self._periods = merge_windows(map(_period, dated))
        self._dated = AccessFilter(tuple(replace(condition, sha256=None) for condition in dated))
        #: The versions that `during` may wrongly let through, and some more.
        self.needs_check = either(_possibly_matched_by(rest), _possibly_in_crawls(on_crawls))
        #: The versions with an anchor text whose source may be hidden, and some more.
        self.anchors_need_check = either(
            _possibly_linked_from(others), _possibly_linked_from_crawls(on_crawls)
        )

    def only_in_hidden_crawls(self, snapshot: IndexSnapshot) -> Clause:
        """Versions in `needs_check` that no other crawl saw. They are hidden without a check."""
        if not self._whole_crawls:
            return NOTHING
        every = snapshot.labels(IndexField.CRAWLS).keys()
        return either(
            *(
                both(_matched_by(some), without(one_of(IndexField.CRAWLS, every - labels)))
                for labels, some in islice(self._whole_crawls.items(), _MAX_CRAWL_SETS_ONCE)
            )
        )

    def during(self, window: CaptureRange) -> Clause:
        """The versions with a capture that lies in the window and that no clause hides."""
        if window.first > window.last or self._always_hidden == EVERYTHING:
            return NOTHING
        spans = [(span, condition) for span, condition in self._spans if span.overlaps(window)]
        embargoes = [(span, condition) for span, condition in spans if _matches_all_urls(condition)]
        # Few versions are matched by a rule with dates, and only those need the costly test.
        matched = _matched_by(
            [condition for _, condition in spans if not _matches_all_urls(condition)]
        )
        hidden = both(matched, without(_visible(window, spans)))
        return both(_visible(window, embargoes), without(self._always_hidden, hidden))

    def has_no_dated_rule(self, window: CaptureRange) -> bool:
        """Whether no rule with dates overlaps this window."""
        return not any(period.overlaps(window) for period in self._periods)

    def may_hide(self, urlkey: str, timestamp: str) -> bool:
        """Whether a rule could hide this page at this time, and yet leave it other dates."""
        return self._dated.hides(urlkey, timestamp, None)


_compiled = lru_cache(maxsize=8)(RuleClauses)


def rule_clauses(access_filter: AccessFilter, uses: int = 1) -> RuleClauses:
    """For a query that repeats them so many times: once for each range of dates or crawl in it."""
    return _compiled(access_filter, MAX_CLAUSES // (1 if uses <= 3 else 4 if uses <= 12 else 16))


def _is_dated(condition: RuleCondition) -> bool:
    return bool(condition.since or condition.until)


def _matches_all_urls(condition: RuleCondition) -> bool:
    return not (condition.keys or condition.sha256 or condition.outside)


def _period(condition: RuleCondition) -> CaptureRange:
    return ALWAYS.between(condition.since, condition.until)


def _is_exact(keys: KeyRange) -> bool:
    return keys == KeyRange.exactly(keys.low)


def _is_indexed_prefix(keys: KeyRange) -> bool:
    return keys == KeyRange.starting(keys.low) and keys.low in fields.key_prefixes(keys.low)


def _width(condition: RuleCondition) -> tuple[int, int]:
    """Sorts first the rules that are likely to match most versions."""
    if not (condition.keys or condition.sha256):
        return 0, _period(condition).first - _period(condition).last
    if condition.keys and not (condition.sha256 or _is_exact(condition.keys)):
        return 1, len(condition.keys.low)
    return 2, 0


def _within_limit(
    conditions: Sequence[RuleCondition], remaining: int
) -> tuple[list[RuleCondition], list[RuleCondition]]:
    """The rules that fit in so many clauses, and the rest."""
    compiled, rest = [], []
    periods: set[tuple[str | None, str | None]] = {(None, None)}
    for condition in sorted(conditions, key=_width):
        cost = 0 if (condition.since, condition.until) in periods else _CLAUSES_PER_PERIOD
        if condition.keys and (
            condition.sha256
            or not (_is_exact(condition.keys) or _is_indexed_prefix(condition.keys))
        ):
            cost += 2 * _CLAUSES_PER_PERIOD if _is_dated(condition) else 2
        if cost <= remaining:
            compiled.append(condition)
            periods.add((condition.since, condition.until))
            remaining -= cost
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
    hidden = _matched_by(whole)
    if hidden == EVERYTHING:
        return NOTHING
    if not partial:
        return both(captured_in(window), without(hidden))
    edges = {edge for span, _ in partial for edge in (span.first, span.last + 1)}
    cuts = sorted(edge for edge in edges if window.first < edge <= window.last)
    cut = cuts[len(cuts) // 2]
    halves = replace(window, last=cut - 1), replace(window, first=cut)
    return both(either(*(_visible(half, partial) for half in halves)), without(hidden))


def _matched_by(conditions: Sequence[RuleCondition]) -> Clause:
    """The versions that these rules match, ignoring their dates."""
    if any(map(_matches_all_urls, conditions)):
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
        *map(_not_among, {condition.outside for condition in conditions if condition.outside}),
    )


@lru_cache(maxsize=8)
def _not_among(keys: KeySet) -> Clause:
    return without(keys_in(keys.ranges))


def _crawl_labels(conditions: Iterable[RuleCondition]) -> frozenset[str]:
    return frozenset(fields.crawl_label(name) for each in conditions for name in each.crawls or ())


def _by_crawls(conditions: Iterable[RuleCondition]) -> dict[frozenset[str], list[RuleCondition]]:
    """Grouped by the labels of their crawls, the widest first."""
    groups: dict[frozenset[str], list[RuleCondition]] = {}
    for condition in sorted(conditions, key=_width):
        groups.setdefault(_crawl_labels([condition]), []).append(condition)
    return groups


def _possibly_in_crawls(conditions: Iterable[RuleCondition]) -> Clause:
    groups = list(_by_crawls(map(_widened, conditions)).values())
    rest = [condition for group in groups[_MAX_CRAWL_SETS:] for condition in group]
    return either(
        *(
            both(_matched_by(some), one_of(IndexField.CRAWLS, _crawl_labels(some)))
            for some in filter(None, (*groups[:_MAX_CRAWL_SETS], rest))
        )
    )


def _possibly_linked_from_crawls(conditions: Sequence[RuleCondition]) -> Clause:
    whole = [condition for condition in conditions if not condition.keys]
    parts = [condition for condition in conditions if condition.keys]
    return either(
        one_of(IndexField.SOURCES, _crawl_labels(whole)),
        both(one_of(IndexField.SOURCES, _crawl_labels(parts)), _possibly_linked_from(parts)),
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
        elif _is_indexed_prefix(keys):
            starts.add(keys.low)
        else:
            # No key holds the last character of `high`, so it does no harm to include it.
            others.append(Between(IndexField.KEY, low, high))
    return either(one_of(IndexField.KEY, exact), one_of(IndexField.UNDER, starts), *others)


def _widened(condition: RuleCondition) -> RuleCondition:
    """A rule that hides at least as much, and that takes only one term."""
    if condition.outside:
        return replace(condition, outside=None)
    if condition.sha256:
        return replace(condition, keys=None)
    if not condition.keys or _is_exact(condition.keys):
        return condition
    starts = fields.key_prefixes(condition.keys.low)
    return replace(condition, keys=KeyRange.starting(starts[-1]) if starts else None)


def _possibly_matched_by(conditions: Sequence[RuleCondition]) -> Clause:
    conditions = list(map(_widened, conditions))
    matched = _matched_by(
        [condition for condition in conditions if not _matches_all_urls(condition)]
    )
    return either(matched, _in_periods(IndexField.DATES, filter(_matches_all_urls, conditions)))


def _possibly_linked_from(conditions: Sequence[RuleCondition]) -> Clause:
    def sources(some: Sequence[RuleCondition]) -> Clause:
        terms = {fields.content_label(condition.sha256) for condition in some if condition.sha256}
        for keys in (condition.keys for condition in some if condition.keys):
            terms.add(fields.label(keys.low) if _is_exact(keys) else keys.low)
        return one_of(IndexField.SOURCES, terms)

    conditions = list(map(_widened, conditions))
    dated = [
        condition
        for condition in conditions
        if _is_dated(condition) and not _matches_all_urls(condition)
    ]
    return either(
        sources([condition for condition in conditions if not _is_dated(condition)]),
        both(sources(dated), _in_periods(IndexField.SOURCE_DATES, dated)),
        _in_periods(IndexField.SOURCE_DATES, filter(_matches_all_urls, conditions)),
    )


def _in_periods(field: IndexField, conditions: Iterable[RuleCondition]) -> Clause:
    """The field has a date within one of the rules' periods or, if they are many, between them."""
    periods = merge_windows(map(_period, conditions))
    if len(periods) > _MAX_PERIODS:
        periods = [CaptureRange(periods[0].first, periods[-1].last)]
    return either(*(Between(field, period.first, period.last) for period in periods))
