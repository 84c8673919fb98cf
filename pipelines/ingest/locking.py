"""One importer at a time for each file's content. A lock ends with the process that holds it."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from archiver.archive import Archive
from archiver.catalog import Catalog, files
from pipelines.executor import scratch

_POLL_SECONDS = 0.1


def content_lock(archive: Archive, sha256: str) -> AbstractContextManager[None]:
    """Wait until no other importer has these bytes in hand."""
    if archive.storage.catalog.is_sqlite:
        return _file_lock(archive.root / scratch.FOLDER / f"{sha256}.lock")
    return _advisory_lock(archive.storage.catalog, sha256)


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
            # A connection that was lost has let go already.
            with suppress(sa.exc.DBAPIError):
                files.unlock_content(connection, sha256)
