"""Changes to some records of a WARC or ARC file. All other bytes are copied as they are."""

import dataclasses
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import accumulate, chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

from zlib_ng import zlib_ng

from archiver.catalog.captures import Original
from archiver.http.body import PayloadDigester
from archiver.http.head import NO_HEAD
from archiver.model.capture import Capture, RecordLocation
from archiver.storage.responses import ArchivedResponse
from archiver.warc import seeking, writer
from archiver.warc.header import RecordHeader
from archiver.warc.streams import BLOCK, window

#: Our own field: the WARC-Type that a rewritten record had before.
FORMER_TYPE = "Archiver-Former-Type"
_LEVEL = 6
_FIELD = re.compile(rb"[^\n]*\n(?:[ \t][^\n]*\n)*")
#: The fields that describe the old block, or where its payload was.
_OUTDATED = re.compile(
    rb"(content-(length|type)|warc-(type|(block|payload)-digest|profile|refers-to[\w-]*|truncated)"
    rb"|archiver-former-type)[ \t]*:|\s*$",
    re.I,
)


@dataclass(frozen=True, slots=True)
class _Edit:
    """A record's length in the old file, and the range of its new form among the new records."""

    length: int
    new_start: int = 0
    new_length: int = 0


class FileEdits:
    """The records to drop from a file, and those to write in another form."""

    def __init__(self, source: Path, records: BinaryIO, *, is_gzip: bool) -> None:
        """`records` is an empty temporary file."""
        self.source, self._records, self._is_gzip = source, records, is_gzip
        self._edits: dict[int, _Edit] = {}
        self._shifts: tuple[list[int], list[int]] | None = None
        #: By offset, the captures whose records change, as they will be but for their places.
        self.rewritten: dict[int, Capture] = {}

    @property
    def count(self) -> int:
        return len(self._edits)

    @property
    def growth(self) -> int:
        """In bytes. Negative if the file gets smaller."""
        return sum(edit.new_length - edit.length for edit in self._edits.values())

    def open_place(self, place: RecordLocation) -> BinaryIO:
        """A record of the old file."""
        file = self.source.open("rb", buffering=0)
        file.seek(place.offset)
        return window(file, place.length, nullcontext)

    def drop(self, offset: int, length: int) -> None:
        self._add(offset, _Edit(length))

    def make_full(self, capture: Capture, response: ArchivedResponse) -> Capture:
        """Write a revisit as a record that holds its payload."""
        is_resource = capture.status is None
        head = b"" if is_resource else _terminated(response.head.raw)
        digester = PayloadDigester(NO_HEAD if is_resource else response.head)
        with TemporaryFile(dir=Path(self._records.name).parent) as payload:
            for piece in response.payload():
                digester.feed(piece)
                payload.write(piece)
            digests = digester.finish(truncated=bool(capture.truncated))
            fields = {
                "WARC-Type": "resource" if is_resource else "response",
                "WARC-Payload-Digest": f"sha1:{digests.digest}",
                "WARC-Truncated": capture.truncated,
                "Content-Type": response.head.get("content-type")
                if is_resource
                else writer.RESPONSE,
                "WARC-Block-Digest": writer.block_digest(chain([head], _pieces(payload))),
            }
            block, length = chain([head], _pieces(payload)), len(head) + digester.length
            self._add(capture.offset, self._write(capture, response.header, fields, block, length))
        self.rewritten[capture.offset] = full = dataclasses.replace(
            capture,
            revisit=False,
            framing=digests.framing if capture.method == "GET" else None,
            declared_digest=None,
            original=None,
            original_url=None,
            original_timestamp=None,
        )
        return full

    def make_revisit(
        self, capture: Capture, response: ArchivedResponse, original: Original
    ) -> None:
        """Write a record as a revisit of `original`. A full record that is as short is kept."""
        head, header = _terminated(response.head.raw), response.header
        version = "1.0" if header.raw.startswith(b"WARC/1.0") else "1.1"
        fields = {
            "WARC-Type": "revisit",
            "WARC-Profile": writer.IDENTICAL_PAYLOAD.replace("1.1", version),
            "WARC-Refers-To-Target-URI": original.url,
            "WARC-Refers-To-Date": writer.warc_date(original.timestamp),
            "WARC-Payload-Digest": original.payload_digest,
            "WARC-Truncated": "length",
            "Content-Type": writer.RESPONSE,
            "WARC-Block-Digest": writer.block_digest([head]),
        }
        edit = self._write(capture, header, fields, [head], len(head))
        if capture.revisit or edit.new_length < edit.length:
            self._add(capture.offset, edit)
            self.rewritten[capture.offset] = dataclasses.replace(
                capture,
                revisit=True,
                framing=None,
                original=original.place,
                original_url=original.url,
                original_timestamp=original.timestamp,
            )

    def is_changed(self, offset: int) -> bool:
        return offset in self._edits

    def relocate(self, offset: int, length: int) -> tuple[int, int] | None:
        """Where a record will be in the new file; None if it is dropped."""
        if self._shifts is None:
            edits = sorted(self._edits.items())
            growths = (edit.new_length - edit.length for _, edit in edits)
            self._shifts = [at for at, _ in edits], list(accumulate(growths, initial=0))
        offsets, shifts = self._shifts
        if edit := self._edits.get(offset):
            length = edit.new_length
        return (offset + shifts[bisect_left(offsets, offset)], length) if length else None

    def write_to(self, target: Path) -> None:
        with self.source.open("rb") as old, target.open("wb") as new:
            position = 0
            for offset, edit in sorted(self._edits.items()):
                assert offset >= position, "Records must not overlap."
                new.writelines(_pieces(old, position, offset - position))
                new.writelines(_pieces(self._records, edit.new_start, edit.new_length))
                position = offset + edit.length
            new.writelines(_pieces(old, position))

    def _add(self, offset: int, edit: _Edit) -> None:
        self._edits[offset], self._shifts = edit, None

    def _write(
        self,
        capture: Capture,
        old: RecordHeader,
        fields: writer.Fields,
        block: Iterable[bytes],
        length: int,
    ) -> _Edit:
        """The record keeps its id, its date and every other field, exactly as they were written."""
        version, *lines = _FIELD.findall(old.raw)
        kept = (line.rstrip(b"\r\n") + b"\r\n" for line in lines if not _OUTDATED.match(line))
        former = old.fields.get(FORMER_TYPE.lower(), old.type)
        own = writer.field_lines({**fields, FORMER_TYPE: former, "Content-Length": str(length)})
        header = b"".join([version.rstrip() + b"\r\n", *kept, own, b"\r\n"])
        record: Iterable[bytes] = chain([header], block, [b"\r\n\r\n"])
        start = self._records.seek(0, 2)
        self._records.writelines(_compressed(record, length) if self._is_gzip else record)
        return _Edit(capture.length, start, self._records.tell() - start)


def _compressed(record: Iterable[bytes], length: int) -> Iterator[bytes]:
    if length >= seeking.MIN_INDEXED_BYTES:
        yield from seeking.indexed_member(record, length, _LEVEL)
    else:
        compressor = zlib_ng.compressobj(_LEVEL, wbits=31)
        yield from map(compressor.compress, record)
        yield compressor.flush()


def _pieces(file: BinaryIO, start: int = 0, length: int = 1 << 62) -> Iterator[bytes]:
    file.seek(start)
    while length and (piece := file.read(min(length, BLOCK))):
        length -= len(piece)
        yield piece


def _terminated(head: bytes) -> bytes:
    """Some tools leave out the blank line after a head that has no body."""
    return head if head.endswith((b"\n\r\n", b"\n\n")) else head.rstrip(b"\r\n") + b"\r\n\r\n"
