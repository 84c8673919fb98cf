"""Reading the audit log."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import PurePosixPath

from pydantic import ValidationError

from archiver.errors import Missing
from archiver.storage.audit import ENTRY_JSON, QUEUE, AuditEntry
from archiver.storage.storage import Storage
from archiver.store import layout


@dataclass(frozen=True, slots=True)
class AuditFilter:
    """Which entries are wanted. An empty field admits all."""

    who: str = ""
    #: Part of the action or the subject, in any case.
    text: str = ""

    def admits(self, entry: AuditEntry) -> bool:
        is_by = not self.who or self.who.casefold() == entry.who.casefold()
        return is_by and self.text.casefold() in f"{entry.action} {entry.subject}".casefold()


def entries(
    storage: Storage, first: str | None = None, last: str | None = None, before: str | None = None
) -> Iterator[AuditEntry]:
    """The entries between two timestamps and before an id, newest first, queued ones too."""
    # The queue is read first, so that an entry which moves meanwhile is found in the store.
    queued = {}
    for path in (storage.root / QUEUE).glob("*.json"):
        with suppress(FileNotFoundError):
            queued[path.stem] = path.read_bytes()
    listed = storage.stores.first(lambda store: [e.key for e in store.list(layout.AUDIT)])
    stored = {PurePosixPath(key).stem: key for key in listed if key.endswith(".json")}
    ids = sorted((i for i in stored.keys() | queued.keys() if i[:14].isdecimal()), reverse=True)
    for entry_id in takewhile(lambda each: each >= (first or ""), ids):
        if (last and entry_id[:14] > last) or (before and entry_id >= before):
            continue
        try:
            data = queued[entry_id] if entry_id in queued else storage.stores.get(stored[entry_id])
            yield ENTRY_JSON.validate_json(data)
        except (Missing, ValidationError):
            # One damaged file must neither hide the others nor pass unnoticed.
            yield AuditEntry(entry_id, "", "", "unreadable entry", entry_id, "damaged")
