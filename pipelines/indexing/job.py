"""The `index` job: which files need which pass, and recording each as it ends."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from archiver.catalog import Catalog, indexing, lookup
from archiver.catalog import files as file_rows
from archiver.catalog.files import CatalogFile
from archiver.catalog.indexing import IndexStage
from archiver.settings import Settings
from archiver.settings.searching import SearchSettings
from archiver.storage.index_lock import READER_SECONDS, indexing_lock
from archiver.storage.storage import Storage
from archiver.store import layout
from pipelines.executor import Executor
from pipelines.indexing.unreadable import ExtractionFailure

#: Called with what is being done, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]


@dataclass(slots=True)
class IndexSummary:
    """The counts and failures of one `index` run."""

    files: int = 0
    captures: int = 0
    #: Contents parsed.
    documents: int = 0
    links: int = 0
    search_written: int = 0
    search_removed: int = 0
    failures: list[ExtractionFailure] = field(default_factory=list)
    #: The keys of files that could not be read whole. The next run tries them again.
    damaged: list[str] = field(default_factory=list)


def index(
    storage: Storage, settings: Settings, progress: Progress = lambda *_: None
) -> IndexSummary:
    """Bring the tables and search up to date. It can be stopped at any moment and run again."""
    from archiver.tables.upgrade import upgrade_tables
    from pipelines.indexing.search.update import update

    upgrade_tables(storage)
    summary = IndexSummary()
    with indexing_lock(storage.root, storage.catalog):
        _reopen_missing_parts(storage)
        with storage.catalog.read() as connection:
            files, stages = indexing.pending(connection), indexing.stages(connection)
        if files:
            storage.writable_stores()
            unread = [file for file in files if stages.get(file.id) is not IndexStage.READ]
            executor = Executor(storage, settings.compute)
            _read(executor, settings, unread, summary, progress)
            _link(executor, files, summary, progress)
        updated = update(storage, settings, partial(progress, "Updating search"))
    summary.search_written, summary.search_removed = updated.written, updated.removed
    return summary


def upgrade_search(storage: Storage, settings: Settings) -> None:
    """Remake a search index that an earlier release wrote. A search waits, so no file is read."""
    from archiver.search.upgrade import is_outdated
    from archiver.tables.upgrade import upgrade_tables
    from pipelines.indexing.search.update import update

    upgrade_tables(storage, READER_SECONDS)
    with indexing_lock(storage.root, storage.catalog, READER_SECONDS):
        if is_outdated(storage.catalog):
            update(storage, settings)


def _reopen_missing_parts(storage: Storage) -> None:
    """Tables are not replicated, so a store that was filled again from a replica has none."""
    from archiver.tables import Table
    from pipelines.indexing.parts import draft_key, part_of

    kept = {entry.key for entry in storage.stores.primary.list(layout.TABLES)}
    with storage.catalog.read() as connection:
        stages = indexing.stages(connection)
        lost = [
            file
            for file in file_rows.find(connection)
            if (stage := stages.get(file.id))
            and (part_of(Table.CAPTURES, file).key if stage is IndexStage.DONE else draft_key(file))
            not in kept
            and lookup.of_file(connection, file.id, -1, 1)
        ]
    for file in lost:
        with storage.catalog.write() as connection:
            indexing.reopen(connection, file.id)


def _read(
    executor: Executor,
    settings: Settings,
    files: list[CatalogFile],
    summary: IndexSummary,
    progress: Progress,
) -> None:
    from pipelines.indexing.contents import read_file

    storage = executor.storage

    def claiming() -> Iterator[CatalogFile]:
        # Claimed here and in order, so the result does not depend on which worker is quickest.
        for file in files:
            with storage.catalog.write() as connection:
                indexing.claim(connection, file.id)
            yield file

    task = partial(read_file, settings=settings.index, robots_token=settings.crawl.robots_token)
    results = executor.each(task, claiming(), size=_size(files))
    for done, (file, read) in enumerate(results, 1):
        summary.documents += read.documents
        summary.failures += read.failures
        if read.is_complete:
            _advance(storage.catalog, file, IndexStage.READ)
        else:
            summary.damaged.append(file.key)
        progress("Reading files", done, len(files))


def _link(
    executor: Executor, files: list[CatalogFile], summary: IndexSummary, progress: Progress
) -> None:
    from pipelines.indexing.linking import link_file
    from pipelines.indexing.parts import draft_key

    storage = executor.storage
    # This pass takes a tenth of the time of the first.
    for file, linked in executor.each(link_file, files, size=_size(files) // 10):
        summary.files += 1
        summary.captures += linked.captures
        summary.links += linked.links
        if linked.is_complete and file.key not in summary.damaged:
            _advance(storage.catalog, file, IndexStage.DONE)
            storage.stores.primary.delete(draft_key(file))
        progress("Resolving links", summary.files, len(files))


def _size(files: list[CatalogFile]) -> int:
    return sum(file.size for file in files)


def _advance(catalog: Catalog, file: CatalogFile, stage: IndexStage) -> None:
    with catalog.write() as connection:
        indexing.advance(connection, file.id, stage)


def pending(catalog: Catalog) -> int:
    """How many stored files wait to be indexed."""
    with catalog.read() as connection:
        return len(indexing.pending(connection))


def forget(storage: Storage) -> None:
    """Drop the tables, so that the next run reads every file again."""
    with indexing_lock(storage.root, storage.catalog):
        # Reset the catalog first: no file may count as done while its parts are gone.
        with storage.catalog.write() as connection:
            indexing.forget(connection)
        store = storage.stores.primary
        for entry in list(store.list(layout.TABLES)):
            store.delete(entry.key)


def clear_search(root: Path, settings: SearchSettings) -> None:
    """Delete the search index, so that the next run writes it again from the tables."""
    from pipelines.indexing.search.writer import clear

    clear(root, settings)
