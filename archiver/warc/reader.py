"""Finds the records of a WARC or ARC file, and continues past damage."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Generic, TypeVar

from archiver.warc.digests import block_agrees
from archiver.warc.header import (
    ARC_MIDDLE,
    MAX_HEADER,
    WARC_START,
    RecordHeader,
    parse_header,
    starts_record,
)
from archiver.warc.members import MAGIC, BrokenMember, GzipMember, inflate, peek
from archiver.warc.record import PADDING, NotARecord, RecordDefect, WarcRecord
from archiver.warc.streams import BLOCK

T = TypeVar("T")

_LOOKAHEAD = 8192
_ARC_LINE = re.compile(rb"(?m)^https?://\S{1,4000}" + ARC_MIDDLE.pattern)
_ARC_URL = re.compile(rb"(?:https?|ftp|filedesc)://|dns:")
_MEMBER_START = re.compile(re.escape(MAGIC) + rb"[\x00-\x1f]")


@dataclass(frozen=True, slots=True)
class ReadProblem:
    """Damage or a warning found while reading a file."""

    offset: int | None
    text: str
    #: False for a warning, where nothing is lost or in doubt.
    is_damage: bool = True


Report = Callable[[ReadProblem], object]


class NotSeekable(Exception):
    """The file is not gzipped record by record, so a record cannot be read at an offset."""


class RecordFormat(Enum):
    """How a record is stored: as a gzip member, or as plain WARC or ARC."""

    GZIP = auto()
    WARC = auto()
    ARC = auto()


@dataclass(slots=True)
class ReadResult(Generic[T]):
    """A record that was read to its end, and the value that the caller computed from it."""

    offset: int
    length: int
    format: RecordFormat
    record: WarcRecord
    value: T


class RecordReader:
    """Reads the records of a local file, detecting the format of each.

    A gzip member that holds several records raises `NotSeekable` if `may_be_packed` is set, and is
    otherwise reported as damage.
    """

    def __init__(self, descriptor: int, may_be_packed: bool) -> None:
        self._descriptor, self._may_be_packed = descriptor, may_be_packed
        self.size = os.fstat(descriptor).st_size

    @classmethod
    @contextmanager
    def open(cls, path: Path, *, may_be_packed: bool = False) -> Iterator["RecordReader"]:
        with path.open("rb", buffering=0) as file:
            yield cls(file.fileno(), may_be_packed)

    def read(self, offset: int, length: int) -> bytes:
        return os.pread(self._descriptor, length, offset)

    def pieces(self, offset: int, length: int) -> Iterator[bytes]:
        end = offset + length
        return (self.read(at, min(BLOCK, end - at)) for at in range(offset, end, BLOCK))

    def again(self, found: ReadResult[T]) -> WarcRecord:
        pieces = self.pieces(found.offset, found.length)
        return WarcRecord(inflate(pieces) if found.format is RecordFormat.GZIP else pieces)

    def records(
        self,
        consume: Callable[[WarcRecord], T],
        report: Report,
        read_ahead: Callable[[int], int] | None = None,
    ) -> Iterator[ReadResult[T]]:
        """Every record, with the result of calling `consume` on it.

        After each valid gzipped WARC record, `read_ahead` is given the next offset. It may read
        valid records from there itself, and returns the offset at which to continue.
        """
        offset, current, after_defect = 0, None, False
        while start := self.read(offset, _LOOKAHEAD):
            found = None
            if start[0] in PADDING:
                offset = self.after_padding(offset)
            elif start.startswith(MAGIC):
                current = RecordFormat.GZIP
                found, offset = self._member(
                    GzipMember(self.read, offset, start), consume, report, after_defect
                )
                after_defect = found is None or found.record.defect is not None
            elif header := parse_header(start) or self._long_header(offset, start):
                current = RecordFormat.ARC if header.is_arc else RecordFormat.WARC
                length = self._plain_end(offset, header, current) - offset
                record = WarcRecord(self.pieces(offset, length), header)
                found = ReadResult(offset, length, current, record, _consume_all(record, consume))
                offset += length
            else:
                following = self.find(offset + 1, current)
                report(ReadProblem(offset, f"{following - offset:,} bytes are not a record"))
                offset = following
            if found:
                yield found
                is_valid_member = current is RecordFormat.GZIP and not after_defect
                if read_ahead and is_valid_member and not found.record.header.is_arc:
                    offset = read_ahead(offset)

    def find(self, offset: int, wanted: RecordFormat | None) -> int:
        """Where the next record of this format, or of any, starts; else the file's end."""
        for at, data, step in self._windows(offset):
            formats = [wanted] if wanted else RecordFormat
            firsts = (next(self._starts(data, at, step, f), None) for f in formats)
            if found := [first for first in firsts if first is not None]:
                return min(found)
        return self.size

    def next_member(self, offset: int) -> int:
        """Where the next gzip member starts, whatever it holds; else the file's end."""
        for at, data, step in self._windows(offset):
            for found in _MEMBER_START.finditer(data, 0, step + len(MAGIC)):
                if peek(data[found.start() : found.start() + _LOOKAHEAD]):
                    return at + found.start()
        return self.size

    def _windows(self, offset: int) -> Iterator[tuple[int, bytes, int]]:
        """Windows of growing size: the offset, the bytes with some lookahead, and the size."""
        step = _LOOKAHEAD
        while offset < self.size:
            yield offset, self.read(offset, step + _LOOKAHEAD), step
            offset += step
            step = min(step * 4, BLOCK)

    def _starts(self, data: bytes, offset: int, step: int, wanted: RecordFormat) -> Iterator[int]:
        pattern = {
            RecordFormat.GZIP: _MEMBER_START,
            RecordFormat.WARC: WARC_START,
            RecordFormat.ARC: ARC_MIDDLE,
        }
        tried = -1
        for found in pattern[wanted].finditer(data):
            at = _line_start(data, found.start()) if wanted is RecordFormat.ARC else found.start()
            if at >= step:
                return
            if at == tried:
                continue
            tried, start = at, data[at : at + _LOOKAHEAD]
            if starts_record(peek(start).lstrip(PADDING) if wanted is RecordFormat.GZIP else start):
                yield offset + at

    def after_padding(self, offset: int) -> int:
        step = 8
        while data := self.read(offset, step):
            if rest := data.lstrip(PADDING):
                return offset + len(data) - len(rest)
            offset += len(data)
            step = min(step * 4, BLOCK)
        return offset

    def _long_header(self, offset: int, start: bytes) -> RecordHeader | None:
        return None if WARC_START.search(start, 1) else parse_header(self.read(offset, MAX_HEADER))

    def _plain_end(self, offset: int, header: RecordHeader, current: RecordFormat) -> int:
        block = offset + len(header.raw)
        if header.length is not None and (declared := block + header.length) <= self.size:
            following = self.after_padding(declared)
            if following == self.size or self._record_follows(following, header):
                return min(following, declared + 8)
            if self.read(declared, len(header.trailer)) == header.trailer:
                # Either the next record is damaged, or this one has lost bytes and ends sooner.
                inner = self.find(block, current)
                if inner >= declared or block_agrees(header, self.pieces(block, header.length)):
                    return declared + len(header.trailer)
        return self.find(block, current)

    def _record_follows(self, offset: int, header: RecordHeader) -> bool:
        start = self.read(offset, _LOOKAHEAD)
        # An ARC header line that has lost its first letters still parses as one.
        if header.is_arc and not (_ARC_URL.match(start) or self.read(offset - 1, 1) == b"\n"):
            return False
        return starts_record(start) or starts_record(peek(start))

    def _member(
        self,
        member: GzipMember,
        consume: Callable[[WarcRecord], T],
        report: Report,
        after_defect: bool,
    ) -> tuple[ReadResult[T] | None, int]:
        """`after_defect` means that the previous member did not end as a record should."""
        offset = member.offset
        try:
            try:
                record = WarcRecord(member)
            except NotARecord:
                if sum(len(piece.strip(PADDING)) for piece in member):
                    self._check_packing(after_defect or _holds_more_records(member))
                    report(ReadProblem(offset, "a gzip member holds no record"))
                return None, member.end
            value = _consume_all(record, consume)
            if record.defect:
                self._check_packing(
                    record.defect is RecordDefect.EXTRA_RECORD or _holds_more_records(member)
                )
            if member.end == offset:
                deque(member, 0)
        except BrokenMember as error:
            name, following = (
                self._describe_broken(member),
                self.find(offset + 1, RecordFormat.GZIP),
            )
            report(
                ReadProblem(offset, f"{name} {error}; {following - offset:,} bytes are passed over")
            )
            return None, following
        return ReadResult(offset, member.end - offset, RecordFormat.GZIP, record, value), member.end

    def _describe_broken(self, member: GzipMember) -> str:
        def valid_part() -> Iterator[bytes]:
            with suppress(BrokenMember):
                yield from member

        try:
            record = WarcRecord(valid_part())
        except NotARecord:
            return "a gzip member"
        deque(record.block, 0)
        self._check_packing(record.defect is RecordDefect.EXTRA_RECORD)
        return f"the {describe(record.header)}"

    def _check_packing(self, is_packed: bool) -> None:
        if is_packed and self._may_be_packed:
            raise NotSeekable


def _line_start(data: bytes, at: int) -> int:
    """Where the ARC line around `at` starts, even if damage has taken the line end before it."""
    start = max(data.rfind(b"\n", max(at - _LOOKAHEAD, 0), at) + 1, at - _LOOKAHEAD)
    url = _ARC_URL.search(data, start, at)
    return url.start() if url else at


def _consume_all(record: WarcRecord, consume: Callable[[WarcRecord], T]) -> T:
    value = consume(record)
    deque(record.block, 0)
    return value


def _holds_more_records(member: Iterable[bytes]) -> bool:
    later = (piece[piece.find(b"\n") + 1 :] for piece in member)
    return any(WARC_START.search(piece) or _ARC_LINE.search(piece) for piece in later)


def describe(header: RecordHeader) -> str:
    """A record's type and URL, for messages."""
    kind = f"{header.type[:20]} record".strip()
    return f"{kind} of {header.url[:200]}" if header.url else kind
