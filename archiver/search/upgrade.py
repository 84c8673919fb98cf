"""Remaking an index that an earlier release wrote, since access rules would not hold in it.

Only `pipelines` writes the index, and this package cannot import it, so a command does the work.
"""

import fcntl
import logging
import subprocess
import time
from typing import IO
from weakref import WeakSet

from archiver.catalog import Catalog, upgrades
from archiver.catalog.upgrades import Upgrade
from archiver.errors import Unavailable
from archiver.settings.command import ArchiveCommand
from archiver.storage.index_lock import READER_SECONDS, indexing_lock
from archiver.storage.storage import Storage

log = logging.getLogger(__name__)

_LOCK_FILE = "search-upgrade.lock"
#: Only a migration asks for an upgrade, and that runs before a catalog is open.
_current: WeakSet[Catalog] = WeakSet()


def is_outdated(catalog: Catalog) -> bool:
    with catalog.read() as connection:
        return upgrades.is_pending(connection, Upgrade.SEARCH)


def upgrade_if_outdated(storage: Storage, command: ArchiveCommand) -> None:
    """The first search waits for the upgrade. Others raise `Unavailable` after `READER_SECONDS`."""
    if storage.catalog in _current or not is_outdated(storage.catalog):
        _current.add(storage.catalog)
        return
    deadline = time.monotonic() + READER_SECONDS
    # A process that is already indexing upgrades the index too, so wait for it and start no other.
    with indexing_lock(storage.root, storage.catalog, READER_SECONDS):
        pass
    try:
        with (storage.root / _LOCK_FILE).open("a") as lock:
            _acquire(lock, deadline)
            if not is_outdated(storage.catalog):
                return
            log.warning("Upgrading the search index. This is done once.")
            # The child inherits the lock, so it stays held if this process is killed.
            process = subprocess.run(
                command("index", "--upgrade-search"),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                pass_fds=[lock.fileno()],
            )
    except OSError as error:
        raise _failure(str(error)) from error
    if is_outdated(storage.catalog):
        last_lines = process.stderr.decode(errors="replace").strip().splitlines()[-3:]
        raise _failure("\n".join(last_lines) or f"it ended with status {process.returncode}.")


def _acquire(lock: IO[str], deadline: float) -> None:
    while True:
        try:
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise Unavailable("The search index is being upgraded. Try again later.") from None
            time.sleep(0.2)


def _failure(cause: str) -> Unavailable:
    return Unavailable(
        f"The search index is from an earlier release, and its upgrade failed: {cause}\n"
        "Nothing is lost. To try again, run: archiver index"
    )
