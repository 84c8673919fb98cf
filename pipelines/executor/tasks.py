"""The executor of batch jobs."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from copy import copy
from functools import partial
from itertools import chain, islice
from typing import Self, TypeVar

from archiver.errors import Unavailable
from archiver.settings.indexing import ComputeSettings
from archiver.storage.storage import Storage
from archiver.store import FolderStore
from pipelines.executor.cluster import DaskWorkers
from pipelines.executor.local import LocalWorkers, cores

Task = TypeVar("Task")
Result = TypeVar("Result")

#: Below this many bytes of input, starting processes costs more than it saves.
SMALL_JOB = 32_000_000


class Executor:
    """Runs a function over many tasks: in this process, in local processes or on Dask."""

    def __init__(self, storage: Storage, settings: ComputeSettings) -> None:
        self.storage = storage
        self._settings = settings
        #: How many processes of this machine it may use.
        self.local_workers = settings.workers or cores()
        self._is_keeping = False
        self._kept: LocalWorkers | DaskWorkers | None = None

    @contextmanager
    def keeping_workers(self) -> Iterator[Self]:
        """In this block, the workers that one call of `each` starts serve the later ones too."""
        self._is_keeping = True
        try:
            yield self
        finally:
            workers, self._kept, self._is_keeping = self._kept, None, False
            if workers:
                # Their work is done or unwanted, and a tidy exit takes each half a second.
                workers.kill()

    def each(
        self,
        function: Callable[[Storage, Task], Result],
        tasks: Iterable[Task],
        *,
        size: int | None = None,
    ) -> Iterator[tuple[Task, Result]]:
        """Call `function(storage, task)` for each task. Yields each result once, when it is ready.

        The function must be importable; give it other arguments with `functools.partial`. A task
        whose worker is lost is run again, so it must be safe to repeat. An exception ends the job.
        `size` is the job's input in bytes, if that is known.
        """
        tasks = iter(tasks)
        first = list(islice(tasks, 2))
        tasks = chain(first, tasks)
        is_small = size is not None and size < SMALL_JOB and not self._kept
        is_serial = len(first) < 2 or self.local_workers == 1 or is_small
        if not first or (is_serial and not self._settings.scheduler):
            return ((task, function(self.storage, task)) for task in tasks)
        return self._on_workers(partial(_run, function, self.storage), tasks)

    def _on_workers(
        self, work: Callable[[Task], Result], tasks: Iterator[Task]
    ) -> Iterator[tuple[Task, Result]]:
        address = self._settings.scheduler
        workers = self._kept or (
            DaskWorkers(address) if address else LocalWorkers(self.local_workers)
        )
        if self._is_keeping:
            self._kept = workers
            yield from workers.run(work, tasks)
        else:
            with closing(workers):
                yield from workers.run(work, tasks)


def _run(function: Callable[[Storage, Task], Result], storage: Storage, task: Task) -> Result:
    # Threads of a Dask worker may share one unpickled Storage. A copy has its own connections.
    with closing(copy(storage)) as own:
        _check_reachable(own)
        return function(own, task)


def _check_reachable(storage: Storage) -> None:
    """A worker on another machine would report a store or catalog that it cannot see as lost."""
    store, catalog = storage.stores.primary, storage.catalog_settings.url or "sqlite"
    lacks_store = isinstance(store, FolderStore) and not store.root.is_dir()
    if not storage.root.is_dir() and (lacks_store or catalog.startswith("sqlite")):
        raise Unavailable(
            f"A worker cannot see {storage.root}. Nothing was changed. Mount it there under that "
            "path, or keep the store on S3 and the catalog on PostgreSQL."
        )
