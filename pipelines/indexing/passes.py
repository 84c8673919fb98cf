"""Keeping the tables up to date: which files need which pass, and recording each as it ends."""

from collections.abc import Iterator
from functools import partial

from archiver.catalog import changes, indexing, searchable, totals, upgrades
from archiver.catalog import files as file_rows
from archiver.catalog.files import CatalogFile
from archiver.catalog.indexing import IndexStage
from archiver.catalog.upgrades import Upgrade
from archiver.settings import Settings
from archiver.storage.storage import Storage
from archiver.store import layout
from archiver.tables import Table
from pipelines.executor import Executor
from pipelines.indexing.link_analysis import schedule
from pipelines.indexing.parts import FileSlice, draft_key, keys_of, part_of
from pipelines.indexing.search.selection import record_searchable
from pipelines.indexing.stage import Progress
from pipelines.indexing.summary import IndexSummary

#: The first pass takes this many times as long as a scan of the same bytes.
_READING_COST = 4


def update_tables(
    executor: Executor,
    settings: Settings,
    summary: IndexSummary,
    progress: Progress,
    taken: set[int],
) -> None:
    """Index the files that wait, and log each as changed. Their ids are first added to `taken`."""
    storage = executor.storage
    _delete_removed(storage)
    with storage.catalog.read() as connection:
        files = [file for file in indexing.pending(connection) if file.key not in summary.damaged]
        half_done = {file.id for file in indexing.pending(connection, IndexStage.READ)}
    taken.update(file.id for file in files)
    if files:
        storage.writable_stores()
        _read(executor, settings, [f for f in files if f.id not in half_done], summary, progress)
        _link(executor, settings, files, summary, progress)


def update_early(
    executor: Executor, settings: Settings, files: list[CatalogFile], summary: IndexSummary
) -> list[CatalogFile]:
    """Index these files ahead of their turn. Returns those that need not wait for another."""
    catalog = executor.storage.catalog
    executor.storage.writable_stores()
    with catalog.read() as connection:
        half_done = {file.id for file in indexing.pending(connection, IndexStage.READ)}
    _read(executor, settings, [f for f in files if f.id not in half_done], summary, _no_progress)
    with catalog.read() as connection:
        ready = [file for file in files if not indexing.awaits_another(connection, file.id)]
    _link(executor, settings, ready, summary, _no_progress)
    return ready


def _no_progress(_step: str, _done: int, _total: int) -> None:
    pass


def _read(
    executor: Executor,
    settings: Settings,
    files: list[CatalogFile],
    summary: IndexSummary,
    progress: Progress,
) -> None:
    from pipelines.indexing.contents import read_slice

    catalog, done = executor.storage.catalog, 0
    slices_left: dict[int, int] = {}

    def claiming() -> Iterator[FileSlice]:
        # Claimed here and in order, so the result does not depend on which worker is quickest.
        for file in files:
            with catalog.write() as connection:
                starts = indexing.claim(connection, file.id)
            slices_left[file.id] = len(starts)
            yield from FileSlice.all_of(file, starts)

    task = partial(read_slice, settings=settings.index, robots_token=settings.crawl.robots_token)
    for piece, read in executor.each(task, claiming(), size=_size(files) * _READING_COST):
        file = piece.file
        summary.documents += read.documents
        summary.failures += read.failures
        if not read.is_complete and file.key not in summary.damaged:
            summary.damaged.append(file.key)
        slices_left[file.id] -= 1
        if not slices_left[file.id]:
            done += 1
            if file.key not in summary.damaged:
                with catalog.write() as connection:
                    indexing.advance(connection, file.id, IndexStage.READ)
        progress("Reading files", done, len(files))


def _link(
    executor: Executor,
    settings: Settings,
    files: list[CatalogFile],
    summary: IndexSummary,
    progress: Progress,
) -> None:
    from pipelines.indexing.linking import link_file

    storage = executor.storage
    task = partial(link_file, obeys_noindex=settings.crawl.robots != "ignore")
    results = executor.each(task, files, size=_size(files) // 2)
    for done, (file, linked) in enumerate(results, 1):
        summary.files += 1
        summary.captures += linked.captures
        summary.links += linked.links
        is_done = linked.is_complete and file.key not in summary.damaged
        with storage.catalog.write() as connection:
            changes.add_file(connection, file.id)
            schedule.count_change(connection, linked.captures + linked.links)
            if is_done:
                indexing.advance(connection, file.id, IndexStage.DONE)
        for number in range(linked.slices if is_done else 0):
            storage.stores.primary.delete(draft_key(file, number))
        progress("Resolving links", done, len(files))


def _size(files: list[CatalogFile]) -> int:
    return sum(file.size for file in files)


def _delete_removed(storage: Storage) -> None:
    with storage.catalog.read() as connection:
        removed = indexing.removed(connection)
        slices = indexing.slices(connection, [file.id for file in removed])
    for file in removed:
        for key in keys_of(file, len(slices[file.id])):
            storage.stores.primary.delete(key)
        with storage.catalog.write() as connection:
            searchable.replace(connection, file.id, [])
            indexing.drop(connection, file.id)
            # The texts of its links must go too.
            schedule.count_change(connection)


def has_lost_tables(storage: Storage) -> bool:
    """Tables are not replicated, so a store that was filled again from a replica has none."""
    with storage.catalog.read() as connection:
        latest = indexing.latest_done(connection)
    store = storage.stores.primary
    return any(store.size(part_of(Table.CAPTURES, file).key) is None for file in latest)


def reopen_missing_parts(storage: Storage, stage: IndexStage) -> bool:
    """Reopen each file at this stage whose rows of `captures` are gone. True if there is one."""
    with storage.catalog.read() as connection:
        if stage is IndexStage.DONE:
            stages = indexing.stages(connection)
            files = [file for file in file_rows.find(connection) if stages.get(file.id) is stage]
        else:
            files = indexing.pending(connection, stage)
    if not files:
        return False
    folder = Table.CAPTURES if stage is IndexStage.DONE else "drafts"
    kept = {entry.key for entry in storage.stores.primary.list(f"{layout.TABLES}{folder}/")}
    with storage.catalog.write() as connection:
        lost = [
            file
            for file in files
            if kept.isdisjoint((part_of(Table.CAPTURES, file).key, draft_key(file, 0)))
            and totals.has_captures(connection, file.id)
        ]
        for file in lost:
            indexing.reopen(connection, file.id)
    return bool(lost)


def upgrade_searchable(executor: Executor, settings: Settings, progress: Progress) -> None:
    """List the searchable captures of the files that an earlier release indexed."""
    storage = executor.storage
    with storage.catalog.read() as connection:
        if not upgrades.is_pending(connection, Upgrade.SEARCHABLE):
            return
    reopen_missing_parts(storage, IndexStage.DONE)
    with storage.catalog.read() as connection:
        stages = indexing.stages(connection)
        files = [
            file
            for file in file_rows.find(connection)
            if stages.get(file.id) is IndexStage.DONE
            and totals.has_captures(connection, file.id)
            and not searchable.has_file(connection, file.id)
        ]
    task = partial(record_searchable, obeys_noindex=settings.crawl.robots != "ignore")
    results = executor.each(task, files, size=_size(files) // 100)
    for done, _ in enumerate(results, 1):
        progress("Upgrading the catalog", done, len(files))
    with storage.catalog.write() as connection:
        upgrades.finish(connection, Upgrade.SEARCHABLE)
