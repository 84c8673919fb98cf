"""Recovery of files that other workers left open: stored if in this spool, otherwise given up.

A worker holds a lock on its own folder in the spool. The system drops the lock when the process
dies, so a worker on the same machine need not wait for the lease to run out.
"""

import fcntl
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from archiver.catalog import files, workers
from archiver.catalog.files import CatalogFile, FileState
from archiver.catalog.session import CatalogSession
from archiver.errors import Unavailable
from archiver.storage.storage import Storage
from archiver.store import layout
from pipelines.spool.spool import Spool
from pipelines.spool.store_file import give_up
from pipelines.spool.upload import SealedFile

#: Queues again the URLs in a file's log, in the transaction that gives the file up.
Requeue = Callable[[CatalogFile, sa.Connection], object]

_LOCKED_WITHIN = 60


@contextmanager
def worker_folder(folder: Path) -> Iterator[None]:
    """Make a worker's folder, and lock it to show that the worker is running."""
    folder.mkdir(parents=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os.close(descriptor)


def is_locked(folder: Path) -> bool:
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        # Shared, so that two workers that check at once do not take each other for the owner.
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


class SpoolRecovery:
    """Stores or gives up the open files of workers that have died."""

    def __init__(
        self, storage: Storage, session: CatalogSession, spool: Spool, requeue: Requeue
    ) -> None:
        self._storage, self._session, self._spool, self._requeue = storage, session, spool, requeue

    def remove_finished_files(self) -> list[Path]:
        """Delete the files that are stored or lost. Returns those unknown to the catalog."""
        unknown = []
        for path in sorted(self._spool.folder.glob("*.warc.gz")):
            key = f"{layout.WARCS}{path.name.rsplit('-', 3)[0]}/{path.name}"
            known = self._session.read(partial(files.find, key=key, state=None))
            if not known:
                unknown.append(path)
            elif known[0].state in (FileState.STORED, *files.GONE):
                path.unlink(missing_ok=True)
        return unknown

    def recover(self, *, expire_leases: bool) -> None:
        """Call just after a commit. No lease expires just after an outage of the catalog."""
        self._remove_dead_workers()
        left: dict[str, list[CatalogFile]] = {}
        for file in self._session.read(partial(files.find, state=FileState.OPEN)):
            if file.writer and file.writer != self._spool.writer:
                left.setdefault(file.writer, []).append(file)
        if not left:
            return
        for worker in self._session.read(partial(workers.named, names=list(left))):
            theirs = left[worker.id]
            ours = any(file.crawl_uid == self._spool.crawl.uid for file in theirs)
            if worker.present:
                continue
            if not is_locked(self._spool.folder / worker.id) and self._is_complete(theirs[0]):
                self._adopt(worker.id)
            elif ours and expire_leases and worker.silent:
                self._reassign(worker.id, workers.NOBODY)
                left[workers.NOBODY] = theirs
        if workers.NOBODY in left:
            self._give_up()

    def _remove_dead_workers(self) -> None:
        for folder in self._spool.folder.glob("[0-9a-f]" * len(self._spool.writer)):
            if folder.is_dir() and not is_locked(folder):
                known = self._session.read(partial(workers.named, names=[folder.name]))
                if known:
                    self._session.write(partial(workers.mark_left, worker=folder.name))
                with suppress(OSError):
                    # One that was killed before it joined has left its folder empty.
                    if known or folder.stat().st_mtime < time.time() - _LOCKED_WITHIN:
                        folder.rmdir()

    def _adopt(self, writer: str) -> None:
        # Sealed first, so that files are stored in the order of their ids, and may refer back.
        self._spool.seal()
        mine = {file.id for file in self._spool.uploader.waiting}
        taken = self._session.write(partial(self._take_files, writer, mine))
        for file in taken:
            sealed = SealedFile(file.id, file.key, file.crawl_uid, self._path(file), file.size)
            self._spool.uploader.add(sealed)
        self._give_up()

    def _take_files(
        self, writer: str, mine: set[int], connection: sa.Connection
    ) -> list[CatalogFile]:
        """Take the writer's files up to the first incomplete one, to which the rest may refer."""
        new_writer, is_complete = self._spool.writer, True
        for file in files.find(connection, state=FileState.OPEN):
            if file.writer == writer:
                is_complete = is_complete and self._is_complete(file)
                workers.pass_file(
                    connection, file.id, writer, new_writer if is_complete else workers.NOBODY
                )
        still_open = files.find(connection, state=FileState.OPEN)
        return [file for file in still_open if file.writer == new_writer and file.id not in mine]

    def _reassign(self, writer: str, new_writer: str) -> None:
        def reassign_all(connection: sa.Connection) -> None:
            for file in files.find(connection, state=FileState.OPEN):
                workers.pass_file(connection, file.id, writer, new_writer)

        self._session.write(reassign_all)

    def _give_up(self) -> None:
        # Newest first: if their writer resumes, it cannot store a file whose original is lost.
        for file in reversed(self._session.read(partial(files.find, state=FileState.OPEN))):
            if file.writer == workers.NOBODY:
                with suppress(Unavailable):
                    give_up(self._storage, file.id, file.key, partial(self._requeue, file))

    def _is_complete(self, file: CatalogFile) -> bool:
        try:
            return not file.size or self._path(file).stat().st_size >= file.size
        except FileNotFoundError:
            return False

    def _path(self, file: CatalogFile) -> Path:
        return self._spool.folder / file.key.rpartition("/")[2]
