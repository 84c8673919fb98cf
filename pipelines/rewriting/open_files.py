"""Getting records out of the spools of crawls and into the store, where they can be rewritten."""

import time
from contextlib import suppress
from pathlib import Path

from archiver.catalog import files, rewrites, workers
from archiver.catalog.files import CatalogFile, FileState
from archiver.errors import ArchiverError
from archiver.model.progress import WorkerState
from archiver.storage.storage import Storage
from pipelines.spool.recovery import is_locked
from pipelines.spool.upload import SealedFile, ship

_POLL_SECONDS = 0.1


class OpenFiles:
    """The files that crawls have not stored yet, and the workers that write them."""

    def __init__(self, storage: Storage, spool: Path) -> None:
        self._storage, self._catalog, self._spool = storage, storage.catalog, spool

    def live_workers(self) -> list[WorkerState]:
        """Any other is marked as having left, so that it cannot commit if it wakes up."""
        with self._catalog.read() as connection:
            present = workers.present(connection)
        live = []
        for worker in present:
            folder = self._spool / worker.id
            is_dead = folder.is_dir() and not is_locked(folder)
            if is_dead or worker.silent:
                with self._catalog.write() as connection:
                    workers.mark_left(connection, worker.id, if_silent=not is_dead)
            else:
                live.append(worker)
        return live

    def wait_for_workers(self) -> None:
        """Until each has read the erasures, and has committed all that it fetched before."""
        heartbeats = {worker.id: {worker.heartbeat} for worker in self.live_workers()}
        # The first commit may have begun before the change. The worker reads it after that one.
        while any(len(seen) < 3 for seen in heartbeats.values()):
            time.sleep(_POLL_SECONDS)
            live = [worker for worker in self.live_workers() if worker.id in heartbeats]
            heartbeats = {w.id: heartbeats[w.id] | {w.heartbeat} for w in live}

    def store_abandoned(self) -> None:
        """Store what killed crawls left in this spool. A running worker does that by itself."""
        if self._has_live_worker():
            return
        with self._catalog.read() as connection:
            left = files.find(connection, state=FileState.OPEN)
        # A file may hold revisits of its writer's earlier files.
        incomplete = {workers.NOBODY}
        for file in left:
            # A worker that is only paused would go on writing to its file.
            is_free = file.writer not in incomplete and not is_locked(
                self._spool / str(file.writer)
            )
            if is_free and self._is_complete(file):
                path = self.path(file)
                ship(self._storage, SealedFile(file.id, file.key, file.crawl_uid, path, file.size))
            else:
                incomplete.add(file.writer or "")

    def once_stored(self, file_id: int) -> CatalogFile | None:
        """Hold a file, and wait until it is stored. None if it has left the archive."""
        file = self._find(file_id)
        if file.state in (FileState.OPEN, FileState.STORED):
            # A worker seals its file as soon as it sees the hold.
            rewrites.hold(self._catalog, [file_id])
        while (file := self._find(file_id)).state is FileState.OPEN:
            if file.writer not in {worker.id for worker in self.live_workers()}:
                self._recover(file)
            time.sleep(_POLL_SECONDS)
        return file if file.state is FileState.STORED else None

    def path(self, file: CatalogFile) -> Path:
        return self._spool / file.key.rpartition("/")[2]

    def _recover(self, file: CatalogFile) -> None:
        self.store_abandoned()
        is_adoptable = self._has_live_worker() and self._is_complete(file)
        if not is_adoptable and self._find(file.id) == file:
            name = next(c.name for c in self._storage.crawls() if c.uid == file.crawl_uid)
            raise ArchiverError(
                f"The crawl {name!r} has not stored {file.key}, and is paused, or stopped on "
                "another machine. Resume that crawl, so that it stores the file or gives it up."
            )

    def _has_live_worker(self) -> bool:
        """Whether one uses this spool."""
        return any((self._spool / worker.id).is_dir() for worker in self.live_workers())

    def _is_complete(self, file: CatalogFile) -> bool:
        with suppress(FileNotFoundError):
            return self.path(file).stat().st_size >= file.size
        return not file.size

    def _find(self, file_id: int) -> CatalogFile:
        with self._catalog.read() as connection:
            return files.find(connection, state=None, ids=[file_id])[0]
