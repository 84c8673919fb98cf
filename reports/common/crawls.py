"""Which crawls a report is about, and what a reader should be told of them."""

from collections.abc import Sequence

from archiver import tables
from archiver.archive import Archive
from archiver.catalog import indexing
from archiver.cli.output import counted, suggestion
from archiver.errors import NotArchived
from archiver.model.crawl import Crawl, CrawlKind, CrawlState
from archiver.tables import Table

DEFAULT_SERIES = "domain"


def named(archive: Archive, name: str) -> Crawl:
    """A crawl that has something in the tables."""
    crawl = archive.storage.crawl(name)
    if not tables.list_parts(archive.storage.stores.primary, Table.CAPTURES, crawl.uid):
        raise nothing_indexed(archive, [crawl], f"The crawl {name!r}")
    return crawl


def named_or_latest(archive: Archive, name: str | None, series: str | None) -> Crawl:
    return named(archive, name) if name else of_series(archive, series)[-1]


def named_or_last_begun(archive: Archive, name: str | None) -> Crawl:
    """Of any series, indexed or not."""
    if name:
        return archive.storage.crawl(name)
    if crawls := archive.storage.crawls():
        return crawls[-1]
    raise _no_crawls(archive)


def of_series(archive: Archive, series: str | None) -> list[Crawl]:
    """Oldest first. By default the domain series, or else that of the latest crawl."""
    crawls = archive.storage.crawls()
    if not crawls:
        raise _no_crawls(archive)
    known = {crawl.series for crawl in crawls}
    if series is None:
        whole = [crawl for crawl in crawls if crawl.kind is not CrawlKind.REFRESH] or crawls
        series = DEFAULT_SERIES if DEFAULT_SERIES in known else whole[-1].series
    if series not in known:
        others = ", ".join(sorted(known))
        raise NotArchived(f"No crawl is in the series {series!r}. The archive has: {others}.")
    members = [crawl for crawl in crawls if crawl.series == series]
    if found := by_age(archive, members):
        return found
    raise nothing_indexed(archive, members, f"The series {series!r}")


def by_age(archive: Archive, crawls: Sequence[Crawl]) -> list[Crawl]:
    """Those with captures, by the mean time of them: old crawls may be imported in any order."""
    with archive.tables.connect(crawls=crawls, tables=[Table.CAPTURES]) as db:
        query = "SELECT crawl_uid, avg(epoch(fetch_time)) FROM captures GROUP BY 1"
        times = dict(db.execute(query).fetchall())
    return sorted((c for c in crawls if c.uid in times), key=lambda crawl: times[crawl.uid])


def _no_crawls(archive: Archive) -> NotArchived:
    return NotArchived(
        f"The archive has no crawl yet. Make one: {suggestion(archive, 'crawl', 'URL')}"
    )


def is_whole(crawl: Crawl) -> bool:
    """Whether what it lacks can be taken to have been absent."""
    return crawl.kind is CrawlKind.IMPORT or crawl.state is CrawlState.COMPLETE


def waiting_files(archive: Archive, crawls: Sequence[Crawl]) -> int:
    uids = {crawl.uid for crawl in crawls}
    with archive.storage.catalog.read() as connection:
        return sum(file.crawl_uid in uids for file in indexing.pending(connection))


def index_notes(archive: Archive, crawls: Sequence[Crawl]) -> list[str]:
    """A warning, if the tables lag behind the store for these crawls or for their series."""
    series = {crawl.series for crawl in crawls}
    waiting = waiting_files(archive, [c for c in archive.storage.crawls() if c.series in series])
    if not waiting:
        return []
    return [
        f"The figures leave out {counted(waiting, 'stored file')} of this series that "
        "`archiver index` has not read yet."
    ]


def nothing_indexed(archive: Archive, crawls: Sequence[Crawl], what: str) -> NotArchived:
    if waiting_files(archive, crawls):
        return NotArchived(f"{what} is not indexed yet. Run: {suggestion(archive, 'index')}")
    return NotArchived(f"{what} has no stored captures to report on.")
