"""The lock that lets one process at a time write the tables and the search index."""

import fcntl
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from archiver.catalog import Catalog, indexing
from archiver.errors import Unavailable

log = logging.getLogger(__name__)

#: How long a reader waits for another process to finish an upgrade.
READER_SECONDS = 20


class IndexingBusy(Unavailable):
    """Another process holds the lock, and the caller would not wait."""


@contextmanager
def indexing_lock(root: Path, catalog: Catalog, timeout: float | None = None) -> Iterator[None]:
    """Waits for the process that holds it, on this machine or, with PostgreSQL, on any."""
    with ExitStack() as stack:
        try:
            file = stack.enter_context((root / "indexing.lock").open("a"))
        except OSError as error:
            raise Unavailable(
                f"Cannot update the tables and search: {error}.\n"
                "As a user who may write to the archive's folder, run: archiver index"
            ) from error
        _wait_for(lambda: _try_lock(file), timeout)
        if not catalog.is_sqlite:
            connection = stack.enter_context(catalog.read())
            _wait_for(lambda: indexing.try_lock(connection), timeout)
            stack.callback(indexing.unlock, connection)
        yield


def _try_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _wait_for(try_lock: Callable[[], bool], timeout: float | None) -> None:
    if try_lock():
        return
    if timeout == 0:
        raise IndexingBusy("Another process is indexing this archive.")
    log.warning("Another process is indexing this archive. Waiting for it to end.")
    started = time.monotonic()
    while not try_lock():
        if timeout is not None and time.monotonic() - started > timeout:
            raise Unavailable("The tables and search are being upgraded. Try again later.")
        time.sleep(0.2)
