"""What the operator has told crawls to leave alone.

An exclusion may be a webmaster's wish, and cannot be worked out again. So it is kept in the crawl's
record in the store, besides the orders in the catalog that its workers go by.
"""

from collections.abc import Callable, Iterable
from dataclasses import asdict, replace

from archiver.archive import Archive
from archiver.catalog import runs
from archiver.crawls import Crawl, CrawlKind
from archiver.progress import Exclusion

Exclusions = tuple[Exclusion, ...]


def of(crawl: Crawl) -> Exclusions:
    return tuple(map(Exclusion.from_values, crawl.settings.get("exclusions", ())))


def recorded(crawl: Crawl, exclusions: Exclusions) -> Crawl:
    return replace(crawl, settings={**crawl.settings, "exclusions": [*map(asdict, exclusions)]})


def inherited(earlier: Iterable[Crawl], series: str | None) -> Exclusions:
    """Those of the last crawl in a series, or in each series. `earlier` is oldest first."""
    last = {crawl.series: crawl for crawl in earlier if crawl.kind is CrawlKind.CRAWL}
    sources = [crawl for crawl in last.values() if series in (None, crawl.series)]
    return tuple(dict.fromkeys(each for crawl in sources for each in of(crawl)))


def change(archive: Archive, crawl: Crawl, edit: Callable[[Exclusions], Exclusions]) -> None:
    # The workers are told first: a webmaster should not have to wait for the store.
    with archive.catalog.write() as connection:
        run = runs.amend(connection, crawl.uid, lambda o: replace(o, exclusions=edit(o.exclusions)))
    exclusions = run.orders.exclusions if run else edit(of(crawl))
    archive.save_crawl(recorded(archive.crawl(crawl.name), exclusions))
