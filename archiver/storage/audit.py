"""The audit log: who did what, one file for each entry.

An entry is first written to a queue in the archive's folder, so that it is kept when the store is
down or its command is killed. It moves to the store with the next entry that can be stored.
"""

import fcntl
import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from pydantic import TypeAdapter

from archiver.errors import ArchiverError
from archiver.model.staff import Author
from archiver.model.userinfo import mask_passwords
from archiver.storage.storage import Storage
from archiver.store import layout

QUEUE = "audit-queue"
_MAX_SUBJECT = 4000

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class AuditEntry:
    """One thing that someone did."""

    #: The time in UTC to the microsecond, and a random part. Entries sort by it.
    id: str
    who: str
    via: str
    action: str
    subject: str = ""
    #: `done`, `failed`, `refused`, `stopped`, or `unfinished` while it runs or if it was killed.
    outcome: str = "done"
    #: The client's, for what was done in the console.
    address: str = ""

    @property
    def timestamp(self) -> str:
        return self.id[:14]


ENTRY_JSON = TypeAdapter(AuditEntry)


def audit(
    storage: Storage,
    action: str,
    subject: str = "",
    *,
    author: Author | None = None,
    outcome: str = "done",
    address: str = "",
) -> None:
    """Record an action. The author is by default whoever runs this command."""
    entry = _new_entry(author or Author.of_process(), action, subject, outcome, address)
    _enqueue(storage.root, entry).close()
    store_queued(storage)


@contextmanager
def audit_command(root: Path, action: str, subject: str) -> Iterator["RunningEntry"]:
    """Keep an entry in the queue, as unfinished, while a command runs."""
    entry = _new_entry(Author.of_process(), action, subject, "unfinished", "")
    with _enqueue(root, entry):
        yield RunningEntry(root, entry)


@dataclass(frozen=True, slots=True)
class RunningEntry:
    """The entry of a command that has not ended."""

    root: Path
    entry: AuditEntry

    def finish(self, outcome: str) -> None:
        _enqueue(self.root, replace(self.entry, outcome=outcome)).close()


def store_queued(storage: Storage) -> None:
    """Move the queued entries to the store, except those of running commands."""
    try:
        stores = storage.writable_stores()
        for path in sorted((storage.root / QUEUE).glob("*.json")):
            with suppress(BlockingIOError, FileNotFoundError), path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # Read by name: the command may have replaced the file since it was opened.
                stores.put(layout.audit_key(path.stem), path.read_bytes())
                path.unlink()
    except (ArchiverError, OSError) as error:
        log.warning("The audit log waits in %s/ until the store takes it. %s", QUEUE, error)


def _new_entry(author: Author, action: str, subject: str, outcome: str, address: str) -> AuditEntry:
    entry_id = f"{datetime.now(UTC):%Y%m%d%H%M%S%f}-{secrets.token_hex(4)}"
    subject = mask_passwords(subject) if "://" in subject else subject
    if len(subject) > _MAX_SUBJECT:
        subject = subject[:_MAX_SUBJECT] + "…"
    name, subject = (text.encode(errors="replace").decode() for text in (author.name, subject))
    return AuditEntry(entry_id, name, author.via, action, subject, outcome, address)


def _enqueue(root: Path, entry: AuditEntry) -> BinaryIO:
    """Write an entry to the queue. It stays there while the returned file is open."""
    path = root / QUEUE / f"{entry.id}.json"
    path.parent.mkdir(exist_ok=True)
    temporary = path.with_suffix(".new")
    temporary.write_bytes(ENTRY_JSON.dump_json(entry) + b"\n")
    file = temporary.open("rb")
    fcntl.flock(file, fcntl.LOCK_EX)
    temporary.replace(path)
    return file
