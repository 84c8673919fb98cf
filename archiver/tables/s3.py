"""A store as a file system for DuckDB, so that tables on S3 are read by the store's own client."""

from datetime import UTC, datetime
from typing import Any

from fsspec import AbstractFileSystem

from archiver.errors import ArchiverError, Missing
from archiver.store import Store
from archiver.tables.reading import RangeReader

PROTOCOL = "store"


class StoreFileSystem(AbstractFileSystem):  # type: ignore[misc]
    """A read-only fsspec file system over a store. A path is `store://` and a key."""

    protocol = PROTOCOL
    cachable = False

    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store
        #: The store's last failure. DuckDB passes on only its text.
        self.failure: ArchiverError | None = None

    def glob(self, path: str, *_arguments: Any, **_options: Any) -> list[str]:
        # Keys come from a listing, and are not patterns.
        return [path]

    def info(self, path: str, **_options: Any) -> dict[str, Any]:
        key = self._strip_protocol(path)
        try:
            if (size := self._store.size(key)) is None:
                raise Missing(f"{key} is missing from {self._store.url}.")
        except ArchiverError as error:
            self.failure = error
            raise
        return {"name": key, "size": size, "type": "file"}

    def modified(self, path: str) -> datetime:
        # A part can be replaced at any time, so nothing read from it may be cached.
        return datetime.now(UTC)

    def _open(self, path: str, *_arguments: Any, **_options: Any) -> RangeReader:
        return _DuckDbFile(self, self._store, path)


class _DuckDbFile(RangeReader):
    """Keeps a failed read's error on the file system."""

    def __init__(self, files: StoreFileSystem, store: Store, key: str) -> None:
        super().__init__(store, key, lambda: files.size(key))
        self._files = files

    def read(self, size: int = -1) -> bytes:
        try:
            return super().read(size)
        except ArchiverError as error:
            self._files.failure = error
            raise
