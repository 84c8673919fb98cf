"""A crawl's log in the layout of Heritrix's crawl.log, which other archives' tools read."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from archiver.catalog import Catalog, fetches, files
from archiver.model.crawl import Crawl
from archiver.model.crawl_log import (
    SITE_LIMITS,
    TRAPS,
    FetchFailure,
    FetchOutcome,
    LogEntry,
    Refusal,
)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NOT_PRINTABLE = re.compile(r"[^!-~]+")
_CONNECT_FAILED, _OUT_OF_SCOPE = -2, -5000
#: Heritrix's own codes for a URL with no HTTP status.
_CODES: dict[str, int] = {
    **dict.fromkeys((FetchFailure.NO_SUCH_HOST, FetchFailure.DNS), -1),
    **dict.fromkeys((FetchFailure.EMPTY, FetchFailure.NOT_HTTP), -3),
    FetchFailure.TIMEOUT: -4,
    **dict.fromkeys((FetchFailure.PRIVATE_ADDRESS, FetchFailure.UNSAFE_PORT), -5002),
    **dict.fromkeys(TRAPS, -4000),
    **dict.fromkeys(SITE_LIMITS, -5003),
    Refusal.ROBOTS_UNREACHABLE: -61,
    Refusal.SITE_DOWN: -62,
    Refusal.DEPTH: -4001,
    Refusal.EMBED_DEPTH: -4002,
    **dict.fromkeys((Refusal.EXCLUDED, Refusal.ERASED, Refusal.BLOCKED, Refusal.DROPPED), -5001),
    Refusal.ROBOTS: -9998,
}


def entries(catalog: Catalog, crawl: Crawl) -> Iterator[LogEntry]:
    """Every log entry that the crawl has committed, file by file. It needs no index."""
    with catalog.read() as connection:
        for file in files.find(connection, state=None, crawl_uid=crawl.uid):
            yield from fetches.of_file(connection, file.id)


def line(entry: LogEntry) -> str:
    """Twelve fields. The reason for the outcome is among the annotations, which come last."""
    began = _EPOCH + timedelta(milliseconds=entry.time)
    ended = began + timedelta(milliseconds=entry.duration or 0)
    timing = f"{began:%Y%m%d%H%M%S}{entry.time % 1000:03}+{entry.duration}"
    is_capture = entry.outcome not in (FetchOutcome.REFUSED, FetchOutcome.FAILED)
    annotations = [
        "duplicate:digest" if entry.outcome is FetchOutcome.DUPLICATE else None,
        f"{'scope' if is_capture else entry.outcome}:{entry.reason}",
        entry.notes,
    ]
    fields = (
        *(entry.url, entry.hop if entry.via else None, entry.via, entry.mime or "no-type", "#000"),
        None if entry.duration is None else timing,
        entry.digest and f"sha1:{entry.digest}",
        None,
        ",".join(filter(None, annotations)),
    )
    size = "-" if entry.size is None else entry.size
    start = f"{ended.isoformat(timespec='milliseconds')[:23]}Z {_code(entry):>5} {size:>10}"
    return " ".join([start, *map(_field, fields)])


def _code(entry: LogEntry) -> int:
    default = _CONNECT_FAILED if entry.outcome is FetchOutcome.FAILED else _OUT_OF_SCOPE
    return entry.status or _CODES.get(entry.reason, default)


def _field(text: str | None) -> str:
    return (
        _NOT_PRINTABLE.sub(lambda found: quote(found[0], errors="replace"), text) if text else "-"
    )
