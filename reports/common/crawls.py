"""Selects the crawls for a report, and makes the notes about their indexing."""

from collections.abc import Sequence

from archiver.catalog import indexing
from archiver.cli.output import suggestion
from archiver.errors import NotArchived
from archiver.model.crawl import Crawl, CrawlKind, CrawlState
from archiver.storage.storage import Storage
from archiver.tables import Table, Tables, list_parts
from archiver.translation import current_language, ngettext

DEFAULT_SERIES = "domain"


def named(storage: Storage, name: str) -> Crawl:
    """The crawl with this name. Raises if it has no indexed captures."""
    crawl = storage.crawl(name)
    if not list_parts(storage.stores.primary, Table.CAPTURES, crawl.uid):
        raise nothing_indexed(storage, [crawl], f"The crawl {name!r}")
    return crawl


def named_or_latest(tables: Tables, name: str | None, series: str | None) -> Crawl:
    return named(tables.storage, name) if name else of_series(tables, series)[-1]


def named_or_last_started(storage: Storage, name: str | None) -> Crawl:
    """The named crawl, or else the last one started that is no patch or save, indexed or not."""
    if name:
        return storage.crawl(name)
    if crawls := _measurable(storage):
        return crawls[-1]
    raise _no_crawls(storage)


def of_series(tables: Tables, series: str | None) -> list[Crawl]:
    """A series' crawls, oldest first. By default the domain series, or else the latest crawl's."""
    storage = tables.storage
    crawls = _measurable(storage)
    if not crawls:
        raise _no_crawls(storage)
    known = {crawl.series for crawl in crawls}
    if series is None:
        full_crawls = [crawl for crawl in crawls if crawl.kind is not CrawlKind.REFRESH] or crawls
        series = DEFAULT_SERIES if DEFAULT_SERIES in known else full_crawls[-1].series
    if series not in known:
        others = ", ".join(sorted(known))
        raise NotArchived(f"No crawl is in the series {series!r}. The archive has: {others}.")
    members = [crawl for crawl in crawls if crawl.series == series]
    if found := by_age(tables, members):
        return found
    raise nothing_indexed(storage, members, f"The series {series!r}")


def by_age(tables: Tables, crawls: Sequence[Crawl]) -> list[Crawl]:
    """The crawls with captures, by mean capture time, since imports come in any order."""
    with tables.connect(crawls=crawls, tables=[Table.CAPTURES]) as db:
        query = "SELECT crawl_uid, avg(epoch(fetch_time)) FROM captures GROUP BY 1"
        times = dict(db.execute(query).fetchall())
    return sorted((c for c in crawls if c.uid in times), key=lambda crawl: times[crawl.uid])


def _measurable(storage: Storage) -> list[Crawl]:
    """A patch holds only what another crawl missed, and saves only what people chose."""
    return [c for c in storage.crawls() if c.kind not in (CrawlKind.PATCH, CrawlKind.SAVE)]


def _no_crawls(storage: Storage) -> NotArchived:
    return NotArchived(
        f"The archive has no crawl yet. Make one: {suggestion(storage, 'crawl', 'URL')}"
    )


def is_complete(crawl: Crawl) -> bool:
    """Whether a URL that the crawl lacks can be assumed not to have existed."""
    return crawl.kind is CrawlKind.IMPORT or crawl.state is CrawlState.COMPLETE


def waiting_files(storage: Storage, crawls: Sequence[Crawl]) -> int:
    uids = {crawl.uid for crawl in crawls}
    with storage.catalog.read() as connection:
        return sum(file.crawl_uid in uids for file in indexing.pending(connection))


def index_notes(storage: Storage, crawls: Sequence[Crawl]) -> list[str]:
    """A warning, if the tables lag behind the store for these crawls or for their series."""
    series = {crawl.series for crawl in crawls}
    waiting = waiting_files(storage, [c for c in storage.crawls() if c.series in series])
    if not waiting:
        return []
    return [
        ngettext(
            "The figures leave out %(count)s stored file of this series that `archiver index` has "
            "not read yet.",
            "The figures leave out %(count)s stored files of this series that `archiver index` has "
            "not read yet.",
            waiting,
            count=current_language().number(waiting),
        )
    ]


def nothing_indexed(storage: Storage, crawls: Sequence[Crawl], what: str) -> NotArchived:
    if waiting_files(storage, crawls):
        return NotArchived(f"{what} is not indexed yet. Run: {suggestion(storage, 'index')}")
    return NotArchived(f"{what} has no stored captures to report on.")
