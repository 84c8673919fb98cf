"""Import: taking in other tools' ARC, WARC and WACZ files. Make a `plan`, then `run` it."""

import dataclasses
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from archiver.archive import Archive
from archiver.catalog import captures, crawls, revisits
from archiver.errors import UsageError
from archiver.model.crawl import Crawl, CrawlKind, CrawlState, check_name
from pipelines.executor import tasks as compute
from pipelines.ingest import sources
from pipelines.ingest.file_import import ImportTask, is_wanted, take
from pipelines.ingest.naming import default_name
from pipelines.ingest.result import ImportResult, ImportStatus
from pipelines.ingest.sorting import sorter
from pipelines.ingest.sources import ImportSource, UnlistedPath
from pipelines.preservation.revisits import resolve

__all__ = [
    "ImportPlan",
    "ImportResult",
    "ImportStatus",
    "is_wanted",
    "plan",
    "run",
    "waiting_revisits",
]

DEFAULT_SERIES = "domain"


@dataclass(frozen=True, slots=True)
class ImportPlan:
    """Which crawl each file would go to. Making one changes nothing."""

    tasks: list[ImportTask]
    unlisted: list[UnlistedPath]
    #: The files of which `crawl_from` could tell nothing. They go to the default crawl.
    unsorted: list[ImportSource]


def plan(
    archive: Archive,
    paths: Iterable[str | Path],
    *,
    crawl: str | None = None,
    crawl_from: str | None = None,
    series: str | None = None,
    in_place: bool = False,
) -> ImportPlan:
    for name, what in ((crawl, "crawl"), (series, "series")):
        if name is not None:
            check_name(name, what)
    sort = sorter(archive, crawl_from)
    listed = list(dict.fromkeys(one for path in paths for one in sources.find(archive, str(path))))
    found = [one for one in listed if isinstance(one, ImportSource)]
    known = {one.name: one for one in archive.storage.crawls()}
    settings = {"first_file": found[0].shown if found else None}
    default = crawl or default_name(known.values(), settings)
    names = [sort(source) for source in found]
    chosen = {
        name: _crawl(known.get(name), name, series, settings)
        for name in dict.fromkeys(name or default for name in names)
    }
    run_id = secrets.token_hex(6)
    tasks = [
        ImportTask(source, chosen[name or default], in_place, f"{run_id}:{number}")
        for number, (source, name) in enumerate(zip(found, names, strict=True))
    ]
    unsorted = [s for s, name in zip(found, names, strict=True) if crawl_from and name is None]
    return ImportPlan(tasks, [one for one in listed if isinstance(one, UnlistedPath)], unsorted)


def _crawl(
    known: Crawl | None, name: str, series: str | None, settings: dict[str, str | None]
) -> Crawl:
    if known is None:
        return Crawl.new(name, series or DEFAULT_SERIES, CrawlKind.IMPORT, settings=settings)
    if known.kind is not CrawlKind.IMPORT and known.state is CrawlState.RUNNING:
        raise UsageError(
            f"The crawl {name!r} is running. Nothing was imported. Choose another name."
        )
    if series and series != known.series:
        raise UsageError(
            f"The crawl {name!r} is in the series {known.series!r}. Nothing was imported. "
            "Leave out --series, or change it with: archiver edit-crawl"
        )
    return known


def run(archive: Archive, planned: ImportPlan) -> Iterator[ImportResult]:
    """Import each file, and give its outcome as it comes. Run this to its end."""
    for one in planned.unlisted:
        outcome = ImportResult(one.shown)
        outcome.fail(one.cause)
        yield outcome
    # Scanning takes far less time than the parsing that `compute` measures sizes by.
    size = sum(task.source.size for task in planned.tasks) // 20
    names = dict.fromkeys(task.crawl.name for task in planned.tasks)
    for task, outcome in compute.each(archive, take, planned.tasks, size=size):
        names[outcome.crawl or task.crawl.name] = None
        yield outcome
    resolve(archive)
    for name in names:
        with archive.storage.catalog.read() as connection:
            crawl = crawls.named(connection, name)
        if crawl and crawl.kind is CrawlKind.IMPORT:
            _close(archive, crawl)


def waiting_revisits(archive: Archive) -> int:
    """How many revisits, of any import, still have no original."""
    with archive.storage.catalog.read() as connection:
        return revisits.count_waiting(connection)


def _close(archive: Archive, crawl: Crawl) -> None:
    """Mark an imported crawl as complete. Its dates are those of its captures, not of today."""
    with archive.storage.catalog.read() as connection:
        first, last = captures.span(connection, crawl.uid)
    started, finished = first or crawl.started, last or crawl.started
    state = CrawlState.COMPLETE
    closed = dataclasses.replace(crawl, state=state, started=started, finished=finished)
    if closed != crawl:
        archive.storage.save_crawl(closed)
