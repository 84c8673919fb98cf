"""Lists the captures in a WARC or ARC file, for import and rebuild."""

import dataclasses
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from archiver.http.body import PayloadDigests, measure, measure_whole
from archiver.http.challenges import challenge_vendor
from archiver.http.head import MAX_HEAD, NO_HEAD, ResponseHead, parse_head
from archiver.model.renderings import split_uri
from archiver.spill import SpilledList
from archiver.warc import digests
from archiver.warc.header import RecordHeader, clean_url, timestamp
from archiver.warc.reader import (
    ReadProblem,
    ReadResult,
    RecordFormat,
    RecordReader,
    Report,
    describe,
)
from archiver.warc.record import RecordDefect, WarcRecord
from archiver.warc.requests import ArchivedRequest, with_request
from archiver.warc.scanned import ScannedCapture, identifier, scanned_capture, truncation
from archiver.warc.well_formed import WellFormedRecords

_CAPTURE_TYPES = ("response", "resource", "revisit")
_OTHER_TYPES = ("warcinfo", "request", "metadata", "conversion", "continuation")
_WEB_URL = re.compile(r"https?://", re.I)


@dataclass(frozen=True, slots=True)
class FileScan:
    """The captures and problems found in one file."""

    found: Sequence[ScannedCapture]
    problems: list[ReadProblem]
    #: The first record that could be read, capture or not.
    first: ReadResult[Any] | None


@dataclass(slots=True)
class _Content:
    is_capture: bool = False
    is_challenge: bool = False
    head: ResponseHead = NO_HEAD
    digests: PayloadDigests | None = None
    method: str = "GET"
    request_key: str | None = None


def scan(path: Path, *, may_be_packed: bool = False) -> FileScan:
    problems: list[ReadProblem] = []
    requests: list[ReadResult[_Content]] = []
    found = SpilledList[ScannedCapture]()
    first, challenges = None, 0
    with RecordReader.open(path, may_be_packed=may_be_packed) as reader:
        read_ahead = partial(_read_ahead, WellFormedRecords(reader.read), found.append)
        for read in reader.records(_content, problems.append, read_ahead):
            first = first or read
            challenges += read.value.is_challenge
            if read.value.method != "GET":
                requests.append(read)
            if not read.value.is_capture:
                _check_other_record(read, problems.append)
            elif item := _scanned_capture(reader, read, problems.append):
                found.append(item)
    if requests:
        found = SpilledList(_with_requests(found, requests))
    if challenges:
        text = f"bot challenges, which are kept in the file and are no captures: {challenges:,}"
        problems.append(ReadProblem(None, text, is_damage=False))
    return FileScan(found, problems, first)


def _read_ahead(
    records: WellFormedRecords, keep: Callable[[ScannedCapture], object], offset: int
) -> int:
    """Read records while there is nothing to report of them. Returns where that ends."""
    for start, end, fields, block in records.starting_at(offset):
        kind = fields.get("warc-type")
        if kind in ("response", "revisit"):
            if not (item := _ordinary_capture(fields, block, start, end - start)):
                break
            keep(item)
        elif not (kind == "metadata" or (kind == "request" and block.startswith(b"GET "))):
            break
        offset = end
    return offset


def _ordinary_capture(
    fields: dict[str, str], block: bytes, offset: int, length: int
) -> ScannedCapture | None:
    url, head = clean_url(fields.get("warc-target-uri", "")), parse_head(block)
    is_final_head = block.startswith(b"HTTP/") and (head.status or 0) >= 200
    if (
        not (is_final_head and _WEB_URL.match(url) and timestamp(fields.get("warc-date", "")))
        or len(head.raw) > MAX_HEAD
        or challenge_vendor(head)
    ):
        return None
    content = None
    if fields["warc-type"] == "response":
        content = measure_whole(
            head, memoryview(block)[len(head.raw) :], truncated=bool(truncation(fields))
        )
    item = scanned_capture(url, fields, head, content, offset, length)
    return None if item.has_other_digest or item.capture.truncated == "segmented" else item


def _content(record: WarcRecord) -> _Content:
    header = record.header
    if header.type == "request":
        request = ArchivedRequest.parse(record.block)
        return _Content(method=request.method, request_key=request.key())
    is_rendering = header.type == "resource" and split_uri(header.url)
    if header.type not in _CAPTURE_TYPES or not (_WEB_URL.match(header.url) or is_rendering):
        return _Content()
    head, payload = record.message()
    if challenge_vendor(head):
        return _Content(is_challenge=True)
    if header.type == "revisit":
        return _Content(is_capture=True, head=head)
    content = measure(head, payload, truncated=bool(truncation(header.fields)))
    return _Content(is_capture=True, head=head, digests=content)


def _check_other_record(read: ReadResult[_Content], report: Report) -> None:
    header, defect = read.record.header, read.record.defect
    if header.type not in _CAPTURE_TYPES + _OTHER_TYPES:
        report(ReadProblem(read.offset, f"the {describe(header)} has no type that we know"))
    elif header.type in _CAPTURE_TYPES and not re.match(r"[a-z][\w+.-]*:", header.url, re.I):
        report(ReadProblem(read.offset, f"the {describe(header)} has no absolute URL"))
    # ARC writers never agreed on how to count the length of a file's first record.
    elif defect and not (
        header.is_arc and header.type == "warcinfo" and defect is RecordDefect.WRONG_LENGTH
    ):
        report(_defect_problem(read, defect))


def _defect_problem(read: ReadResult[_Content], defect: RecordDefect) -> ReadProblem:
    name = f"the {describe(read.record.header)}"
    if defect is RecordDefect.CUT:
        return ReadProblem(read.offset, f"{name} is cut short")
    if defect is not RecordDefect.WRONG_LENGTH:
        return ReadProblem(read.offset, f"{name} is followed by bytes that could not be read")
    text = f"{name} declares a wrong length, and was read to its real end"
    # The gzip member's end and checksum prove that the record is complete.
    return ReadProblem(read.offset, text, is_damage=read.format is not RecordFormat.GZIP)


def _scanned_capture(
    reader: RecordReader, read: ReadResult[_Content], report: Report
) -> ScannedCapture | None:
    header, defect = read.record.header, read.record.defect
    if reason := _rejection_reason(read):
        return _reject(read, reason, report)
    head, content = read.value.head, read.value.digests
    item = scanned_capture(header.url, header.fields, head, content, read.offset, read.length)
    capture = item.capture
    # Otherwise the gzip member's checksum and the digests just computed have checked it.
    must_read_again = defect or read.format is RecordFormat.WARC or item.has_other_digest
    is_verified = _matches_digests(reader, read) if must_read_again else None
    if is_verified is False and defect:
        return _reject(read, "does not match its digest or its length", report)
    if read.record.is_short and not is_verified:
        # A file that is cut after a blank line ends just as a record does.
        if read.format is not RecordFormat.GZIP and read.offset + read.length == reader.size:
            return _reject(read, "is cut short", report)
        capture = dataclasses.replace(capture, truncated="unspecified", framing=None)
    if is_verified is False:
        report(ReadProblem(read.offset, f"the {describe(header)} does not match its digest"))
        # With no framing, a later crawl cannot use it as a revisit's original.
        capture = dataclasses.replace(capture, framing=None)
    elif defect:
        report(_defect_problem(read, defect))
    if capture.truncated == "segmented":
        text = f"the {describe(header)} is in segments, of which only the first is replayed"
        report(ReadProblem(read.offset, text, is_damage=False))
    item.capture = capture
    return item


def _reject(read: ReadResult[_Content], reason: str, report: Report) -> ScannedCapture | None:
    report(
        ReadProblem(read.offset, f"the {describe(read.record.header)} {reason}, and is no capture")
    )
    return None


def _rejection_reason(read: ReadResult[_Content]) -> str | None:
    header = read.record.header
    if read.record.defect is RecordDefect.CUT:
        return "is cut short"
    if not timestamp(header.fields.get("warc-date", "")):
        return "has no readable date"
    # An ARC has no resource records: there, a typed body with no head is a page from HTTP/0.9.
    is_page = header.is_arc and "/" in header.fields["content-type"] and header.length
    if header.type == "response" and read.value.head is NO_HEAD and not is_page:
        return "has no HTTP head"
    return None


def _matches_digests(reader: RecordReader, read: ReadResult[_Content]) -> bool | None:
    """Checks the block digest, or else the payload digest. None if the record has neither."""
    header = read.record.header
    matches = digests.block_agrees(header, reader.again(read).block)
    if matches is None:
        matches = digests.payload_agrees(header, *reader.again(read).message())
    return matches


def _with_requests(
    found: Iterable[ScannedCapture], requests: list[ReadResult[_Content]]
) -> Iterator[ScannedCapture]:
    """Only the captures that may answer one of the requests are held in memory."""
    names = {name for request in requests for name in _names(request.record.header)}
    boundaries = {at for read in requests for at in (read.offset, read.offset + read.length)}
    near = {
        item.capture.offset: item
        for item in found
        if {item.record_id, item.concurrent_to} & names
        or {item.capture.offset, item.capture.offset + item.capture.length} & boundaries
    }
    _pair_requests(list(near.values()), requests)
    return (near.get(item.capture.offset, item) for item in found)


def _names(header: RecordHeader) -> Iterator[str]:
    written = map(header.fields.get, ("warc-concurrent-to", "warc-record-id"))
    return filter(None, map(identifier, written))


def _pair_requests(found: list[ScannedCapture], requests: list[ReadResult[_Content]]) -> None:
    """Give captures the method of their request, which may come before or after them."""
    by_name = {name: item for item in found for name in (item.record_id, item.concurrent_to)}
    by_boundary = {item.capture.offset: item for item in found}
    by_boundary |= {item.capture.offset + item.capture.length: item for item in found}
    for request in requests:
        header = request.record.header
        linked = [by_name[name] for name in _names(header) if name in by_name]
        # Some tools link no records. Then the response is adjacent, and usually comes first.
        adjacent = (
            by_boundary.get(boundary)
            for boundary in (request.offset, request.offset + request.length)
        )
        date = timestamp(header.fields.get("warc-date", ""))
        unlinked = [
            item
            for item in adjacent
            if item and not (item.concurrent_to or item.capture.request_record)
        ]
        unlinked.sort(key=lambda item: item.capture.timestamp != date)
        for item in linked or [item for item in unlinked if item.capture.url == header.url][:1]:
            sent, record = request.value, (request.offset, request.length)
            item.capture = with_request(item.capture, sent.method, sent.request_key, record)
