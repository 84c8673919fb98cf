"""Reads a capture's response or record from the first valid copy in the stores."""

import dataclasses
import hashlib
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from itertools import chain
from typing import BinaryIO

from archiver.errors import Damaged, NotArchived
from archiver.http.body import base32, decode
from archiver.http.head import NO_HEAD, ResponseHead, parse_head
from archiver.model.capture import Capture, RecordLocation
from archiver.storage.storage import Storage
from archiver.store.base import Store
from archiver.warc import members
from archiver.warc.header import RecordHeader
from archiver.warc.record import WarcRecord
from archiver.warc.streams import BLOCK

#: A payload up to this size is checked in memory before any of it is given out. A larger one is
#: read twice if a replica could take its place, and otherwise raises `Damaged` at its end.
CHECKED_AHEAD = 32 << 20
FRAMING_HEADERS = ("content-encoding", "content-length", "transfer-encoding")
_UNPRINTABLE = re.compile(r"[^ -~]")


@dataclasses.dataclass(frozen=True, slots=True)
class StoredRecord:
    """An open record in a store."""

    header: RecordHeader
    #: `NO_HEAD` where the block has none.
    head: ResponseHead
    payload: Iterator[bytes]
    #: Whether all of it is already known to be valid.
    is_checked: bool

    def check(self) -> None:
        """Raises `Damaged` unless the record is valid. It may use up the rest of `payload`."""
        if not self.is_checked:
            deque(self.payload, 0)


@dataclasses.dataclass(frozen=True, slots=True)
class ArchivedResponse:
    """A capture's HTTP response. Read either `payload()` or `body()`, once."""

    #: Its framing headers match the payload, even if that is in another record.
    head: ResponseHead
    #: The capture's own record.
    header: RecordHeader
    #: The record that holds the payload, and the body's decoded size.
    _record: StoredRecord
    _size: int

    @property
    def fields(self) -> dict[str, str]:
        """The record's WARC fields, by their names in lower case."""
        return self.header.fields

    def payload(self) -> Iterator[bytes]:
        """The bytes after the head, as they were received."""
        return self._record.payload

    def body(self) -> Iterator[bytes]:
        """Without chunking and content codings. A damaged body never reaches its full size."""
        pieces, left = decode(self.head, self._record.payload), self._size
        for piece in pieces:
            if (left := left - len(piece)) > 0:
                yield piece
            else:
                # The checksum is at the record's end. A client that had every byte of the
                # Content-Length would not notice an error after it.
                yield from [piece, *pieces]

    def check(self) -> None:
        """For a reader that stops early: raises `Damaged` unless what it has read is valid."""
        self._record.check()


#: Opens the record at a place, given its payload's SHA-1 where that is known.
OpenRecord = Callable[[RecordLocation, str | None], AbstractContextManager[StoredRecord]]


def open_response(storage: Storage, capture: Capture) -> AbstractContextManager[ArchivedResponse]:
    return response_from(lambda place, digest: open_record(storage, place, digest), capture)


def read_response(
    open_place: Callable[[RecordLocation], BinaryIO], capture: Capture
) -> AbstractContextManager[ArchivedResponse]:
    """Like `open_response`, but reads the streams that `open_place` returns, and closes them."""

    @contextmanager
    def opened(place: RecordLocation, digest: str | None) -> Iterator[StoredRecord]:
        with open_place(place) as stream:
            yield read_record(stream, place, digest)

    return response_from(opened, capture)


@contextmanager
def open_record(
    storage: Storage, place: RecordLocation, digest: str | None = None
) -> Iterator[StoredRecord]:
    """One record as it was written, from the first store with a valid copy."""
    stores, key = storage.copies(place.file)
    with ExitStack() as streams:

        def start(store: Store) -> StoredRecord:
            stream = streams.enter_context(store.open(key, place.offset, place.length))
            return read_record(stream, place, digest)

        def read(store: Store) -> StoredRecord:
            record = start(store)
            if record.is_checked or not stores.replicas:
                return record
            record.check()
            return dataclasses.replace(start(store), is_checked=True)

        yield stores.first(read)


@contextmanager
def response_from(opened: OpenRecord, capture: Capture) -> Iterator[ArchivedResponse]:
    if capture.is_waiting:
        raise NotArchived(
            f"The content of {capture.url} is not archived: its record of {capture.timestamp} is a "
            "revisit, and no file holds the original. Import the file that does."
        )
    with opened(capture.original or capture.place, capture.digest) as full:
        head, header = _head_of(full), full.header
        if capture.original:
            with opened(capture.place, None) as revisit:
                header = revisit.header
                if revisit.head.status not in (None, 304):
                    head = _with_original_framing(revisit.head, head)
        yield ArchivedResponse(head, header, full, capture.size or 0)


def _head_of(record: StoredRecord) -> ResponseHead:
    if record.head is not NO_HEAD:
        return record.head
    kind = _UNPRINTABLE.sub("", record.header.fields.get("content-type", ""))
    kind = kind or "application/octet-stream"
    return parse_head(f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\n\r\n".encode())


def _with_original_framing(head: ResponseHead, original: ResponseHead) -> ResponseHead:
    """A revisit's own head, with the length and coding headers of its original."""
    if all(head.get_all(name) == original.get_all(name) for name in FRAMING_HEADERS):
        return head
    headers = [pair for pair in head.headers if pair[0].lower() not in FRAMING_HEADERS]
    headers += [pair for pair in original.headers if pair[0].lower() in FRAMING_HEADERS]
    lines = [f"{head.version} {head.status} {head.reason}", *map(": ".join, headers), "", ""]
    return parse_head("\r\n".join(lines).encode("latin-1"))


def read_record(stream: BinaryIO, place: RecordLocation, digest: str | None = None) -> StoredRecord:
    """The record that `stream` starts with. `digest` is its payload's, where that is known."""
    header, head, payload = _parse(_pieces(stream, place), place, digest)
    ahead, size = [], 0
    for piece in payload:
        ahead.append(piece)
        if (size := size + len(piece)) > CHECKED_AHEAD:
            break
    return StoredRecord(header, head, chain(ahead, payload), size <= CHECKED_AHEAD)


def record_bytes(storage: Storage, capture: Capture) -> Iterator[bytes]:
    """A capture's own record, byte for byte as stored, from the first store with a valid copy.

    A damaged record raises `Damaged`, at the latest before its last piece.
    """
    place, digest = capture.place, None if capture.revisit else capture.digest
    stores, key = storage.copies(place.file)

    def pieces(store: Store) -> Iterator[bytes]:
        with store.open(key, place.offset, place.length) as stream:
            yield from checked_bytes(stream, place, digest)

    def read(store: Store) -> Iterator[bytes]:
        if place.length <= CHECKED_AHEAD:
            return iter(list(pieces(store)))
        if stores.replicas:
            deque(pieces(store), 0)
        return pieces(store)

    return stores.first(read)


def checked_bytes(stream: BinaryIO, place: RecordLocation, digest: str | None) -> Iterator[bytes]:
    unsent: deque[bytes] = deque()

    def stored() -> Iterator[bytes]:
        size = 0
        for piece in _pieces(stream, place):
            size += len(piece)
            unsent.append(piece)
            yield piece
        if size != place.length:
            raise Damaged

    pieces = stored()
    with locating_damage(place):
        _, _, payload = _parse(pieces, place, digest)
        for _ in chain(payload, pieces):
            # Hold back the last piece: a client that has every byte would not notice an error.
            while len(unsent) > 1:
                yield unsent.popleft()
    yield from unsent


def _pieces(stream: BinaryIO, place: RecordLocation) -> Iterator[bytes]:
    return iter(lambda: stream.read(min(place.length, BLOCK)), b"")


def _parse(
    pieces: Iterator[bytes], place: RecordLocation, digest: str | None
) -> tuple[RecordHeader, ResponseHead, Iterator[bytes]]:
    """A record's header, HTTP head and payload. A damaged payload raises `Damaged` at its end."""
    first = next(pieces, b"")
    pieces = chain([first], pieces)
    is_gzip = first.startswith(members.MAGIC)
    with locating_damage(place):
        record = WarcRecord(members.inflate(pieces) if is_gzip else pieces)
        head, payload = record.message()
    # A gzip member has a checksum of its own.
    return record.header, head, _checked(payload, place, None if is_gzip else digest)


def _checked(
    payload: Iterator[bytes], place: RecordLocation, digest: str | None
) -> Iterator[bytes]:
    with locating_damage(place):
        if digest is None:
            yield from payload
            return
        sha1 = hashlib.sha1(usedforsecurity=False)
        for piece in payload:
            sha1.update(piece)
            yield piece
        if base32(sha1.digest()) != digest:
            raise Damaged


@contextmanager
def locating_damage(place: RecordLocation) -> Iterator[None]:
    try:
        yield
    except Damaged:
        raise Damaged(
            f"The record at offset {place.offset} of {place.file} is damaged. "
            "To repair the file from a replica, run: archiver verify --repair"
        ) from None
