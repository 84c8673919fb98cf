"""Reads a range of a large body, without reading its record from the start."""

import threading
from bisect import bisect_right
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from cachetools import LRUCache, cached

from archiver.http.head import MAX_HEAD, ResponseHead
from archiver.model.capture import Capture, RecordLocation
from archiver.storage import responses
from archiver.storage.storage import Storage
from archiver.store.base import Store
from archiver.warc import members, seeking
from archiver.warc.record import WarcRecord
from archiver.warc.seeking import RecordBlock
from archiver.warc.streams import BLOCK

#: A block of a compressed record holds a decompressor, of about 40 kB.
_MAX_CACHED_BLOCKS = 2000
_CODING_HEADERS = ("content-encoding", "transfer-encoding")


@dataclass(frozen=True, slots=True)
class SeekableResponse:
    """A capture's response whose body is stored as it is, with no chunking or content coding."""

    head: ResponseHead
    #: Whether a range can be read with no pass over the whole record.
    is_indexed: bool
    _storage: Storage
    _capture: Capture
    #: Where the body starts in the uncompressed record.
    _body_start: int
    _blocks: list[RecordBlock] | None

    def read(self, start: int, stop: int) -> Generator[bytes, None, None]:
        """A range of the body. Each block is checked before any of it is given out."""
        place = self._capture.original or self._capture.place
        blocks = self._blocks or _made_index(self._storage, place, self._capture.digest)
        start, stop = start + self._body_start, stop + self._body_start
        stores, key = self._storage.copies(place.file)

        def stored(block: RecordBlock, store: Store) -> bytes:
            with store.open(key, place.offset + block.offset, block.length) as stream:
                return block.check(stream.read())

        with responses.locating_damage(place):
            for block in blocks[bisect_right(blocks, start, key=lambda each: each.start) - 1 :]:
                position = block.start
                for piece in block.content(stores.first(partial(stored, block))):
                    if position + len(piece) > start:
                        yield piece[max(start - position, 0) : stop - position]
                    if (position := position + len(piece)) >= stop:
                        return


def open_seekable(storage: Storage, capture: Capture) -> SeekableResponse | None:
    """None if the body can only be read from its start."""
    if capture.is_waiting:
        return None
    place = capture.original or capture.place
    stores, key = storage.copies(place.file)

    def start_of(store: Store) -> tuple[bytes, responses.StoredRecord]:
        with store.open(key, place.offset, min(place.length, MAX_HEAD)) as stream:
            start = stream.read()
        with responses.locating_damage(place):
            content = next(members.inflate(iter([start]))) if start[:3] == members.MAGIC else start
            record = WarcRecord([content])
            return start, responses.StoredRecord(record.header, *record.message(), is_checked=False)

    start, record = stores.first(start_of)
    header, head = record.header, record.head
    is_coded = any(set(head.tokens(name)) - {"identity"} for name in _CODING_HEADERS)
    if is_coded or header.length != len(head.raw) + (capture.size or 0):
        return None

    @contextmanager
    def opened(at: RecordLocation, digest: str | None) -> Iterator[responses.StoredRecord]:
        if at == place:
            yield record
        else:
            with responses.open_record(storage, at, digest) as revisit:
                yield revisit

    blocks = seeking.stored_index(start, place.length)
    is_indexed = bool(blocks) or (place, capture.digest) in _indexes
    with responses.response_from(opened, capture) as response:
        body_start = len(header.raw) + len(head.raw)
        return SeekableResponse(response.head, is_indexed, storage, capture, body_start, blocks)


_indexes: LRUCache[tuple[RecordLocation, str], list[RecordBlock]] = LRUCache(
    _MAX_CACHED_BLOCKS, getsizeof=len
)


# With a condition, a second request for the record waits for the first one's pass.
@cached(_indexes, key=lambda _, place, digest: (place, digest), condition=threading.Condition())
def _made_index(storage: Storage, place: RecordLocation, digest: str) -> list[RecordBlock]:
    stores, key = storage.copies(place.file)

    def make(store: Store) -> list[RecordBlock]:
        with store.open(key, place.offset, len(members.MAGIC)) as stream:
            is_gzip = stream.read() == members.MAGIC
        with (
            responses.locating_damage(place),
            store.open(key, place.offset, place.length) as stream,
        ):
            # A gzip member has a checksum of its own.
            pieces = (
                iter(lambda: stream.read(BLOCK), b"")
                if is_gzip
                else responses.checked_bytes(stream, place, digest)
            )
            return seeking.make_index(pieces, place.length)

    return stores.first(make)
