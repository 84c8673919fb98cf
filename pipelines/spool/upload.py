"""Uploading sealed files from the spool to the store, in order and with retries."""

import os
import threading
from collections import deque
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from archiver.catalog import fetches, files
from archiver.catalog.workers import LeaseLost
from archiver.errors import ArchiverError
from archiver.model import dates
from archiver.storage.storage import Storage
from archiver.store.folder import file_sha256
from archiver.store.manifest import Manifest
from pipelines.spool.revisits import resolve_from_crawled
from pipelines.spool.store_file import store_file

_MAX_RETRY_DELAY = 15


@dataclass(frozen=True, slots=True)
class SealedFile:
    """A spool file that takes no more records, and waits for upload."""

    id: int
    key: str
    crawl_uid: str
    path: Path
    committed_length: int


def ship(storage: Storage, file: SealedFile) -> None:
    """Cut a file to its committed length, store it, and only then delete it."""
    if file.committed_length:
        os.truncate(file.path, file.committed_length)
        manifest = Manifest(
            file=file.key,
            sha256=file_sha256(file.path),
            size=file.committed_length,
            crawl=file.crawl_uid,
            stored=dates.now(),
        )
        with (
            storage.catalog.read() as reader,
            closing(fetches.of_file(reader, file.id)) as log,
        ):
            if not store_file(storage, file.id, file.path, manifest, log):
                raise LeaseLost(f"{file.key} was given up after this worker's lease expired.")
        resolve_from_crawled(storage, file.id)
    else:
        with storage.catalog.write() as connection:
            files.mark_lost(connection, file.id)
    file.path.unlink(missing_ok=True)


def is_temporary(error: Exception) -> bool:
    return isinstance(error, ArchiverError | OSError) and not isinstance(error, LeaseLost)


class Uploader:
    """Uploads in a thread, in order, since a file may hold revisits of an earlier file."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._waiting: deque[SealedFile] = deque()
        self._changed = threading.Event()
        self._tried = threading.Condition()
        self._stopped = False
        #: Why the last attempt failed, if it did, and how many have failed in a row.
        self.error: Exception | None = None
        self.failures = 0
        threading.Thread(target=self._work, name="uploader", daemon=True).start()

    @property
    def waiting(self) -> list[SealedFile]:
        return list(self._waiting)

    @property
    def waiting_bytes(self) -> int:
        return sum(file.committed_length for file in self.waiting)

    def wait(self, seconds: float) -> bool:
        """Wait for an attempt to end, or for the timeout. Returns whether all are stored."""
        with self._tried:
            return not self._waiting or (self._tried.wait(seconds) and not self._waiting)

    def add(self, file: SealedFile) -> None:
        self._waiting.append(file)
        self._changed.set()

    def retry_now(self) -> None:
        """Forget past failures, and try again now."""
        if not self._stopped:
            self.failures = 0
            self._changed.set()

    def stop(self) -> None:
        self._stopped = True
        self._changed.set()

    def _work(self) -> None:
        while not self._stopped:
            self._changed.clear()
            if not self._waiting:
                self._changed.wait()
                continue
            self._upload_first()
            with self._tried:
                self._tried.notify_all()
            if self.failures:
                self._changed.wait(min(0.25 * 2 ** min(self.failures, 10), _MAX_RETRY_DELAY))

    def _upload_first(self) -> None:
        try:
            ship(self._storage, self._waiting[0])
        except Exception as error:
            self.error = error
            self.failures += 1
            self._stopped |= not is_temporary(error)
        else:
            self.error, self.failures = None, 0
            self._waiting.popleft()
