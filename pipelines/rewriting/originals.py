"""Choosing the record that a rewritten revisit refers to."""

import sqlalchemy as sa
from cachetools import LRUCache

from archiver.catalog import duplicates, files
from archiver.catalog.captures import Original
from archiver.errors import Damaged, Missing
from archiver.http.head import ResponseHead
from archiver.model.capture import Capture
from archiver.storage.responses import FRAMING_HEADERS, read_record
from archiver.storage.storage import Storage

_Payload = tuple[str | None, str]
#: A record, and the headers that say how its payload is encoded.
_Copy = tuple[Capture, list[list[str]]]


class SharedPayloads:
    """Finds the earliest full record of a payload that every store has intact."""

    def __init__(self, storage: Storage, *conditions: sa.ColumnElement[bool]) -> None:
        """Only the rows of `captures` that meet the conditions are used."""
        self._storage, self._conditions = storage, conditions
        self._known: LRUCache[_Payload, _Copy | None] = LRUCache(20_000)
        self._offered: dict[_Payload, _Copy] = {}
        self._is_stored: dict[str, bool] = {}

    def original_for(self, capture: Capture, head: ResponseHead) -> Original | None:
        """A record under which the capture replays as it does now. None if it is that itself."""
        if not (known := self._find(capture)) or capture.status is None or head.is_ambiguous:
            return None
        copy, framing = known
        if copy.place == capture.place or framing != _framing(head):
            return None
        return Original(copy.url, copy.timestamp, copy.digest, copy.place, copy.declared_digest)

    def is_first(self, capture: Capture) -> bool:
        """Whether no other record could stand in for this one."""
        known = self._find(capture)
        return not known or known[0].place == capture.place

    def offer(self, capture: Capture, head: ResponseHead) -> None:
        """Add a record that is being written in full, for the rest of its file."""
        if capture.framing and capture.status:
            self._offered.setdefault((capture.sha256, capture.digest), (capture, _framing(head)))

    def start_file(self) -> None:
        """Call it before each file, with the rewrite lock: others may have been replaced."""
        self._offered.clear()
        self._is_stored.clear()

    def _find(self, capture: Capture) -> _Copy | None:
        payload = capture.sha256, capture.digest
        if offered := self._offered.get(payload):
            return offered
        known = self._known.get(payload)
        if not (known and self._is_still_stored(known[0].file)):
            known = self._known[payload] = self._earliest(capture)
        return known

    def _is_still_stored(self, key: str) -> bool:
        if key not in self._is_stored:
            with self._storage.catalog.read() as connection:
                self._is_stored[key] = bool(files.find(connection, key=key))
        return self._is_stored[key]

    def _earliest(self, capture: Capture) -> _Copy | None:
        with self._storage.catalog.read() as connection:
            copies = duplicates.full_copies(connection, capture, *self._conditions)
        for copy in copies:
            try:
                for store in self._storage.stores.all:
                    with store.open(copy.file, copy.offset, copy.length) as stream:
                        record = read_record(stream, copy.place, copy.digest)
                        record.check()
            except (Damaged, Missing):
                continue
            # Other tools do not take a `resource` record for an original.
            if copy.status is not None:
                return copy, _framing(record.head)
        return None


def _framing(head: ResponseHead) -> list[list[str]]:
    return [list(head.get_all(name)) for name in FRAMING_HEADERS]
