"""The lock that keeps `erase` and `compact` apart from each other, imports and rebuilds."""

import fcntl
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from archiver.catalog import Catalog, locks

log = logging.getLogger(__name__)


@contextmanager
def rewrite_lock(root: Path, catalog: Catalog, *, shared: bool = False) -> Iterator[None]:
    """Those that only add files share it. It works on this machine or, with PostgreSQL, on all."""
    others = "An erasure or a compaction" if shared else "An import, rebuild, erasure or compaction"
    if catalog.is_sqlite:
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        with (root / "rewriting.lock").open("a+") as file:
            try:
                fcntl.flock(file, mode | fcntl.LOCK_NB)
            except BlockingIOError:
                log.warning("%s is running. Waiting for it.", others)
                fcntl.flock(file, mode)
            yield
        return
    with catalog.read() as connection:
        try:
            if not locks.try_lock(connection, locks.REWRITING, shared=shared):
                log.warning("%s is running. Waiting for it.", others)
                locks.lock(connection, locks.REWRITING, shared=shared)
            yield
        finally:
            # The lock ends with the connection.
            connection.invalidate()
