"""Opening the search index for writing, on the engine that the settings name."""

import shutil
from collections.abc import Collection
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from archiver.search.backends.factory import FOLDER, require_opensearch
from archiver.search.backends.fields import Entry
from archiver.settings.searching import SearchSettings


class IndexWriter(Protocol):
    """Adds versions to a search index, and removes them."""

    def put(self, entry: Entry, *, replacing: bool) -> None:
        """Add a version. If `replacing`, the index may hold it already, and it is replaced."""

    def remove(self, stamps: Collection[int]) -> None: ...

    def commit(self) -> None:
        """Make all changes durable, and visible to searches."""


def open_writer(
    root: Path, settings: SearchSettings, cores: int = 1
) -> AbstractContextManager[IndexWriter]:
    """Creates the index if there is none in our format. Commits unless the block raises."""
    if settings.url is None:
        from pipelines.indexing.search import tantivy_writer

        return tantivy_writer.writing(root / FOLDER, cores)
    require_opensearch()
    from pipelines.indexing.search import opensearch_writer

    return opensearch_writer.writing(settings.url, settings)


def join_writer(settings: SearchSettings) -> AbstractContextManager[IndexWriter]:
    """For a worker to `put` entries in an OpenSearch index that another process has opened."""
    from pipelines.indexing.search import opensearch_writer

    return opensearch_writer.joining(settings.url or "", settings)


def purge(root: Path, settings: SearchSettings) -> bool:
    """Remove deleted entries from the engine's files. False if only clearing it would."""
    if settings.url is None:
        from pipelines.indexing.search import tantivy_purge

        return tantivy_purge.purge(root / FOLDER)
    require_opensearch()
    from pipelines.indexing.search import opensearch_purge

    # An embedded index from before `search.url` was set is no longer kept up to date.
    shutil.rmtree(root / FOLDER, ignore_errors=True)
    opensearch_purge.purge(settings.url)
    return True


def clear(root: Path, settings: SearchSettings) -> None:
    """Delete the index."""
    if settings.url is None:
        from pipelines.indexing.search import tantivy_writer

        tantivy_writer.clear(root / FOLDER)
    else:
        require_opensearch()
        from pipelines.indexing.search import opensearch_writer

        opensearch_writer.clear(settings.url, settings)
