"""Taking sealed files from the spool to the store: in order, beside the crawl, and patiently."""

import os
import threading
from collections import deque
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from archiver.archive import Archive
from archiver.catalog import fetches, files
from archiver.catalog.workers import LeaseLost
from archiver.errors import ArchiverError
from archiver.model import dates
from archiver.store.folder import file_sha256
from archiver.store.manifest import Manifest
from pipelines.preservation.revisits import resolve_from_crawled
from pipelines.spool.store_file import deposit

_LONGEST_WAIT = 15


@dataclass(frozen=True, slots=True)
class SealedFile:
    id: int
    key: str
    crawl_uid: str
    path: Path
    good_length: int


def ship(archive: Archive, file: SealedFile) -> None:
    """Cut a file to its good length, store it, and only then delete it."""
    if file.good_length:
        os.truncate(file.path, file.good_length)
        manifest = Manifest(
            file=file.key,
            sha256=file_sha256(file.path),
            size=file.good_length,
            crawl=file.crawl_uid,
            stored=dates.now(),
        )
        with (
            archive.storage.catalog.read() as reader,
            closing(fetches.of_file(reader, file.id)) as log,
        ):
            if not deposit(archive, file.id, file.path, manifest, log):
                raise LeaseLost(f"{file.key} was given up while this worker was silent.")
        resolve_from_crawled(archive, file.id)
    else:
        with archive.storage.catalog.write() as connection:
            files.mark_lost(connection, file.id)
    file.path.unlink(missing_ok=True)


def may_pass(trouble: Exception) -> bool:
    return isinstance(trouble, ArchiverError | OSError) and not isinstance(trouble, LeaseLost)


class Uploader:
    """A later file may hold revisits of an earlier one, so none is stored before its elders."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._waiting: deque[SealedFile] = deque()
        self._changed = threading.Event()
        self._tried = threading.Condition()
        self._stopped = False
        #: Why the last try failed, if it did, and how many have failed in a row.
        self.trouble: Exception | None = None
        self.failures = 0
        threading.Thread(target=self._work, name="shipper", daemon=True).start()

    @property
    def waiting(self) -> list[SealedFile]:
        return list(self._waiting)

    @property
    def waiting_bytes(self) -> int:
        return sum(file.good_length for file in self.waiting)

    def wait(self, seconds: float) -> bool:
        """Until a try has ended, or for so long. Gives whether all are stored."""
        with self._tried:
            return not self._waiting or (self._tried.wait(seconds) and not self._waiting)

    def add(self, file: SealedFile) -> None:
        self._waiting.append(file)
        self._changed.set()

    def hurry(self) -> None:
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
            self._try_first()
            with self._tried:
                self._tried.notify_all()
            if self.failures:
                self._changed.wait(min(0.25 * 2 ** min(self.failures, 10), _LONGEST_WAIT))

    def _try_first(self) -> None:
        try:
            ship(self._archive, self._waiting[0])
        except Exception as error:
            self.trouble = error
            self.failures += 1
            self._stopped |= not may_pass(error)
        else:
            self.trouble, self.failures = None, 0
            self._waiting.popleft()
