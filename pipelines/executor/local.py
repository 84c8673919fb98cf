"""Running tasks in processes on this machine, and again if a process dies."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from itertools import islice
from typing import TypeVar

from pipelines.executor.errors import WorkerDied

Task = TypeVar("Task")
Result = TypeVar("Result")

#: How often a task may lose its worker before it is taken to be the cause.
_MAX_TRIES = 3


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalWorkers:
    """A pool of processes, started when it is first used."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._pool: ProcessPoolExecutor | None = None
        self._others: set[multiprocessing.process.BaseProcess] = set()

    def run(
        self, work: Callable[[Task], Result], tasks: Iterator[Task]
    ) -> Iterator[tuple[Task, Result]]:
        while True:
            lost: list[Task] = []
            yield from self._until_a_death(work, tasks, lost)
            if not lost:
                return
            # One death breaks the whole pool. Run alone, only the task that caused it dies again.
            for task in lost:
                for _ in range(_MAX_TRIES - 1):
                    with closing(LocalWorkers(1)) as alone:
                        done = list(alone._until_a_death(work, iter([task]), []))
                    if done:
                        yield from done
                        break
                else:
                    raise WorkerDied.on(task)

    def close(self) -> None:
        """End the processes. A later task starts new ones."""
        pool, self._pool = self._pool, None
        if pool:
            pool.shutdown(cancel_futures=True)

    def _until_a_death(
        self, work: Callable[[Task], Result], tasks: Iterator[Task], lost: list[Task]
    ) -> Iterator[tuple[Task, Result]]:
        """Run tasks until there are no more or a worker dies. Unfinished ones are put in `lost`."""
        running: dict[Future[Result], Task] = {}
        try:
            while True:
                for task in islice(tasks, 0 if lost else 2 * self._count - len(running)):
                    try:
                        running[self._started().submit(work, task)] = task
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
            if running or lost:
                self.kill()

    def kill(self) -> None:
        """Like `close`, without waiting for the tasks that are running."""
        if self._pool:
            for worker in set(multiprocessing.active_children()) - self._others:
                worker.kill()
        self.close()

    def _started(self) -> ProcessPoolExecutor:
        if self._pool is None:
            self._others = set(multiprocessing.active_children())
            # A forked child would inherit connections, and locks that other threads hold.
            spawning = multiprocessing.get_context("spawn")
            self._pool = ProcessPoolExecutor(self._count, spawning, _exit_with_parent)
        return self._pool


def _exit_with_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it ends, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
