"""Captures and log entries as rows of their tables."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from archiver import urls
from archiver.model.capture import Capture
from archiver.model.crawl_log import LogEntry
from archiver.model.dates import to_datetime

Row = dict[str, Any]

_URL_PARTS = re.compile(r"(?:([^:/]*)://[^/?#]*)?([^?#]*)(?:\?([^#]*))?")
_IP_ADDRESS = re.compile(r"[\d.]*|\[.*")


def capture_row(capture: Capture, server: str | None, last_modified: str | None) -> Row:
    """All the columns that do not depend on the body. The arguments are those two headers."""
    return {
        **_url_columns(capture.url),
        "url_surtkey": capture.urlkey,
        "timestamp": capture.timestamp,
        "fetch_time": to_datetime(capture.timestamp),
        "fetch_status": capture.status,
        "fetch_redirect": capture.redirect,
        "method": capture.method,
        "scope": capture.scope,
        "revisit": capture.revisit,
        "content_digest": capture.digest,
        "content_sha256": capture.sha256,
        "content_size": capture.size,
        "content_mime_type": capture.mime,
        "content_truncated": capture.truncated,
        "http_server": server,
        "http_last_modified": last_modified,
        "last_modified": _http_date(last_modified) if last_modified else None,
        "warc_filename": capture.file,
        "warc_record_offset": capture.offset,
        "warc_record_length": capture.length,
    }


def fetch_row(entry: LogEntry) -> Row:
    return {
        "url": entry.url,
        "url_host_name": urls.site(entry.url),
        "fetch_time": entry.time,
        "outcome": entry.outcome,
        "reason": entry.reason,
        "via": entry.via,
        "hop": entry.hop,
        "depth": entry.depth,
        "fetch_status": entry.status,
        "content_mime_type": entry.mime,
        "size": entry.size,
        "content_digest": entry.digest,
        "duration": entry.duration,
        "address": entry.address,
        "language": entry.language,
        "notes": entry.notes,
    }


def _url_columns(url: str) -> Row:
    normal = urls.normalize(url) or url
    host = urls.site(normal)
    parts = _URL_PARTS.match(normal)
    assert parts is not None
    return {
        "url": url,
        "url_normalized": normal,
        "url_protocol": parts[1],
        "url_host_name": host,
        "url_host_tld": None if _IP_ADDRESS.fullmatch(host) else host.rpartition(".")[2],
        "url_host_registered_domain": urls.registered_domain(host),
        "url_path": parts[2],
        "url_query": parts[3],
    }


def _http_date(header: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(header)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
