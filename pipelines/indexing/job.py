"""The `index` job: which files need which pass, and recording each as it ends."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from archiver.archive import Archive
from archiver.catalog import files as file_rows
from archiver.catalog import indexing, lookup
from archiver.catalog.files import CatalogFile
from archiver.catalog.indexing import IndexStage
from archiver.storage.index_lock import indexing_lock
from archiver.store import layout
from pipelines.executor import tasks

#: Called with what is being done, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True, slots=True)
class ExtractionFailure:
    """A content whose text could not be read."""

    url: str
    mime: str
    error: str


@dataclass(slots=True)
class IndexSummary:
    """What one run did."""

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


def index(archive: Archive, progress: Progress = lambda *_: None) -> IndexSummary:
    """Bring the tables and search up to date. It can be stopped at any moment and run again."""
    from archiver.tables.upgrade import upgrade_tables
    from pipelines.indexing.search.update import update

    upgrade_tables(archive.storage)
    summary = IndexSummary()
    with indexing_lock(archive.root, archive.storage.catalog):
        _reopen_lost(archive)
        with archive.storage.catalog.read() as connection:
            files, stages = indexing.pending(connection), indexing.stages(connection)
        if files:
            archive.storage.writable_stores()
            unread = [file for file in files if stages.get(file.id) is not IndexStage.READ]
            _read(archive, unread, summary, progress)
            _link(archive, files, summary, progress)
        updated = update(archive, partial(progress, "Updating search"))
    summary.search_written, summary.search_removed = updated.written, updated.removed
    return summary


def _reopen_lost(archive: Archive) -> None:
    """Tables are not replicated, so a store that was filled again from a replica has none."""
    from archiver.tables import Table
    from pipelines.indexing.parts import draft_key, part_of

    kept = {entry.key for entry in archive.storage.stores.primary.list(layout.TABLES)}
    with archive.storage.catalog.read() as connection:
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
        with archive.storage.catalog.write() as connection:
            indexing.reopen(connection, file.id)


def _read(
    archive: Archive, files: list[CatalogFile], summary: IndexSummary, progress: Progress
) -> None:
    from pipelines.indexing.contents import read_file

    def claiming() -> Iterator[CatalogFile]:
        # Claimed here and in order, so the result does not depend on which worker is quickest.
        for file in files:
            with archive.storage.catalog.write() as connection:
                indexing.claim(connection, file.id)
            yield file

    results = tasks.each(archive, read_file, claiming(), size=_size(files))
    for done, (file, read) in enumerate(results, 1):
        summary.documents += read.documents
        summary.failures += read.failures
        if read.is_whole:
            _advance(archive, file, IndexStage.READ)
        else:
            summary.damaged.append(file.key)
        progress("Reading files", done, len(files))


def _link(
    archive: Archive, files: list[CatalogFile], summary: IndexSummary, progress: Progress
) -> None:
    from pipelines.indexing.linking import link_file
    from pipelines.indexing.parts import draft_key

    # This pass takes a tenth of the time of the first.
    for file, linked in tasks.each(archive, link_file, files, size=_size(files) // 10):
        summary.files += 1
        summary.captures += linked.captures
        summary.links += linked.links
        if linked.is_whole and file.key not in summary.damaged:
            _advance(archive, file, IndexStage.DONE)
            archive.storage.stores.primary.delete(draft_key(file))
        progress("Resolving links", summary.files, len(files))


def _size(files: list[CatalogFile]) -> int:
    return sum(file.size for file in files)


def _advance(archive: Archive, file: CatalogFile, stage: IndexStage) -> None:
    with archive.storage.catalog.write() as connection:
        indexing.advance(connection, file.id, stage)


def pending(archive: Archive) -> int:
    """How many stored files wait to be indexed."""
    with archive.storage.catalog.read() as connection:
        return len(indexing.pending(connection))


def forget(archive: Archive) -> None:
    """Drop the tables, so that the next run reads every file again."""
    with indexing_lock(archive.root, archive.storage.catalog):
        # The marks go first: no file may count as done while its parts are gone.
        with archive.storage.catalog.write() as connection:
            indexing.forget(connection)
        store = archive.storage.stores.primary
        for entry in list(store.list(layout.TABLES)):
            store.delete(entry.key)


def failures(archive: Archive) -> Iterator[ExtractionFailure]:
    """Every content whose text could not be read, from this run or an earlier one."""
    from archiver import tables

    query = (
        "SELECT url, content_mime_detected, error FROM documents WHERE error NOT NULL ORDER BY 1"
    )
    with archive.tables.connect(tables=[tables.Table.DOCUMENTS]) as connection:
        result = connection.execute(query)
        while rows := result.fetchmany(1000):
            yield from (ExtractionFailure(*row) for row in rows)
