"""Parses one WARC or ARC record.

A record ends where its gzip member ends or the next record starts. That overrides its
Content-Length, which some writers set too high or too low.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import chain

from archiver.errors import Damaged
from archiver.http.head import MAX_HEAD, NO_HEAD, ResponseHead, head_length, parse_head
from archiver.warc import digests
from archiver.warc.header import MAX_HEADER, RecordHeader, parse_header, starts_record

#: Bytes that are allowed between records.
PADDING = b"\r\n\0"
#: The end of a block is held back until it is clear that it is not the trailer.
_HELD_BACK = 4096
_HTTP = re.compile(rb"\s{0,8}HTTP", re.I)
_INTERIM = range(100, 200)


class NotARecord(Damaged):
    """The bytes do not start with a record's header."""


class RecordDefect(Enum):
    """How a record's end differs from its Content-Length."""

    #: The record has its trailer, but not where its Content-Length says.
    WRONG_LENGTH = auto()
    #: The record ends before its Content-Length, with no trailer.
    CUT = auto()
    #: The block is followed by bytes that are not a record.
    JUNK = auto()
    #: The block is followed by another record, which is not read.
    EXTRA_RECORD = auto()


class WarcRecord:
    """A WARC or ARC record, as a stream.

    Read either `block` or `message()`, once. A defect is known only after the last byte.
    """

    def __init__(self, chunks: Iterable[bytes], known: RecordHeader | None = None) -> None:
        self._chunks = iter(chunks)
        self.defect: RecordDefect | None = None
        #: Whether it is shorter than declared by more than a miscounted trailer explains.
        self.is_short = False
        data = b""
        for chunk in self._chunks:
            data = (data + chunk).lstrip(PADDING)
            if header := known or parse_header(data):
                self.header: RecordHeader = header
                self.block = self._block(data[len(header.raw) :])
                return
            if len(data) > MAX_HEADER:
                break
        raise NotARecord(data[:40])

    def message(self) -> tuple[ResponseHead, Iterator[bytes]]:
        """The HTTP head and the payload. Where there is no head, `NO_HEAD` and the whole block."""
        if self.header.type not in ("response", "revisit"):
            return NO_HEAD, self.block
        head, payload = _split(self.block)
        while head.status in _INTERIM:
            final, payload = _split(payload)
            if final is NO_HEAD:
                break
            head = final
        return head, payload

    def _block(self, data: bytes) -> Iterator[bytes]:
        declared = self.header.length
        yielded = 0
        for chunk in self._chunks:
            # A small record arrives in one chunk, and skips this branch and its copies.
            if len(data) > 16 * _HELD_BACK:
                end = -1 if declared is None else declared - yielded
                if 0 <= end < len(data) - _HELD_BACK and (
                    defect := self._trailing_defect(data[end:])
                ):
                    yield data[:end]
                    self.defect = defect
                    deque(self._chunks if defect is RecordDefect.JUNK else (), 0)
                    return
                yield data[:-_HELD_BACK]
                yielded += len(data) - _HELD_BACK
                data = data[-_HELD_BACK:]
            data += chunk
        if last := data[: self._end(data, yielded)]:
            yield last

    def _trailing_defect(self, rest: bytes) -> RecordDefect | None:
        """The defect that `rest` shows, after the declared block; None if it may be more block."""
        if starts_record(rest.lstrip(PADDING)):
            return RecordDefect.EXTRA_RECORD
        is_closed = not self.header.is_arc and rest.startswith(self.header.trailer)
        return RecordDefect.JUNK if is_closed else None

    def _end(self, data: bytes, yielded: int) -> int:
        """Where the block ends in `data`, the last of the record, after `yielded` earlier bytes."""
        trailer = self.header.trailer
        declared = -1 if self.header.length is None else self.header.length - yielded
        closed_at = len(data) - len(trailer) if data.endswith(trailer) else None
        if declared == closed_at:
            return declared
        if 0 <= declared <= len(data):
            rest = data[declared:]
            if not rest.strip(PADDING):
                if closed_at is None or not self._is_true_block(data[:closed_at], rest, yielded):
                    return declared
            elif (defect := self._trailing_defect(rest)) or closed_at is None:
                self.defect = defect or RecordDefect.JUNK
                return declared
        self.is_short = declared > len(data)
        self.defect = RecordDefect.CUT if closed_at is None else RecordDefect.WRONG_LENGTH
        return len(data) if closed_at is None else closed_at

    def _is_true_block(self, block: bytes, rest: bytes, yielded: int) -> bool:
        """Whether `block` is right, when it differs from the declared block only in line ends."""
        if not yielded:
            if (matches := digests.block_agrees(self.header, [block])) is not None:
                return matches
            head, _ = _split(iter([block]))
            if head.content_length and not head.is_chunked:
                return len(head.raw) + head.content_length == len(block)
        # Some writers end a record with one CRLF or three, but none with half a CRLF.
        return not self.header.is_arc and len(rest) % 2 == 1


def _split(block: Iterator[bytes]) -> tuple[ResponseHead, Iterator[bytes]]:
    data = b""
    for chunk in block:
        data += chunk
        if len(data) > MAX_HEAD or head_length(data):
            break
    if _HTTP.match(data) and (head := parse_head(data)).status is not None:
        return head, filter(None, chain([data[len(head.raw) :]], block))
    return NO_HEAD, filter(None, chain([data], block))
