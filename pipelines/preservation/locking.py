"""Locks that admit one process per file digest. A lock is released if its process dies."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from archiver.catalog import Catalog, files
from archiver.storage.storage import Storage
from pipelines.executor import scratch

_POLL_SECONDS = 0.1


def content_lock(storage: Storage, sha256: str) -> AbstractContextManager[None]:
    """Wait until no other process is importing, checking or replacing the file with this digest."""
    if storage.catalog.is_sqlite:
        return _file_lock(storage.root / scratch.FOLDER / f"{sha256}.lock")
    return _advisory_lock(storage.catalog, sha256)


@contextmanager
def _file_lock(path: Path) -> Iterator[None]:
    path.parent.mkdir(exist_ok=True)
    while True:
        with path.open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            # The last holder deletes the file, and a lock on a deleted one excludes nobody.
            if os.fstat(file.fileno()).st_nlink:
                try:
                    yield
                finally:
                    path.unlink(missing_ok=True)
                return


@contextmanager
def _advisory_lock(catalog: Catalog, sha256: str) -> Iterator[None]:
    with catalog.read() as connection:
        while not files.try_lock_content(connection, sha256):
            time.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            # A lost connection has already released the lock.
            with suppress(sa.exc.DBAPIError):
                files.unlock_content(connection, sha256)
