"""The crawls that are compared, and in which of them each URL, site and digest was found."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from archiver.model.crawl import Crawl
from archiver.tables import Connection
from archiver.tables.query import hashed
from reports.common.contents import ContentFilter, CrawlDates, crawl_dates, materialize_contents
from reports.common.queries import create_view, materialize

T = TypeVar("T")

#: Each of their 120 pairs then has a bit in one of DuckDB's widest integers.
MAX_CRAWLS = 16
_DAY = 86_400


@dataclass(frozen=True, slots=True)
class SeriesCrawl:
    """A crawl and its position in the series."""

    crawl: Crawl
    #: The view of its contents.
    contents: str
    dates: CrawlDates
    #: From 0, for the oldest.
    number: int
    #: Whether it may be the later of a pair.
    is_complete: bool

    @property
    def name(self) -> str:
        return self.crawl.name

    @property
    def bit(self) -> int:
        """Its bit in a set of crawls."""
        return 1 << self.number

    def days_to(self, later: "SeriesCrawl") -> float:
        return round((later.dates.median - self.dates.median) / _DAY, 3)


def sample_evenly(items: Sequence[T], limit: int) -> list[T]:
    """At most `limit`, evenly spread, with the first and the last."""
    if len(items) <= limit:
        return list(items)
    return [items[round(step * (len(items) - 1) / (limit - 1))] for step in range(limit)]


def order_by_date(
    db: Connection,
    crawls: Sequence[Crawl],
    complete: Sequence[Crawl],
    content_filter: ContentFilter,
) -> list[SeriesCrawl]:
    """The crawls that have contents, in order of date."""
    dated = []
    for number, crawl in enumerate(crawls):
        view = f"contents_{number}"
        materialize_contents(db, view, crawl, content_filter)
        if when := crawl_dates(db, view):
            dated.append((crawl, view, when))
    dated.sort(key=lambda found: found[2].median)
    return [SeriesCrawl(*found, number, found[0] in complete) for number, found in enumerate(dated)]


def materialize_presence(db: Connection, members: Sequence[SeriesCrawl]) -> None:
    """Make the views `versions`, `urls`, `digests` and `sites`, each with its set of `crawls`.

    A version is one URL with one digest. With these sets, all pairs cost as much as one.
    """
    each = [
        f"SELECT address, digest, {hashed('site')} AS site, {m.bit} AS bit FROM {m.contents}"
        for m in members
    ]
    create_view(db, "found", " UNION ALL ".join(each))
    materialize(
        db,
        "versions",
        "SELECT address, digest, any_value(site) AS site, bit_or(bit) AS crawls "
        "FROM found GROUP BY address, digest",
    )
    materialize(
        db,
        "urls",
        "SELECT address, any_value(site) AS site, bit_or(crawls) AS crawls "
        "FROM versions GROUP BY address",
    )
    materialize(
        db, "digests", "SELECT digest, bit_or(crawls) AS crawls FROM versions GROUP BY digest"
    )
    materialize(db, "sites", "SELECT site, bit_or(crawls) AS crawls FROM urls GROUP BY site")


def crawl_sets(db: Connection, source: str) -> Counter[int]:
    """Count the rows of `source` by their set of crawls."""
    query = f"SELECT crawls, count(*) FROM {source} GROUP BY crawls"
    return Counter(dict(db.execute(query).fetchall()))
