"""Every match of a query, for jobs that need no order and no snippets."""

from collections.abc import Iterator
from typing import NamedTuple

from archiver.search.query.version import PageVersion
from archiver.search.ranking.plan import QueryPlan
from archiver.search.results.counting import in_partitions
from archiver.spill import batches

#: An engine holds all the matches that it ranks, so it is asked for about this many at a time.
_PARTITION_SIZE = 20_000
_LOADED_AT_ONCE = 200


class Sighting(NamedTuple):
    """A version that matches, and the times of its captures that the query and the rules allow."""

    urlkey: str
    sha256: str
    timestamps: list[str]


def sightings_of(plan: QueryPlan) -> Iterator[Sighting]:
    snapshot, access_filter = plan.snapshot, plan.visible.access_filter
    for part in in_partitions(plan.clause, snapshot.count(plan.clause), _PARTITION_SIZE):
        for matches in batches(snapshot.ranked(part, 2 * _PARTITION_SIZE), _LOADED_AT_ONCE):
            for record, _ in snapshot.load(matches):
                version = PageVersion.decode(record)
                if seen := version.visible_captures(access_filter, plan.window):
                    yield Sighting(version.urlkey, version.sha256, [s.timestamp for s in seen])
