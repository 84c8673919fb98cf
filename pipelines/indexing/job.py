"""The `index` job, and what other jobs may ask of indexing."""

from enum import Enum, auto
from pathlib import Path

from archiver.catalog import Catalog, index_state, indexing, media_links, searchable
from archiver.settings import Settings
from archiver.settings.searching import SearchSettings
from archiver.storage.index_lock import READER_SECONDS, indexing_lock
from archiver.storage.storage import Storage
from archiver.store import layout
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


def clear_search(root: Path, settings: SearchSettings) -> None:
    """Delete the search index, so that the next run writes it again from the tables."""
    from pipelines.indexing.search.writer import clear

    clear(root, settings)
