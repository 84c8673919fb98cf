"""The crawls that are compared, and in which of them each URL, site and digest was found."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from archiver.model.crawl import Crawl
from archiver.tables import Connection
from archiver.tables.query import hashed
from reports.common.contents import ContentFilter, CrawlDates, dating, keep_contents
from reports.common.queries import alias, keep

T = TypeVar("T")

#: Each of their 120 pairs then has a bit in one of DuckDB's widest integers.
MOST_CRAWLS = 16
_DAY = 86_400


@dataclass(frozen=True, slots=True)
class SeriesCrawl:
    """A crawl, at its place in the series."""

    crawl: Crawl
    #: The view of its contents.
    contents: str
    dating: CrawlDates
    #: From 0, for the oldest.
    number: int
    #: Whether it may be the later of a pair.
    is_whole: bool

    @property
    def name(self) -> str:
        return self.crawl.name

    @property
    def bit(self) -> int:
        """What stands for it in a set of crawls."""
        return 1 << self.number

    def days_to(self, later: "SeriesCrawl") -> float:
        return round((later.dating.median - self.dating.median) / _DAY, 3)


def thinned(items: Sequence[T], most: int) -> list[T]:
    """At most `most`, evenly spread, with the first and the last."""
    if len(items) <= most:
        return list(items)
    return [items[round(step * (len(items) - 1) / (most - 1))] for step in range(most)]


def line_up(
    db: Connection, crawls: Sequence[Crawl], whole: Sequence[Crawl], narrowing: ContentFilter
) -> list[SeriesCrawl]:
    """Those that have contents, by their dates."""
    dated = []
    for number, crawl in enumerate(crawls):
        view = f"contents_{number}"
        keep_contents(db, view, crawl, narrowing)
        if when := dating(db, view):
            dated.append((crawl, view, when))
    dated.sort(key=lambda found: found[2].median)
    return [SeriesCrawl(*found, number, found[0] in whole) for number, found in enumerate(dated)]


def keep_presence(db: Connection, members: Sequence[SeriesCrawl]) -> None:
    """Make the views `versions`, `urls`, `digests` and `sites`, each with its set of `crawls`.

    A version is one URL with one digest. With these sets, all pairs cost what one would.
    """
    each = [
        f"SELECT address, digest, {hashed('site')} AS site, {m.bit} AS bit FROM {m.contents}"
        for m in members
    ]
    alias(db, "found", " UNION ALL ".join(each))
    keep(
        db,
        "versions",
        "SELECT address, digest, any_value(site) AS site, bit_or(bit) AS crawls "
        "FROM found GROUP BY address, digest",
    )
    keep(
        db,
        "urls",
        "SELECT address, any_value(site) AS site, bit_or(crawls) AS crawls "
        "FROM versions GROUP BY address",
    )
    keep(db, "digests", "SELECT digest, bit_or(crawls) AS crawls FROM versions GROUP BY digest")
    keep(db, "sites", "SELECT site, bit_or(crawls) AS crawls FROM urls GROUP BY site")


def crawl_sets(db: Connection, things: str) -> Counter[int]:
    """How many of the things are in each set of crawls."""
    query = f"SELECT crawls, count(*) FROM {things} GROUP BY crawls"
    return Counter(dict(db.execute(query).fetchall()))
