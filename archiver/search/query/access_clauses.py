"""The versions that a gate shows. Dates, crawls and rules are judged together for each capture."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from weakref import WeakKeyDictionary, WeakValueDictionary

from archiver.model.rules import AccessFilter
from archiver.search.backends.clauses import NOTHING, Clause, both, one_of, without
from archiver.search.backends.engine import IndexSnapshot
from archiver.search.backends.fields import IndexField
from archiver.search.query.capture_range import ALWAYS, CaptureRange
from archiver.search.query.rule_clauses import RuleClauses, rule_clauses
from archiver.search.query.version import PageVersion

_LOADED_AT_ONCE = 500

#: By stamp, which changes with the record. They last as long as a `Visibility` holds them.
_versions: WeakValueDictionary[int, PageVersion] = WeakValueDictionary()
_by_snapshot: WeakKeyDictionary[IndexSnapshot, "AccessClauses"] = WeakKeyDictionary()


class AccessClauses:
    """A gate, applied to one snapshot of the index."""

    #: Kept so that the next snapshot need not load the same versions.
    _latest: "AccessClauses | None" = None

    def __init__(
        self, access_filter: AccessFilter, rules: RuleClauses, snapshot: IndexSnapshot
    ) -> None:
        self.access_filter = access_filter
        self.rules = rules
        self._unsure = _versions_in(snapshot, self.rules.unsure)
        self._shown = {
            stamp: version.seen(access_filter) for stamp, version in self._unsure.items()
        }

    @classmethod
    def of(
        cls, access_filter: AccessFilter, snapshot: IndexSnapshot, uses: int = 1
    ) -> "AccessClauses":
        rules = rule_clauses(access_filter, uses)
        if rules.unsure == NOTHING:
            return cls(access_filter, rules, snapshot)
        known = _by_snapshot.get(snapshot)
        if known is None or known.rules is not rules:
            known = cls._latest = _by_snapshot[snapshot] = cls(access_filter, rules, snapshot)
        return known

    def during(self, window: CaptureRange = ALWAYS) -> Clause:
        """The versions with a capture that lies in the window and that the gate does not hide."""
        shown = [
            stamp
            for stamp, sightings in self._shown.items()
            if any(window.holds(each.timestamp, each.crawl, each.series) for each in sightings)
        ]
        # Listing what is shown, and not what is hidden, also hides what has just been indexed.
        hidden = both(self.rules.unsure, without(one_of(IndexField.STAMP, shown)))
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
