"""The capture that a record's fields, HTTP head and digests describe."""

import re
from dataclasses import dataclass

from archiver.http.body import PayloadDigests
from archiver.http.head import NO_HEAD, ResponseHead, parse_head
from archiver.model.capture import Capture, ScopeReason
from archiver.model.renderings import record_key
from archiver.urls import surt_key
from archiver.warc import digests
from archiver.warc.header import clean_url, timestamp
from archiver.warc.writer import SCOPE

_UUID = re.compile(r"<urn:uuid:([0-9a-f-]{36})>")
_SCOPE_FIELD = SCOPE.lower()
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

    @property
    def has_other_digest(self) -> bool:
        """Whether its record declares a payload digest that is neither of those computed."""
        declared = self.capture.declared_digest
        return declared is not None and declared != f"sha256:{self.capture.sha256}"


def scanned_capture(
    url: str,
    fields: dict[str, str],
    head: ResponseHead,
    content: PayloadDigests | None,
    offset: int,
    length: int,
) -> ScannedCapture:
    """`url` is a web URL or a rendering's. `content` is None for a revisit."""
    declared = fields.get("warc-payload-digest")
    if not (content and declared == f"sha1:{content.digest}"):
        declared = digests.canonical(declared)
    sha1 = declared[5:] if declared and declared.startswith("sha1:") else ""
    digest = content.digest if content else sha1
    is_rendering = url[0] not in "hH"
    capture = Capture(
        url=url,
        urlkey=record_key(url) if is_rendering else surt_key(url),
        timestamp=timestamp(fields["warc-date"]) or "",
        status=head.status,
        mime=_declared_type(fields) if head is NO_HEAD and content else head.mime,
        digest=digest,
        sha256=content.sha256 if content else None,
        size=content.size if content else None,
        crawl="",
        file="",
        offset=offset,
        length=length,
        scope=_SCOPES.get(fields.get(_SCOPE_FIELD, "")),
        redirect=head.redirect(url),
        # On a revisit, WARC-Truncated describes its own block. Its original tells of the body.
        truncated=truncation(fields) if content else None,
        # A rendering is never the original of a revisit.
        framing=content.framing if content and not is_rendering else None,
        declared_digest=declared if content and sha1 != digest else None,
        revisit=content is None,
    )
    return ScannedCapture(
        capture,
        identifier(fields.get("warc-record-id")),
        identifier(fields.get("warc-concurrent-to")),
        None if content else _reference(fields, head),
    )


def truncation(fields: dict[str, str]) -> str | None:
    if "warc-truncated" in fields:
        return fields["warc-truncated"].partition("\0")[0] or "unspecified"
    # The rest is in continuation records, which are kept and not joined.
    return "segmented" if "warc-segment-number" in fields else None


def identifier(written: str | None) -> str | None:
    if written and (usual := _UUID.fullmatch(written)):
        return usual[1]
    return clean_url(written).removeprefix("urn:uuid:")[:200] or None if written else None


def _declared_type(fields: dict[str, str]) -> str:
    kind = fields.get("content-type", "")
    return parse_head(f"HTTP/1.1 200\nContent-Type: {kind}\n\n".encode()).mime


def _reference(fields: dict[str, str], head: ResponseHead) -> RevisitReference:
    return RevisitReference(
        url=clean_url(fields.get("warc-refers-to-target-uri", "")) or None,
        timestamp=timestamp(fields.get("warc-refers-to-date", "")),
        record_id=identifier(fields.get("warc-refers-to")),
        digest=digests.canonical(fields.get("warc-payload-digest")),
        not_modified=head.status == 304 or "not-modified" in fields.get("warc-profile", ""),
        etag=clean_url(head.get("etag") or fields.get("warc-etag", "")) or None,
    )
