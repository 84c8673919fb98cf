"""One record, read from the bytes that it takes up.

Where a record ends is known from outside: its gzip member ends, or the next record begins. That is
trusted above its Content-Length, which writers have got wrong in both directions.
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

#: What may lie between records.
PADDING = b"\r\n\0"
#: The end of a block is held back until it is clear that it is not the trailer.
_HELD = 4096
_HTTP = re.compile(rb"\s{0,8}HTTP", re.I)
_INTERIM = range(100, 200)


class NotARecord(Damaged):
    """The bytes do not start with a record's header."""


class RecordDefect(Enum):
    #: The record is closed as it should be, but not where its Content-Length says.
    WRONG_LENGTH = auto()
    #: It ends before its Content-Length, and is not closed.
    CUT = auto()
    #: Its block is followed by bytes that are no record.
    JUNK = auto()
    #: Its block is followed by another record, which is left unread.
    CROWDED = auto()


class WarcRecord:
    """Read `block` or `message` once. Its flaws are known when that has been read through."""

    def __init__(self, chunks: Iterable[bytes], known: RecordHeader | None = None) -> None:
        self._chunks = iter(chunks)
        self.flaw: RecordDefect | None = None
        #: Whether it has less than it declares, by more than a miscounted trailer could explain.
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
        given = 0
        for chunk in self._chunks:
            # Small records arrive whole, and are settled without a copy of their pieces.
            if len(data) > 16 * _HELD:
                end = -1 if declared is None else declared - given
                if 0 <= end < len(data) - _HELD and (flaw := self._surplus(data[end:])):
                    yield data[:end]
                    self.flaw = flaw
                    deque(self._chunks if flaw is RecordDefect.JUNK else (), 0)
                    return
                yield data[:-_HELD]
                given += len(data) - _HELD
                data = data[-_HELD:]
            data += chunk
        if last := data[: self._end(data, given)]:
            yield last

    def _surplus(self, rest: bytes) -> RecordDefect | None:
        """What follows the declared block, unless that could be more of the block."""
        if starts_record(rest.lstrip(PADDING)):
            return RecordDefect.CROWDED
        is_closed = not self.header.is_arc and rest.startswith(self.header.trailer)
        return RecordDefect.JUNK if is_closed else None

    def _end(self, data: bytes, given: int) -> int:
        """Where the block ends in `data`, the last of the record, after `given` earlier bytes."""
        trailer = self.header.trailer
        declared = -1 if self.header.length is None else self.header.length - given
        closed_at = len(data) - len(trailer) if data.endswith(trailer) else None
        if declared == closed_at:
            return declared
        if 0 <= declared <= len(data):
            rest = data[declared:]
            if not rest.strip(PADDING):
                if closed_at is None or not self._fits(data[:closed_at], rest, given):
                    return declared
            elif (flaw := self._surplus(rest)) or closed_at is None:
                self.flaw = flaw or RecordDefect.JUNK
                return declared
        self.is_short = declared > len(data)
        self.flaw = RecordDefect.CUT if closed_at is None else RecordDefect.WRONG_LENGTH
        return len(data) if closed_at is None else closed_at

    def _fits(self, block: bytes, rest: bytes, given: int) -> bool:
        """Whether `block` is the true one, where the declared one has too few or many line ends."""
        if not given:
            if (verdict := digests.block_agrees(self.header, [block])) is not None:
                return verdict
            head, _ = _split(iter([block]))
            if head.content_length and not head.is_chunked:
                return len(head.raw) + head.content_length == len(block)
        # Some writers close a record with one line end, or three. None closes it with half of one.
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
