"""Opening the engine that the settings name."""

from importlib.util import find_spec
from pathlib import Path

from archiver.errors import ArchiverError
from archiver.search.backends.snapshot import IndexSnapshot
from archiver.settings.searching import SearchSettings

#: Tantivy's index, in the archive's folder.
FOLDER = "search"


def open_snapshot(root: Path, settings: SearchSettings) -> IndexSnapshot:
    """An index that has not been made yet is empty. The whole process shares the connections."""
    if settings.url is None:
        from archiver.search.backends.tantivy_snapshot import latest_snapshot

        return latest_snapshot(root / FOLDER)
    require_opensearch()
    from archiver.search.backends.opensearch_client import OpenSearchClient
    from archiver.search.backends.opensearch_snapshot import OpenSearchSnapshot

    return OpenSearchSnapshot(OpenSearchClient(settings.url, settings.timeout, settings.timeout))


def require_opensearch() -> None:
    if find_spec("opensearchpy") is None:
        raise ArchiverError(
            "search.url names OpenSearch, but its client is not installed. "
            "In the project's folder, run: pip install '.[opensearch]'"
        )
