"""Block indexes, with which a part of a large record is read and checked without the rest.

A large record that we write has its index in an extra field of its gzip header, as dictzip files
do. Other readers skip that field. For any other record, an index is made by reading it once.
"""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from tempfile import TemporaryFile
from typing import Any

from zlib_ng import zlib_ng

from archiver.errors import Damaged
from archiver.warc import members
from archiver.warc.streams import BLOCK

#: A smaller record is read from its start.
MIN_INDEXED_BYTES = 8 << 20
_MIN_BLOCK_BYTES = 2 << 20
#: The index must leave room for the record's start in the 8 kB that a reader of a damaged file
#: looks at.
_MAX_BLOCKS = 256
_RAW, _GZIP = -15, 31
#: With the flag for an extra field, no time, and an unknown system.
_GZIP_HEADER = members.MAGIC + b"\x04\0\0\0\0\0\xff"
#: The extra field's length; our subfield's id and length; the content's bytes in each block.
_FIELD = struct.Struct("<H2sHQ")
_FIELD_ID = b"Sk"
#: A block's stored length and CRC-32.
_ENTRY = struct.Struct("<II")


@dataclass(frozen=True, slots=True)
class RecordBlock:
    """A run of a record's stored bytes that can be checked and inflated by itself."""

    #: From the record's start.
    offset: int
    length: int
    crc: int
    #: Where its content starts in the uncompressed record.
    start: int
    #: The decompressor as it is at `offset`. None if the record is not compressed.
    inflater: Any

    def check(self, stored: bytes) -> bytes:
        if len(stored) != self.length or zlib_ng.crc32(stored) != self.crc:
            raise Damaged
        return stored

    def content(self, stored: bytes) -> Iterator[bytes]:
        return _inflated(self.inflater.copy(), stored) if self.inflater else iter([stored])


def indexed_member(pieces: Iterable[bytes], length: int, level: int) -> Iterator[bytes]:
    """A gzip member with an index, for content of about `length` bytes."""
    size, entries, crc, total = _block_size(length), b"", 0, 0
    compressor = zlib_ng.compressobj(level, wbits=_RAW)
    with TemporaryFile() as blocks:
        for content in _regrouped(pieces, size):
            crc, total = zlib_ng.crc32(content, crc), total + len(content)
            # After a full flush, nothing refers to earlier bytes.
            stored = compressor.compress(content) + compressor.flush(zlib_ng.Z_FULL_FLUSH)
            entries += _ENTRY.pack(len(stored), zlib_ng.crc32(stored))
            blocks.write(stored)
        field = _FIELD.pack(len(entries) + 16, _FIELD_ID, len(entries) + 12, size) + entries
        yield _GZIP_HEADER + field + struct.pack("<I", zlib_ng.crc32(field))
        blocks.seek(0)
        yield from iter(lambda: blocks.read(BLOCK), b"")
    yield compressor.flush() + struct.pack("<II", crc, total & 0xFFFFFFFF)


def stored_index(start: bytes, length: int) -> list[RecordBlock] | None:
    """The index in the first bytes of a record of this length, if it has a valid one."""
    at = len(_GZIP_HEADER)
    if not start.startswith(_GZIP_HEADER) or len(start) < at + _FIELD.size:
        return None
    extra, name, _, size = _FIELD.unpack_from(start, at)
    end = at + 2 + extra
    field, crc = start[at : end - 4], start[end - 4 : end]
    if name != _FIELD_ID or struct.pack("<I", zlib_ng.crc32(field)) != crc:
        return None
    if (len(field) - _FIELD.size) % _ENTRY.size:
        return None
    entries, inflater = list(_ENTRY.iter_unpack(field[_FIELD.size :])), zlib_ng.decompressobj(_RAW)
    offsets = list(accumulate((stored for stored, _ in entries), initial=end))
    if offsets[-1] > length:
        return None
    return [
        RecordBlock(offset, stored, checksum, number * size, inflater)
        for number, (offset, (stored, checksum)) in enumerate(zip(offsets, entries, strict=False))
    ]


def make_index(pieces: Iterable[bytes], length: int) -> list[RecordBlock]:
    """The index of a record with these stored bytes. Raises `Damaged` for a bad gzip member."""
    blocks: list[RecordBlock] = []
    inflater: Any = None
    offset = start = 0
    for stored in _regrouped(pieces, _block_size(length)):
        if not blocks and stored.startswith(members.MAGIC):
            inflater = zlib_ng.decompressobj(_GZIP)
        state = inflater and inflater.copy()
        blocks.append(RecordBlock(offset, len(stored), zlib_ng.crc32(stored), start, state))
        offset += len(stored)
        start += sum(map(len, _inflated(inflater, stored))) if inflater else len(stored)
    if offset != length or (inflater and not inflater.eof):
        raise Damaged
    return blocks


def _block_size(length: int) -> int:
    return max(_MIN_BLOCK_BYTES, length // _MAX_BLOCKS + 1)


def _regrouped(pieces: Iterable[bytes], size: int) -> Iterator[bytes]:
    buffer = bytearray()
    for piece in pieces:
        buffer += piece
        while len(buffer) >= size:
            yield bytes(memoryview(buffer)[:size])
            del buffer[:size]
    if buffer:
        yield bytes(buffer)


def _inflated(inflater: Any, stored: bytes) -> Iterator[bytes]:
    try:
        while not inflater.eof and (content := inflater.decompress(stored, BLOCK)):
            yield content
            stored = inflater.unconsumed_tail
    except zlib_ng.error:  # type: ignore[misc]
        raise Damaged from None
