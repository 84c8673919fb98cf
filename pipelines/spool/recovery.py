"""What other workers left open: stored if it lies in this spool, and else given up in time.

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

from archiver.archive import Archive
from archiver.catalog import files, workers
from archiver.catalog.files import CatalogFile, FileState
from archiver.catalog.session import CatalogSession
from archiver.errors import Unavailable
from archiver.store import layout
from pipelines.spool.spool import Spool
from pipelines.spool.store_file import give_up
from pipelines.spool.upload import SealedFile

#: Queues again the URLs in a file's log, in the transaction that gives the file up.
Requeue = Callable[[CatalogFile, sa.Connection], object]

_LOCKED_WITHIN = 60


@contextmanager
def presence(folder: Path) -> Iterator[None]:
    """Make a worker's own folder, and show by a lock on it that the worker lives."""
    folder.mkdir(parents=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os.close(descriptor)


def _lives_here(folder: Path) -> bool:
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        # Shared, so that two who look at once do not take each other for the owner.
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


class SpoolRecovery:
    def __init__(
        self, archive: Archive, session: CatalogSession, spool: Spool, requeue: Requeue
    ) -> None:
        self._archive, self._session, self._spool, self._requeue = archive, session, spool, requeue

    def tidy(self) -> list[Path]:
        """Delete the files that are stored or lost. Gives those that the catalog does not know."""
        unknown = []
        for path in sorted(self._spool.folder.glob("*.warc.gz")):
            key = f"{layout.WARCS}{path.name.rsplit('-', 3)[0]}/{path.name}"
            known = self._session.read(partial(files.find, key=key, state=None))
            if not known:
                unknown.append(path)
            elif known[0].state in (FileState.STORED, FileState.LOST):
                path.unlink(missing_ok=True)
        return unknown

    def look(self, *, trust_silence: bool) -> None:
        """Call it just after a commit. Silence means nothing while the catalog was down too."""
        self._dismiss_the_dead()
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
            if not _lives_here(self._spool.folder / worker.id) and self._is_whole(theirs[0]):
                self._adopt(worker.id)
            elif ours and trust_silence and worker.silent:
                self._pass(worker.id, workers.NOBODY)
                left[workers.NOBODY] = theirs
        if workers.NOBODY in left:
            self._give_up()

    def _dismiss_the_dead(self) -> None:
        for folder in self._spool.folder.glob("[0-9a-f]" * len(self._spool.writer)):
            if folder.is_dir() and not _lives_here(folder):
                known = self._session.read(partial(workers.named, names=[folder.name]))
                if known:
                    self._session.write(partial(workers.dismiss, worker=folder.name))
                with suppress(OSError):
                    # One that was killed before it joined has left its folder empty.
                    if known or folder.stat().st_mtime < time.time() - _LOCKED_WITHIN:
                        folder.rmdir()

    def _adopt(self, writer: str) -> None:
        # Sealed first, so that files are stored in the order of their ids, and may refer back.
        self._spool.seal()
        mine = {file.id for file in self._spool.shipper.waiting}
        inherited = self._session.write(partial(self._inherit, writer, mine))
        for file in inherited:
            sealed = SealedFile(file.id, file.key, file.crawl_uid, self._path(file), file.size)
            self._spool.shipper.add(sealed)
        self._give_up()

    def _inherit(self, writer: str, mine: set[int], connection: sa.Connection) -> list[CatalogFile]:
        """The writer's files, up to the first that is not all here. The rest may refer to that."""
        heir, is_whole = self._spool.writer, True
        for file in files.find(connection, state=FileState.OPEN):
            if file.writer == writer:
                is_whole = is_whole and self._is_whole(file)
                workers.pass_file(connection, file.id, writer, heir if is_whole else workers.NOBODY)
        still_open = files.find(connection, state=FileState.OPEN)
        return [file for file in still_open if file.writer == heir and file.id not in mine]

    def _pass(self, writer: str, heir: str) -> None:
        def pass_all(connection: sa.Connection) -> None:
            for file in files.find(connection, state=FileState.OPEN):
                workers.pass_file(connection, file.id, writer, heir)

        self._session.write(pass_all)

    def _give_up(self) -> None:
        # Newest first: should their writer wake, it can then store none whose original is lost.
        for file in reversed(self._session.read(partial(files.find, state=FileState.OPEN))):
            if file.writer == workers.NOBODY:
                with suppress(Unavailable):
                    give_up(self._archive, file.id, file.key, partial(self._requeue, file))

    def _is_whole(self, file: CatalogFile) -> bool:
        try:
            return not file.size or self._path(file).stat().st_size >= file.size
        except FileNotFoundError:
            return False

    def _path(self, file: CatalogFile) -> Path:
        return self._spool.folder / file.key.rpartition("/")[2]
