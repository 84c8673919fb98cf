"""A store as a file system for DuckDB, so that tables on S3 are read by the store's own client."""

import io
from datetime import UTC, datetime
from typing import Any

from fsspec import AbstractFileSystem

from archiver.errors import ArchiverError, Missing
from archiver.store import Store

PROTOCOL = "store"


class StoreFileSystem(AbstractFileSystem):  # type: ignore[misc]
    """Read-only. A path is `store://` and a key."""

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

    def read_range(self, key: str, offset: int, length: int | None) -> bytes:
        try:
            with self._store.open(key, offset, length) as stream:
                return stream.read()
        except ArchiverError as error:
            self.failure = error
            raise

    def _open(self, path: str, *_arguments: Any, **_options: Any) -> "_RangeReader":
        return _RangeReader(self, path)


class _RangeReader(io.RawIOBase):
    """Each read is one request."""

    def __init__(self, files: StoreFileSystem, key: str) -> None:
        self._files, self._key, self._offset = files, key, 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            offset += self._files.size(self._key)
        self._offset = offset + (self._offset if whence == io.SEEK_CUR else 0)
        return self._offset

    def read(self, size: int = -1) -> bytes:
        data = self._files.read_range(self._key, self._offset, None if size < 0 else size)
        self._offset += len(data)
        return data
