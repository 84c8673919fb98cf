"""Lists the captures in a WARC or ARC file, for import and rebuild."""

import dataclasses
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from archiver.http.body import PayloadDigests, measure
from archiver.http.challenges import challenge_vendor
from archiver.http.head import NO_HEAD, ResponseHead, parse_head
from archiver.model.capture import Capture, ScopeReason
from archiver.model.renderings import record_key, split_uri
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
from archiver.warc.writer import SCOPE

_CAPTURE_TYPES = ("response", "resource", "revisit")
_OTHER_TYPES = ("warcinfo", "request", "metadata", "conversion", "continuation")
_WEB_URL = re.compile(r"https?://", re.I)
_SCOPES = {reason.value: reason for reason in ScopeReason}


@dataclass(frozen=True, slots=True, kw_only=True)
class RevisitReference:
    """A revisit record's reference to its original. Any part of it may be missing."""

    url: str | None
    timestamp: str | None
    record_id: str | None
    #: In the form that `digests.canonical` returns.
    digest: str | None
    #: The server said that nothing had changed, so the record has no response of its own.
    not_modified: bool
    etag: str | None


@dataclass(slots=True)
class ScannedCapture:
    """A capture with the extra fields that the catalog needs. It has no crawl or file yet."""

    capture: Capture
    record_id: str | None
    concurrent_to: str | None
    reference: RevisitReference | None


@dataclass(frozen=True, slots=True)
class FileScan:
    """The captures and problems found in one file."""

    found: list[ScannedCapture]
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
    found: list[ScannedCapture] = []
    first, challenges = None, 0
    with RecordReader.open(path, may_be_packed=may_be_packed) as reader:
        for read in reader.records(_content, problems.append):
            first = first or read
            challenges += read.value.is_challenge
            if read.value.method != "GET":
                requests.append(read)
            if not read.value.is_capture:
                _check_other_record(read, problems.append)
            elif item := _scanned_capture(reader, read, problems.append):
                found.append(item)
    if requests:
        _pair_requests(found, requests)
    if challenges:
        text = f"bot challenges, which are kept in the file and are no captures: {challenges:,}"
        problems.append(ReadProblem(None, text, is_damage=False))
    return FileScan(found, problems, first)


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
    content = measure(head, payload, truncated=bool(_truncation(header)))
    return _Content(is_capture=True, head=head, digests=content)


def _truncation(header: RecordHeader) -> str | None:
    if "warc-truncated" in header.fields:
        return header.fields["warc-truncated"].partition("\0")[0] or "unspecified"
    # The rest is in continuation records, which are kept and not joined.
    return "segmented" if "warc-segment-number" in header.fields else None


def _check_other_record(read: ReadResult[_Content], report: Report) -> None:
    header, flaw = read.record.header, read.record.flaw
    if header.type not in _CAPTURE_TYPES + _OTHER_TYPES:
        report(ReadProblem(read.offset, f"the {describe(header)} has no type that we know"))
    elif header.type in _CAPTURE_TYPES and not re.match(r"[a-z][\w+.-]*:", header.url, re.I):
        report(ReadProblem(read.offset, f"the {describe(header)} has no absolute URL"))
    # ARC writers never agreed on how to count the length of a file's first record.
    elif flaw and not (
        header.is_arc and header.type == "warcinfo" and flaw is RecordDefect.WRONG_LENGTH
    ):
        report(_defect_problem(read, flaw))


def _defect_problem(read: ReadResult[_Content], flaw: RecordDefect) -> ReadProblem:
    name = f"the {describe(read.record.header)}"
    if flaw is RecordDefect.CUT:
        return ReadProblem(read.offset, f"{name} is cut short")
    if flaw is not RecordDefect.WRONG_LENGTH:
        return ReadProblem(read.offset, f"{name} is followed by bytes that could not be read")
    text = f"{name} declares a wrong length, and was read to its real end"
    # The gzip member's end and checksum prove that the record is complete.
    return ReadProblem(read.offset, text, is_damage=read.format is not RecordFormat.GZIP)


def _scanned_capture(
    reader: RecordReader, read: ReadResult[_Content], report: Report
) -> ScannedCapture | None:
    header, flaw = read.record.header, read.record.flaw
    if reason := _rejection_reason(read):
        return _reject(read, reason, report)
    capture = _capture(read)
    is_verified = _matches_digests(reader, read) if _needs_digest_check(read, capture) else None
    if is_verified is False and flaw:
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
    elif flaw:
        report(_defect_problem(read, flaw))
    if capture.truncated == "segmented":
        text = f"the {describe(header)} is in segments, of which only the first is replayed"
        report(ReadProblem(read.offset, text, is_damage=False))
    reference = _reference(header, read.value.head) if capture.revisit else None
    own, concurrent_to = map(header.fields.get, ("warc-record-id", "warc-concurrent-to"))
    return ScannedCapture(capture, _identifier(own), _identifier(concurrent_to), reference)


def _reject(read: ReadResult[_Content], reason: str, report: Report) -> ScannedCapture | None:
    report(
        ReadProblem(read.offset, f"the {describe(read.record.header)} {reason}, and is no capture")
    )
    return None


def _rejection_reason(read: ReadResult[_Content]) -> str | None:
    header = read.record.header
    if read.record.flaw is RecordDefect.CUT:
        return "is cut short"
    if not timestamp(header.fields.get("warc-date", "")):
        return "has no readable date"
    # An ARC has no resource records: there, a typed body with no head is a page from HTTP/0.9.
    is_page = header.is_arc and "/" in header.fields["content-type"] and header.length
    if header.type == "response" and read.value.head is NO_HEAD and not is_page:
        return "has no HTTP head"
    return None


def _capture(read: ReadResult[_Content]) -> Capture:
    header, head, content = read.record.header, read.value.head, read.value.digests
    fields, url = header.fields, header.url
    declared = digests.canonical(fields.get("warc-payload-digest"))
    sha1 = declared[5:] if declared and declared.startswith("sha1:") else ""
    digest = content.digest if content else sha1
    return Capture(
        url=url,
        urlkey=record_key(url),
        timestamp=timestamp(fields["warc-date"]) or "",
        status=head.status,
        mime=_declared_type(header) if head is NO_HEAD and content else head.mime,
        digest=digest,
        sha256=content.sha256 if content else None,
        size=content.size if content else None,
        crawl="",
        file="",
        offset=read.offset,
        length=read.length,
        scope=_SCOPES.get(fields.get(SCOPE.lower(), "")),
        redirect=head.redirect(url),
        # On a revisit, WARC-Truncated describes its own block. Its original tells of the body.
        truncated=_truncation(header) if content else None,
        # A rendering is never the original of a revisit.
        framing=content.framing if content and not split_uri(url) else None,
        declared_digest=declared if content and sha1 != digest else None,
        revisit=content is None,
    )


def _declared_type(header: RecordHeader) -> str:
    kind = header.fields.get("content-type", "")
    return parse_head(f"HTTP/1.1 200\nContent-Type: {kind}\n\n".encode()).mime


def _needs_digest_check(read: ReadResult[_Content], capture: Capture) -> bool:
    """Whether the record must be read again to check its digests."""
    if read.record.flaw or read.format is RecordFormat.WARC:
        return True
    return capture.declared_digest not in (None, f"sha256:{capture.sha256}")


def _matches_digests(reader: RecordReader, read: ReadResult[_Content]) -> bool | None:
    """Checks the block digest, or else the payload digest. None if the record has neither."""
    header = read.record.header
    matches = digests.block_agrees(header, reader.again(read).block)
    if matches is None:
        matches = digests.payload_agrees(header, *reader.again(read).message())
    return matches


def _reference(header: RecordHeader, head: ResponseHead) -> RevisitReference:
    fields = header.fields
    return RevisitReference(
        url=clean_url(fields.get("warc-refers-to-target-uri", "")) or None,
        timestamp=timestamp(fields.get("warc-refers-to-date", "")),
        record_id=_identifier(fields.get("warc-refers-to")),
        digest=digests.canonical(fields.get("warc-payload-digest")),
        not_modified=head.status == 304 or "not-modified" in fields.get("warc-profile", ""),
        etag=clean_url(head.get("etag") or fields.get("warc-etag", "")) or None,
    )


def _identifier(written: str | None) -> str | None:
    return clean_url(written).removeprefix("urn:uuid:")[:200] or None if written else None


def _pair_requests(found: list[ScannedCapture], requests: list[ReadResult[_Content]]) -> None:
    """Give captures the method of their request, which may come before or after them."""
    by_name = {name: item for item in found for name in (item.record_id, item.concurrent_to)}
    by_boundary = {item.capture.offset: item for item in found}
    by_boundary |= {item.capture.offset + item.capture.length: item for item in found}
    for request in requests:
        header = request.record.header
        names = (
            _identifier(header.fields.get(f)) for f in ("warc-concurrent-to", "warc-record-id")
        )
        linked = [by_name[name] for name in names if name and name in by_name]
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
