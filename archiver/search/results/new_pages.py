"""The pages that most lately began to match a query. A page that is captured again is not new."""

from dataclasses import replace
from itertools import islice

from archiver.search.backends.clauses import both, one_of
from archiver.search.backends.fields import IndexField
from archiver.search.backends.snapshot import EngineMatch
from archiver.search.query.version import PageVersion
from archiver.search.ranking import ordering
from archiver.search.ranking.plan import QueryPlan
from archiver.spill import batches

#: Only the newest versions are examined, however many of them are of old pages.
MAX_VERSIONS = 1000
_AT_ONCE = 100


def new_pages(plan: QueryPlan, wanted: int) -> list[EngineMatch]:
    """The first matching version of each page, newest first."""
    snapshot, found = plan.snapshot, dict[int, EngineMatch]()
    for batch in batches(islice(ordering.by_first_capture(plan), MAX_VERSIONS), _AT_ONCE):
        ((record, _),) = snapshot.load(batch[-1:])
        seen = PageVersion.decode(record).visible_captures(plan.visible.access_filter, plan.window)
        earlier = replace(plan.window, last=int(seen[0].timestamp) - 1) if seen else plan.window
        pages = {match.page for match in batch}
        old = snapshot.histories(
            both(plan.during(earlier), one_of(IndexField.PAGE, pages)), _AT_ONCE
        )
        for match in batch:
            if match.page not in old:
                found.pop(match.page, None)
                found[match.page] = match
        if len(found) >= wanted:
            break
    return list(found.values())[:wanted]
