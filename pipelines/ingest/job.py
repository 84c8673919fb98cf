"""The import job: assigns each file to a crawl, then imports the files on the executor."""

import dataclasses
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from archiver.catalog import captures, crawls, revisits
from archiver.errors import UsageError
from archiver.model.crawl import Crawl, CrawlKind, CrawlState, check_name
from archiver.storage.rewrite_lock import rewrite_lock
from archiver.storage.storage import Storage
from pipelines.executor import Executor
from pipelines.ingest import sources
from pipelines.ingest.crawl_names import crawl_namer, default_name
from pipelines.ingest.file_import import ImportTask, import_file
from pipelines.ingest.result import ImportResult
from pipelines.ingest.sources import ImportSource, UnlistedPath
from pipelines.spool.revisits import resolve

DEFAULT_SERIES = "domain"


@dataclass(frozen=True, slots=True)
class ImportPlan:
    """Which crawl each file would go to. Making a plan changes nothing."""

    tasks: list[ImportTask]
    unlisted: list[UnlistedPath]
    #: The files for which `crawl_from` gave no name. They go to the default crawl.
    unnamed: list[ImportSource]


def plan(
    storage: Storage,
    paths: Iterable[str | Path],
    *,
    crawl: str | None = None,
    crawl_from: str | None = None,
    series: str | None = None,
    in_place: bool = False,
) -> ImportPlan:
    """List the files under `paths`, and choose a crawl for each."""
    for name, label in ((crawl, "crawl"), (series, "series")):
        if name is not None:
            check_name(name, label)
    name_of = crawl_namer(storage, crawl_from)
    listed = list(
        dict.fromkeys(entry for path in paths for entry in sources.find(storage, str(path)))
    )
    found = [entry for entry in listed if isinstance(entry, ImportSource)]
    known = {existing.name: existing for existing in storage.crawls()}
    settings = {"first_file": found[0].display_path if found else None}
    default = crawl or default_name(known.values(), settings)
    names = [name_of(source) for source in found]
    targets = {
        name: _target_crawl(known.get(name), name, series, settings)
        for name in dict.fromkeys(name or default for name in names)
    }
    run_id = secrets.token_hex(6)
    tasks = [
        ImportTask(source, targets[name or default], in_place, f"{run_id}:{number}")
        for number, (source, name) in enumerate(zip(found, names, strict=True))
    ]
    unnamed = [s for s, name in zip(found, names, strict=True) if crawl_from and name is None]
    return ImportPlan(
        tasks, [entry for entry in listed if isinstance(entry, UnlistedPath)], unnamed
    )


def _target_crawl(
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


def run(executor: Executor, planned: ImportPlan) -> Iterator[ImportResult]:
    """Import each file and yield its result. Exhaust the iterator, or the crawls stay open."""
    storage = executor.storage
    for path in planned.unlisted:
        outcome = ImportResult(path.display_path)
        outcome.fail(path.cause)
        yield outcome
    # Scanning takes far less time than parsing, by which the executor judges sizes.
    size = sum(task.source.size for task in planned.tasks) // 20
    names = dict.fromkeys(task.crawl.name for task in planned.tasks)
    with rewrite_lock(storage.root, storage.catalog, shared=True):
        for task, outcome in executor.each(import_file, planned.tasks, size=size):
            names[outcome.crawl or task.crawl.name] = None
            yield outcome
        resolve(executor)
    for name in names:
        with storage.catalog.read() as connection:
            crawl = crawls.named(connection, name)
        if crawl and crawl.kind is CrawlKind.IMPORT:
            _mark_complete(storage, crawl)


def waiting_revisits(storage: Storage) -> int:
    """How many revisits, of any import, still have no original."""
    with storage.catalog.read() as connection:
        return revisits.count_waiting(connection)


def _mark_complete(storage: Storage, crawl: Crawl) -> None:
    """Mark an imported crawl as complete. Its dates are those of its captures, not of today."""
    with storage.catalog.read() as connection:
        first, last = captures.span(connection, crawl.uid)
    started, finished = first or crawl.started, last or crawl.started
    state = CrawlState.COMPLETE
    completed = dataclasses.replace(crawl, state=state, started=started, finished=finished)
    if completed != crawl:
        storage.save_crawl(completed)
