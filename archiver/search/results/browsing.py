"""Lists of the sites and categories that have visible pages."""

from archiver.search.backends.clauses import Clause, both
from archiver.search.backends.fields import IndexField
from archiver.search.backends.snapshot import IndexSnapshot
from archiver.search.query.rule_clauses import keys_in
from archiver.search.results.types import FacetCount
from archiver.storage.categories import Categories

MAX_SITES = 10_000
_LONGEST_HOST = 253


def sites(
    snapshot: IndexSnapshot, among: Clause, prefix: str = "", limit: int = MAX_SITES
) -> list[FacetCount]:
    start = prefix.strip().lower().rpartition("://")[2].removeprefix("www.").rstrip("/")
    if len(start) > _LONGEST_HOST or not start.isprintable() or not limit:
        return []
    return [FacetCount(*site) for site in snapshot.terms(IndexField.SITE_NAME, start, among, limit)]


def categories(snapshot: IndexSnapshot, among: Clause, known: Categories) -> list[FacetCount]:
    members = {path: both(keys_in(known.keys(path)), among) for path in known.paths()}
    counts = {path: len(sites(snapshot, clause)) for path, clause in members.items()}
    return [FacetCount(path, count) for path, count in counts.items() if count]
