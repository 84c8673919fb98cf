"""The versions that an access filter allows. Dates, crawls and rules apply to each capture."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from weakref import WeakKeyDictionary, WeakValueDictionary

from archiver.model.rules import AccessFilter
from archiver.search.backends.clauses import NOTHING, Clause, both, one_of, without
from archiver.search.backends.fields import IndexField
from archiver.search.backends.snapshot import IndexSnapshot
from archiver.search.query.capture_range import ALWAYS, CaptureRange, captured_in
from archiver.search.query.rule_clauses import RuleClauses, rule_clauses
from archiver.search.query.version import PageVersion

_LOADED_AT_ONCE = 500

#: By stamp, which changes with the record. They last as long as an `AccessClauses` holds them.
_versions: WeakValueDictionary[int, PageVersion] = WeakValueDictionary()
_by_snapshot: WeakKeyDictionary[IndexSnapshot, "AccessClauses"] = WeakKeyDictionary()


class AccessClauses:
    """An access filter, applied to one snapshot of the index."""

    #: Kept so that the next snapshot need not load the same versions.
    _latest: "AccessClauses | None" = None

    def __init__(
        self, access_filter: AccessFilter, rules: RuleClauses, snapshot: IndexSnapshot
    ) -> None:
        self.access_filter = access_filter
        self.rules = rules
        unsure = both(rules.needs_check, without(rules.only_in_hidden_crawls(snapshot)))
        self._checked = _versions_in(snapshot, unsure)
        self._shown = {
            stamp: version.visible_captures(access_filter)
            for stamp, version in self._checked.items()
        }
        self._partly_hidden = {
            version.urlkey
            for stamp, version in self._checked.items()
            if 0 < len(self._shown[stamp]) < len(version.captures)
        }

    @classmethod
    def of(
        cls, access_filter: AccessFilter, snapshot: IndexSnapshot, uses: int = 1
    ) -> "AccessClauses":
        rules = rule_clauses(access_filter, uses)
        if rules.needs_check == NOTHING:
            return cls(access_filter, rules, snapshot)
        known = _by_snapshot.get(snapshot)
        if known is None or known.rules is not rules:
            known = cls._latest = _by_snapshot[snapshot] = cls(access_filter, rules, snapshot)
        return known

    def may_hide(self, urlkey: str, timestamp: str) -> bool:
        """Whether a rule could hide this page at this time, and yet leave it other captures."""
        return urlkey in self._partly_hidden or self.rules.may_hide(urlkey, timestamp)

    def hides_only_whole_versions(self, window: CaptureRange) -> bool:
        return not self._partly_hidden and self.rules.has_no_dated_rule(window)

    def during(self, window: CaptureRange = ALWAYS) -> Clause:
        """The versions with a capture that lies in the window and that the filter does not hide."""
        if not self.access_filter.conditions:
            return captured_in(window) if window.first <= window.last else NOTHING
        shown = [
            stamp
            for stamp, captures in self._shown.items()
            if any(window.holds(each.timestamp, each.crawl, each.series) for each in captures)
        ]
        # Listing what is shown, and not what is hidden, also hides what has just been indexed.
        hidden = both(self.rules.needs_check, without(one_of(IndexField.STAMP, shown)))
        return both(self.rules.during(window), without(hidden))


def _versions_in(snapshot: IndexSnapshot, clause: Clause) -> dict[int, PageVersion]:
    if clause == NOTHING:
        return {}
    (stamps,) = snapshot.columns(clause, [IndexField.STAMP])
    found = {stamp: version for stamp in stamps if (version := _versions.get(stamp))}
    unknown = (stamp for stamp in stamps if stamp not in found)
    while batch := list(islice(unknown, _LOADED_AT_ONCE)):
        for version in _loaded(snapshot, batch):
            found[version.stamp] = _versions[version.stamp] = version
    return found


def _loaded(snapshot: IndexSnapshot, stamps: list[int]) -> Iterator[PageVersion]:
    matches = list(snapshot.ranked(one_of(IndexField.STAMP, stamps), len(stamps) + 1))
    for record, _ in snapshot.load(matches):
        yield replace(PageVersion.decode(record), title="", anchors=())
