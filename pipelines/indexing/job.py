"""The `index` job, and what other jobs may ask of indexing."""

import shutil
import time
from enum import Enum, auto
from pathlib import Path

from archiver.catalog import Catalog, index_state, indexing, media_links, searchable
from archiver.settings import Settings
from archiver.settings.searching import SearchSettings
from archiver.storage.index_lock import READER_SECONDS, indexing_lock
from archiver.storage.storage import Storage
from archiver.store import FolderStore, layout
from pipelines.indexing.stage import Progress
from pipelines.indexing.summary import IndexSummary


class LinkAnalysisMode(Enum):
    """Whether an `index` run analyses the links of the whole archive."""

    WHEN_DUE = auto()
    NOW = auto()
    #: Nor does it do any other work on the whole archive that can wait.
    LATER = auto()


def index(
    storage: Storage,
    settings: Settings,
    progress: Progress = lambda *_: None,
    *,
    links: LinkAnalysisMode = LinkAnalysisMode.WHEN_DUE,
) -> IndexSummary:
    """Bring the tables and search up to date. It can be stopped at any moment and run again."""
    from archiver.tables.upgrade import upgrade_tables
    from pipelines.indexing.run import IndexRun

    upgrade_tables(storage)
    with (
        indexing_lock(storage.root, storage.catalog),
        IndexRun.start(storage, settings, progress) as run,
    ):
        run.update_tables()
        if links is LinkAnalysisMode.LATER:
            run.apply_changes()
        else:
            run.update_stages(force_analysis=links is LinkAnalysisMode.NOW)
            run.update_vectors()
    return run.summary


def index_saves(storage: Storage, settings: Settings) -> None:
    """Index the pages that were just saved. Raises `IndexingBusy` if another run will do it."""
    from archiver.tables.upgrade import upgrade_tables
    from pipelines.indexing.run import IndexRun

    upgrade_tables(storage, 0)
    with (
        indexing_lock(storage.root, storage.catalog, 0),
        IndexRun.start(storage, settings, lambda *_: None) as run,
    ):
        run.update_saves()


def index_and_purge(storage: Storage, settings: Settings, progress: Progress) -> None:
    """Index, and then leave no byte of what was deleted in the tables or in any index."""
    from archiver.search.pictures.entry import location
    from pipelines.indexing.search.writer import clear, purge

    index(storage, settings, progress)
    with indexing_lock(storage.root, storage.catalog):
        if isinstance(store := storage.stores.primary, FolderStore):
            store.sweep(layout.TABLES, before=time.time())
        if not settings.search.model:
            clear_vectors(storage.root)
        indexes = (storage.root, settings.search), location(storage.root, settings.search)
        if failed := [each for each in indexes if not purge(*each)]:
            for each in failed:
                clear(*each)
    if failed:
        index(storage, settings, progress)


def upgrade_search(storage: Storage, settings: Settings) -> None:
    """Remake a search index that an earlier release wrote. A search waits, so no file is read."""
    from archiver.search.upgrade import is_outdated
    from archiver.tables.upgrade import upgrade_tables
    from pipelines.indexing.run import IndexRun

    upgrade_tables(storage, READER_SECONDS)
    with indexing_lock(storage.root, storage.catalog, READER_SECONDS):
        if is_outdated(storage.catalog):
            with IndexRun.start(storage, settings, lambda *_: None) as run:
                run.update_stages()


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
            searchable.forget(connection)
            media_links.forget(connection)
            index_state.forget(connection)
        store = storage.stores.primary
        for entry in list(store.list(layout.TABLES)):
            store.delete(entry.key)


def clear_vectors(root: Path) -> None:
    """Delete the vector index. With `search.model`, the next run embeds every page again."""
    shutil.rmtree(root / "vectors", ignore_errors=True)


def clear_search(root: Path, settings: SearchSettings) -> None:
    """Delete the search index, so that the next run writes it again from the tables."""
    from pipelines.indexing.search.writer import clear

    clear(root, settings)
