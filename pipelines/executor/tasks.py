"""The executor of batch jobs, and its retries when a worker dies."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager
from copy import copy
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

from archiver.errors import ArchiverError, Unavailable
from archiver.settings.indexing import ComputeSettings
from archiver.storage.storage import Storage
from archiver.store import FolderStore

log = logging.getLogger(__name__)

Task = TypeVar("Task")
Result = TypeVar("Result")

#: Below this many bytes of input, starting processes costs more than it saves.
SMALL_JOB = 32_000_000
#: How often a task may lose its worker before it is taken to be the cause.
_MAX_TRIES = 3
_CONNECT_SECONDS = 10
_MAX_DASK_TASKS = 1000


class Executor:
    """Runs a function over many tasks: in this process, in local processes or on Dask."""

    def __init__(self, storage: Storage, settings: ComputeSettings) -> None:
        self.storage = storage
        self._settings = settings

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
        workers = self._settings.workers or _cores()
        work = partial(_run, function, self.storage)
        if first and self._settings.scheduler:
            return _on_dask(self._settings.scheduler, work, tasks)
        if len(first) < 2 or workers == 1 or (size is not None and size < SMALL_JOB):
            return ((task, function(self.storage, task)) for task in tasks)
        return _in_processes(workers, work, tasks)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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


def _in_processes(
    workers: int, work: Callable[[Task], Result], tasks: Iterator[Task]
) -> Iterator[tuple[Task, Result]]:
    while True:
        lost: list[Task] = []
        yield from _in_pool(workers, work, tasks, lost)
        if not lost:
            return
        # One death breaks the whole pool. Run alone, only the task that caused it dies again.
        for task in lost:
            for _ in range(_MAX_TRIES - 1):
                if done := list(_in_pool(1, work, iter([task]), [])):
                    yield from done
                    break
            else:
                raise _worker_died_error(task)


def _in_pool(
    workers: int, work: Callable[[Task], Result], tasks: Iterator[Task], lost: list[Task]
) -> Iterator[tuple[Task, Result]]:
    """Run tasks until there are no more or a worker dies. Unfinished tasks are put in `lost`."""
    # A forked child would inherit connections, and locks that other threads hold.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _exit_with_parent)
    others = set(multiprocessing.active_children())
    running: dict[Future[Result], Task] = {}
    try:
        while True:
            for task in islice(tasks, 0 if lost else 2 * workers - len(running)):
                try:
                    running[pool.submit(work, task)] = task
                except BrokenProcessPool:
                    lost.append(task)
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                if isinstance(future.exception(), BrokenProcessPool):
                    lost.append(running.pop(future))
                else:
                    yield running.pop(future), future.result()
    finally:
        for worker in set(multiprocessing.active_children()) - others if running else ():
            worker.kill()
        pool.shutdown(cancel_futures=True)


def _exit_with_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it ends, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _on_dask(
    address: str, work: Callable[[Task], Result], tasks: Iterator[Task]
) -> Iterator[tuple[Task, Result]]:
    with _dask_client(address) as client:
        from distributed import KilledWorker, as_completed

        running: dict[str, Task] = {}
        finished = as_completed(loop=client.loop)
        while True:
            for task in islice(tasks, _MAX_DASK_TASKS - len(running)):
                future = client.submit(work, task, pure=False)
                running[future.key] = task
                finished.add(future)
            if not running:
                return
            future = next(finished)
            task = running.pop(future.key)
            try:
                result = future.result()
            except KilledWorker:
                raise _worker_died_error(task) from None
            # Otherwise the scheduler reruns the task if the worker that holds its result is lost.
            future.release()
            yield task, result


@contextmanager
def _dask_client(address: str) -> Iterator[Any]:
    try:
        from distributed.client import Client, ClosedClientError, FutureCancelledError
        from distributed.comm.core import CommClosedError
    except ImportError:
        raise ArchiverError(
            "compute.scheduler needs Dask. Install archiver with its dask extra."
        ) from None
    # Dask logs tracebacks of the same failures that it raises.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Unavailable(
            f"Cannot reach the Dask scheduler at {address}: {error}. Nothing is lost.\n"
            "Start it, or unset compute.scheduler to work on this machine."
        ) from None
    try:
        with client:
            if not client.nthreads():
                log.warning("The Dask scheduler at %s has no workers. Waiting for one.", address)
            yield client
    except (ClosedClientError, CommClosedError, FutureCancelledError):
        raise Unavailable(
            f"The Dask scheduler at {address} was lost. "
            "What was finished is kept: start it, and run the command again."
        ) from None


def _worker_died_error(task: object) -> ArchiverError:
    return ArchiverError(
        f"A worker died each time that it was given {task!r:.300}. It may lack memory.\n"
        "What was finished is kept. Lower compute.workers, or give the workers more memory."
    )
