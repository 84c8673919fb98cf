"""Running tasks on Dask."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from archiver.errors import ArchiverError, Unavailable
from pipelines.executor.errors import WorkerDied

log = logging.getLogger(__name__)

Task = TypeVar("Task")
Result = TypeVar("Result")

_CONNECT_SECONDS = 10
_MAX_TASKS = 1000


class DaskWorkers:
    """The workers of a Dask scheduler, connected to when they are first used."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._client: Any = None

    def run(
        self, work: Callable[[Task], Result], tasks: Iterator[Task]
    ) -> Iterator[tuple[Task, Result]]:
        self._client = client = self._client or _connect(self._address)
        from distributed import KilledWorker, as_completed

        running: dict[str, Task] = {}
        with _translate_errors(self._address):
            finished = as_completed(loop=client.loop)
            while True:
                for task in islice(tasks, _MAX_TASKS - len(running)):
                    # Dask would take a tuple or a dataclass apart, and search it for futures.
                    future = client.submit(_Call(work, task), pure=False)
                    running[future.key] = task
                    finished.add(future)
                if not running:
                    return
                future = next(finished)
                task = running.pop(future.key)
                try:
                    result = future.result()
                except KilledWorker:
                    raise WorkerDied.on(task) from None
                # Otherwise the scheduler reruns the task if the worker with its result is lost.
                future.release()
                yield task, result

    def close(self) -> None:
        """Disconnect, which cancels the tasks that have not started."""
        client, self._client = self._client, None
        if client:
            with _translate_errors(self._address):
                client.close()

    kill = close


class _Call:
    def __init__(self, work: Callable[[Task], object], task: Task) -> None:
        self._work, self._task = work, task

    def __call__(self) -> object:
        return self._work(self._task)

    def __repr__(self) -> str:
        return "archiver"


def _connect(address: str) -> Any:
    try:
        from distributed.client import Client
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
    with _translate_errors(address):
        if not client.nthreads():
            log.warning("The Dask scheduler at %s has no workers. Waiting for one.", address)
    return client


@contextmanager
def _translate_errors(address: str) -> Iterator[None]:
    from distributed.client import ClosedClientError, FutureCancelledError
    from distributed.comm.core import CommClosedError

    try:
        yield
    except (ClosedClientError, CommClosedError, FutureCancelledError):
        raise Unavailable(
            f"The Dask scheduler at {address} was lost. "
            "What was finished is kept: start it, and run the command again."
        ) from None
