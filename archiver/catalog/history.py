"""Every fetch of a URL, successful or not, from which `refresh` estimates change rates."""

import heapq
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from operator import attrgetter
from typing import NamedTuple

import sqlalchemy as sa

from archiver.catalog.files import FileState
from archiver.catalog.lookup import IS_RENDERING
from archiver.catalog.schema import captures, crawls, fetches, files
from archiver.model.crawl import CrawlKind
from archiver.model.crawl_log import FetchOutcome, Refusal
from archiver.model.dates import to_timestamp
from archiver.urls import KeyRange


class UrlCheck(NamedTuple):
    """One attempt to fetch a URL."""

    urlkey: str
    url: str
    timestamp: str
    crawl: int
    kind: str
    #: None where nothing was captured, and then so are the capture's other fields.
    status: int | None = None
    mime: str | None = None
    sha256: str | None = None
    scope: str | None = None
    truncated: str | None = None
    #: Why nothing was captured, from the log.
    reason: str | None = None


_c, _f = captures.c, fetches.c
# Anyone may save any page, which must not bring it into every refresh.
_IS_CRAWLED = sa.func.coalesce(crawls.c.kind, "") != CrawlKind.SAVE
# Outer joins fix the order of the tables, so that SQLite starts from the index of keys.
_CAPTURED = (
    sa.select(
        *_c["urlkey", "url", "timestamp"],
        files.c.crawl_id,
        crawls.c.kind,
        sa.func.coalesce(_c.status, 200),
        *_c["mime", "sha256", "scope", "truncated"],
        sa.null(),
    )
    .outerjoin(files, files.c.id == _c.file_id)
    .outerjoin(crawls, crawls.c.id == files.c.crawl_id)
    .where(sa.func.coalesce(files.c.state, "") == FileState.STORED, _c.method == "GET")
    .where(~IS_RENDERING, _IS_CRAWLED)
    .order_by(_c.urlkey)
)
# Most refusals apply to a link, not to its URL. But a URL that a refresh chose and that was refused
# would be refused again.
_IS_MISS = (_f.outcome == FetchOutcome.FAILED) | (
    (_f.outcome == FetchOutcome.REFUSED) & (crawls.c.kind == CrawlKind.REFRESH) & (_f.depth == 0)
)
_MISSED = (
    sa.select(_f.urlkey, _f.url, _f.time, _f.reason, files.c.crawl_id, crawls.c.kind)
    .outerjoin(files, files.c.id == _f.file_id)
    .outerjoin(crawls, crawls.c.id == files.c.crawl_id)
    .where(_IS_MISS, _IS_CRAWLED)
    .order_by(_f.urlkey)
)
_OUT_OF_SCOPE = (
    sa.select(_f.id)
    .where(_f.urlkey == sa.bindparam("key"), _f.time >= sa.bindparam("since"))
    .where(_f.reason.in_([Refusal.LANGUAGE, Refusal.NOT_A_PAGE]))
    .limit(1)
)


def was_refused(connection: sa.Connection, urlkey: str, since: int) -> bool:
    """Whether a crawl fetched the URL and found it out of scope since then, in milliseconds."""
    return connection.scalar(_OUT_OF_SCOPE, {"key": urlkey, "since": since}) is not None


def crawl_ids(connection: sa.Connection, names: Collection[str]) -> set[int]:
    """The numbers that `UrlCheck.crawl` has for these crawls."""
    return set(connection.scalars(sa.select(crawls.c.id).where(crawls.c.name.in_(names))))


def checks(connection: sa.Connection, keys: KeyRange | None) -> Iterator[UrlCheck]:
    """In order of key, streamed."""
    captured, missed = _CAPTURED, _MISSED
    if keys:
        captured = captured.where(_c.urlkey >= keys.low, _c.urlkey < keys.high)
        missed = missed.where(_f.urlkey >= keys.low, _f.urlkey < keys.high)
    streamed = {"yield_per": 5000}
    with (
        connection.execute(captured, execution_options=streamed) as found,
        connection.execute(missed, execution_options=streamed) as failed,
    ):
        misses = (
            UrlCheck(key, url, _timestamp(time), crawl, kind, reason=reason)
            for key, url, time, reason, crawl, kind in failed
        )
        yield from heapq.merge(map(UrlCheck._make, found), misses, key=attrgetter("urlkey"))


def _timestamp(milliseconds: int) -> str:
    return to_timestamp(datetime.fromtimestamp(milliseconds / 1000, UTC))
