"""Works through the visitors' requests, each in a process of its own."""

import os
import subprocess
import time
from collections.abc import Callable

from archiver.catalog import saves
from archiver.errors import ArchiverError
from archiver.model.save import OUR_FAULT, SILENCE, Save, SaveState
from archiver.settings.command import ArchiveCommand
from archiver.storage.storage import Storage

#: Each may have a browser, which takes about 600 MB.
AT_ONCE = 2
_MAX_TRIES = 3
_POLL_SECONDS, _ERROR_SECONDS = 0.3, 5
#: A save's own limits end it well before this.
_KILL_SECONDS = 600
_STOP_SECONDS = 10


class SaveQueueWorker:
    """Any number may run, on any machines that share the catalog and the store."""

    def __init__(
        self, storage: Storage, command: ArchiveCommand, say: Callable[[str], None]
    ) -> None:
        self._catalog, self._command, self._say = storage.catalog, command, say
        self._running: dict[str, tuple[subprocess.Popen[bytes], float]] = {}

    def run(self, must_stop: Callable[[], bool]) -> None:
        said = ""
        try:
            while not must_stop():
                try:
                    self._collect()
                    self._start_next()
                except (ArchiverError, OSError) as error:
                    if said != (said := str(error)):
                        self._say(f"{error}\nThe pages to save wait in the queue.")
                    time.sleep(_ERROR_SECONDS)
                time.sleep(_POLL_SECONDS)
        finally:
            self._stop()

    def _collect(self) -> None:
        for save_id, (process, started) in list(self._running.items()):
            if time.monotonic() - started > _KILL_SECONDS:
                process.kill()
            if process.poll() is not None:
                with self._catalog.read() as connection:
                    save = saves.get(connection, save_id)
                if save and save.state is SaveState.FETCHING:
                    self._queue_again(save)
                del self._running[save_id]

    def _start_next(self) -> None:
        with self._catalog.read() as connection:
            active = saves.in_state(connection, SaveState.QUEUED, SaveState.FETCHING)
        busy = set()
        for taken in (each for each in active if each.state is SaveState.FETCHING):
            if time.time() - taken.updated < SILENCE or taken.id in self._running:
                busy.add(taken.site)
            elif taken.by_visitor:
                self._queue_again(taken)
        queued = (s for s in active if s.by_visitor and s.state is SaveState.QUEUED)
        save = next((s for s in queued if s.site not in busy and s.id not in self._running), None)
        if save is None or len(self._running) >= AT_ONCE:
            return
        with self._catalog.write() as connection:
            if not saves.change(connection, save, state=SaveState.FETCHING, tries=save.tries + 1):
                return
        # In a group of its own, so that Ctrl-C reaches it only through this process.
        process = subprocess.Popen(
            self._command("save", f"--request={save.id}", f"--parent={os.getpid()}"),
            stdin=subprocess.DEVNULL,
            process_group=0,
        )
        self._running[save.id] = process, time.monotonic()

    def _queue_again(self, save: Save) -> None:
        """For one whose process was killed."""
        with self._catalog.write() as connection:
            if save.tries < _MAX_TRIES:
                saves.change(connection, save, state=SaveState.QUEUED)
            else:
                saves.change(connection, save, state=SaveState.FAILED, reason=OUR_FAULT)

    def _stop(self) -> None:
        for process, _ in self._running.values():
            process.terminate()
        for process, _ in self._running.values():
            try:
                process.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        self._collect()
