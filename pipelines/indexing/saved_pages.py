"""Saved pages go ahead of all other indexing, since somebody is waiting for them."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from archiver.catalog import indexing, saves
from archiver.catalog.files import CatalogFile
from archiver.model.save import SaveState
from archiver.settings import Settings
from archiver.settings.indexing import ComputeSettings
from archiver.storage.storage import Storage
from pipelines.executor import Executor
from pipelines.indexing import passes
from pipelines.indexing.summary import IndexSummary

Task = TypeVar("Task")
Result = TypeVar("Result")

_POLL_SECONDS = 1
#: After a rebuild every saved file waits. Only the newest can be those that somebody waits for.
_MAX_FILES = 20


class InterruptibleExecutor(Executor):
    """Lets other work be done after each task."""

    def __init__(self, storage: Storage, settings: ComputeSettings) -> None:
        super().__init__(storage, settings)
        self.after_task: Callable[[], object] = lambda: None

    def each(
        self,
        function: Callable[[Storage, Task], Result],
        tasks: Iterable[Task],
        *,
        size: int | None = None,
    ) -> Iterator[tuple[Task, Result]]:
        for done in super().each(function, tasks, size=size):
            yield done
            self.after_task()


class SavedPages:
    """Indexes their files in this process, for a caller that holds the indexing lock."""

    def __init__(
        self,
        storage: Storage,
        settings: Settings,
        summary: IndexSummary,
        to_search: Callable[[Sequence[CatalogFile], Executor], None],
    ) -> None:
        self._catalog, self._settings, self._summary = storage.catalog, settings, summary
        self._executor, self._to_search = Executor(storage, ComputeSettings(workers=1)), to_search
        #: The ids of the files that the rest of the run is working on.
        self.taken: set[int] = set()
        self._done: set[int] = set()
        self._checked = -math.inf

    def take_if_due(self) -> None:
        if time.monotonic() - self._checked >= _POLL_SECONDS:
            self.take()

    def take(self) -> list[CatalogFile]:
        """Returns the files that it has made searchable."""
        with self._catalog.read() as connection:
            # A save stores its file just before it stops fetching.
            active = saves.in_state(connection, SaveState.FETCHING, SaveState.INDEXING)
            unfinished = indexing.pending_saves(connection, _MAX_FILES) if active else []
        waiting = [save for save in active if save.state is SaveState.INDEXING]
        files = [file for file in unfinished if file.id not in self._done]
        linked = []
        if own := [file for file in files if file.id not in self.taken]:
            linked = passes.update_early(self._executor, self._settings, own, self._summary)
            # Their entries stay in the change log, for the stages that can wait.
            self._to_search(linked, self._executor)
            self._done.update(file.id for file in linked)
        if waiting and len(linked) == len(files):
            with self._catalog.write() as connection:
                for save in waiting:
                    saves.change(connection, save, state=SaveState.SAVED)
        self._checked = time.monotonic()
        return linked
