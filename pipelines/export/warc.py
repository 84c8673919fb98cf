"""Writing captures as WARC records that need no other file."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import BinaryIO

from archiver import __version__
from archiver.errors import Damaged, Missing
from archiver.model import dates
from archiver.model.capture import Capture
from archiver.storage.responses import open_record
from archiver.storage.storage import Storage
from archiver.warc import writer
from archiver.warc.header import RecordHeader
from archiver.warc.streams import BLOCK
from archiver.warc.writer import Fields, WarcWriter, record_id, warc_date
from pipelines.export.counts import ExportCounts
from pipelines.export.originals import ExportedOriginals
from pipelines.export.selection import ExportSelection

_MAX_IN_MEMORY = 16 << 20
_FIELD_NAME = re.compile(r"^([\w-]+):", re.M | re.ASCII)
#: Header fields that are regenerated, or that refer to records which the export may lack.
_NOT_COPIED = re.compile(
    r"content-(length|type)|warc-(type|record-id|date|target-uri|warcinfo-id|concurrent-to"
    r"|(block|payload)-digest|profile|refers-to.*|truncated|segment-.*)"
)
_EXACT_DATE = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:[0-5]\d(\.\d{1,9})?Z")


@dataclass(frozen=True, slots=True)
class ExportedRecord:
    """Where a capture was written in an exported WARC."""

    capture: Capture
    offset: int
    length: int
    is_revisit: bool
    record_id: str | None


def write_warc(
    selection: ExportSelection, file: BinaryIO, name: str, counts: ExportCounts
) -> Iterator[ExportedRecord]:
    """Full records and then revisits, each by key and time, and each with its renderings."""
    output = _CaptureWriter(selection, WarcWriter(file))
    info = {"software": f"archiver/{__version__}", "description": "An extract of a web archive"}
    output.writer.warcinfo(name, dates.now(), info)
    for capture in filter(counts.admits, selection.originals_first()):
        try:
            written = output.write(capture)
        except (Damaged, Missing) as error:
            counts.fail(capture, error)
        else:
            counts.captures += 1
            counts.restored += capture.revisit and not written.is_revisit
            yield written
            for rendering in selection.view.renderings(capture):
                try:
                    yield output.write_rendering(rendering, written)
                except (Damaged, Missing) as error:
                    counts.fail(rendering, error)


def request_of(storage: Storage, capture: Capture) -> tuple[RecordHeader, bytes] | None:
    """The request record of a capture that is not a GET."""
    if not (location := capture.request_place):
        return None
    with open_record(storage, location) as record:
        return record.header, b"".join(record.payload)


class _CaptureWriter:
    """Writes each capture as a revisit if its original was written, else in full."""

    def __init__(self, selection: ExportSelection, warc: WarcWriter) -> None:
        self._storage, self._view, self.writer = selection.storage, selection.view, warc
        self._originals = ExportedOriginals()

    def write(self, capture: Capture) -> ExportedRecord:
        request = request_of(self._storage, capture)
        is_revisit = capture.original in self._originals
        if is_revisit:
            fields, location = self._write_revisit(capture)
        else:
            fields, location = self._write_full(capture)
        if request:
            header, block = request
            concurrent = {"WARC-Concurrent-To": fields["WARC-Record-ID"]}
            own = _header_fields("request", capture, header) | {"Content-Type": writer.REQUEST}
            self.writer.write(own | concurrent, block)
        # Replay tools index a POST under another key, and would not find it as an original.
        if not capture.revisit and not request:
            self._originals.add(capture.place)
        return ExportedRecord(capture, *location, is_revisit, fields["WARC-Record-ID"])

    def write_rendering(self, rendering: Capture, page: ExportedRecord) -> ExportedRecord:
        fields, location = self._write_full(rendering, page.record_id)
        return ExportedRecord(rendering, *location, False, fields["WARC-Record-ID"])

    def _write_full(
        self, capture: Capture, concurrent_to: str | None = None
    ) -> tuple[Fields, tuple[int, int]]:
        # The whole block is read first, so that damage cannot leave a partial record.
        with self._view.open(capture) as response, SpooledTemporaryFile(_MAX_IN_MEMORY) as block:
            is_resource = capture.status is None
            head = b"" if is_resource else _terminated(response.head.raw)
            block.write(head)
            digest = writer.block_digest(_tee(head, response.payload(), block.write))
            fields = _header_fields(
                "resource" if is_resource else "response", capture, response.header
            )
            fields["Content-Type"] = (
                response.head.get("content-type") if is_resource else writer.RESPONSE
            )
            fields["WARC-Payload-Digest"] = f"sha1:{capture.digest}"
            fields["WARC-Truncated"] = _truncation(capture)
            fields["WARC-Concurrent-To"] = concurrent_to
            length = block.tell()
            block.seek(0)
            chunks = iter(lambda: block.read(BLOCK), b"")
            return fields, self.writer.stream(fields, chunks, length, digest)

    def _write_revisit(self, capture: Capture) -> tuple[Fields, tuple[int, int]]:
        with self._view.open(capture) as response:
            header, head = response.header, _terminated(response.head.raw)
        is_304 = "not-modified" in header.fields.get("warc-profile", "")
        has_head = bool(header.length) and not is_304
        fields = _header_fields("revisit", capture, header) | {
            "WARC-Profile": writer.NOT_MODIFIED if is_304 else writer.IDENTICAL_PAYLOAD,
            "WARC-Refers-To-Target-URI": capture.original_url,
            "WARC-Refers-To-Date": warc_date(capture.original_timestamp or capture.timestamp),
            "WARC-Payload-Digest": f"sha1:{capture.digest}",
            # WARC 1.1, 6.7.2: a revisit that keeps only the head is itself truncated.
            "WARC-Truncated": _truncation(capture) or ("length" if has_head else None),
            "Content-Type": writer.RESPONSE if has_head else None,
        }
        return fields, self.writer.write(fields, head if has_head else b"")


def _header_fields(kind: str, capture: Capture, header: RecordHeader) -> dict[str, str | None]:
    """The header fields to copy. A record keeps its id unless its WARC-Type changes."""
    own = header.fields
    date = own.get("warc-date", "")
    fields: dict[str, str | None] = {
        "WARC-Type": kind,
        "WARC-Record-ID": (header.type == kind and own.get("warc-record-id")) or record_id(),
        "WARC-Date": date if _EXACT_DATE.fullmatch(date) else warc_date(capture.timestamp),
        "WARC-Target-URI": capture.url,
    }
    if header.is_arc:
        address = own["warc-ip-address"]
        return fields | {"WARC-IP-Address": address if "." in address else None}
    for name in _FIELD_NAME.findall(header.raw.decode("latin-1")):
        if not _NOT_COPIED.fullmatch(name.lower()):
            fields[name] = own.get(name.lower())
    return fields


def _truncation(capture: Capture) -> str | None:
    return "unspecified" if capture.truncated == "segmented" else capture.truncated


def _terminated(head: bytes) -> bytes:
    """Some tools leave out the blank line after a head that has no body."""
    return head if head.endswith((b"\n\r\n", b"\n\n")) else head.rstrip(b"\r\n") + b"\r\n\r\n"


def _tee(
    head: bytes, payload: Iterable[bytes], write: Callable[[bytes], object]
) -> Iterator[bytes]:
    yield head
    for chunk in payload:
        write(chunk)
        yield chunk
