"""Finding the captures of one URL by their time. These queries run for every replayed request."""

from datetime import timedelta
from enum import Enum, auto
from functools import cache, partial
from typing import Any

import sqlalchemy as sa

from archiver.catalog.lookup import CAPTURES, SHOWS_A_PAGE, CaptureKind, to_capture
from archiver.catalog.row_filter import FirstVisibleQuery
from archiver.catalog.schema import captures, crawls, files
from archiver.model.capture import Capture
from archiver.model.dates import Period, to_datetime
from archiver.model.rules import AccessFilter
from archiver.model.versions import GONE_STATUSES, CaptureQuality
from archiver.urls import site, surt_key

#: The statements that look back from a time, and forward from it.
_BeforeAndAfter = tuple[FirstVisibleQuery, FirstVisibleQuery]

_MAX_REDIRECTS = 5
_TEMPORARY_REDIRECTS = (302, 303, 307)
_SAME_VISIT = timedelta(hours=6)
_c = captures.c
_status = sa.func.coalesce(_c.status, 200)
_quality = sa.case(
    (sa.or_(*(_status == gone for gone in GONE_STATUSES)), CaptureQuality.GONE.value),
    (_status >= 400, CaptureQuality.ERROR.value),
    (_status == 202, CaptureQuality.ACCEPTED.value),
    (
        (_status == 206) | (_c.truncated.is_not(None) & (_status < 300)),
        CaptureQuality.PARTIAL.value,
    ),
    else_=CaptureQuality.WHOLE.value,
)
_AT_KEY = CAPTURES.where(_c.urlkey == sa.bindparam("key"))
_SAME_SPELLING = _c.url == sa.bindparam("url")
_AT_SECOND = _AT_KEY.where(_c.timestamp == sa.bindparam("at")).order_by(files.c.key, _c.offset)
_TIE_BREAKERS = (_SAME_SPELLING.desc(), _c.self_redirect, _quality, files.c.key, _c.offset)
_KINDS = {
    CaptureKind.ANY: _c.method == "GET",
    CaptureKind.PAGE: SHOWS_A_PAGE,
    CaptureKind.NO_REDIRECT: sa.and_(SHOWS_A_PAGE, _c.redirect.is_(None)),
    CaptureKind.GOOD: sa.and_(SHOWS_A_PAGE, _status < 400),
}


class _Subset(Enum):
    """Which of a key's captures a statement reads."""

    ALL = auto()
    SPELLING = auto()
    SPELLING_IN_CRAWL = auto()


def nearest(
    connection: sa.Connection,
    url: str,
    period: Period,
    access_filter: AccessFilter,
    kind: CaptureKind = CaptureKind.PAGE,
    worst: CaptureQuality | None = None,
) -> Capture | None:
    """The first capture in the period or else the nearest to it, under any spelling of `url`.

    Captures whose quality is below `worst` are left out.
    """
    key = surt_key(url)

    def closest(
        self_redirects: bool, subset: _Subset, spelling: str, crawl: str = ""
    ) -> Capture | None:
        values = {"key": key, "url": spelling, "crawl": crawl}
        return _closest(
            connection, _around(kind, worst, self_redirects, subset), values, period, access_filter
        )

    def preferring_spelling(self_redirects: bool) -> Capture | None:
        found = closest(self_redirects, _Subset.ALL, url)
        if not found or found.url == url:
            return found
        if found.timestamp == period.first == period.last and _server(found.url) == _server(url):
            return found
        # One key can cover different pages, such as /A and /a. Prefer the exact URL if the same
        # crawl captured it.
        return closest(self_redirects, _Subset.SPELLING_IN_CRAWL, url, found.crawl) or found

    if kind not in (CaptureKind.PAGE, CaptureKind.GOOD):
        return preferring_spelling(self_redirects=False)
    first = found = preferring_spelling(self_redirects=True)
    if first and first.status in _TEMPORARY_REDIRECTS and not first.is_self_redirect:
        # The crawler fetches a page again if it was redirected because a cookie was missing.
        queries = _around(
            CaptureKind.NO_REDIRECT, CaptureQuality.WHOLE, False, _Subset.SPELLING_IN_CRAWL
        )
        values = {"key": key, "url": first.url, "crawl": first.crawl, "at": first.timestamp}
        if (row := queries[1].first(connection, values, access_filter)) and (
            to_datetime(row.timestamp) - to_datetime(first.timestamp) < _SAME_VISIT
        ):
            return to_capture(row)
    if not (first and first.is_self_redirect):
        return first
    # www.a.pt and www2.a.pt share a key, but a redirect between them leads to another server.
    target = partial(closest, True, _Subset.SPELLING)
    for _ in range(_MAX_REDIRECTS):
        if found and found.redirect and found.is_self_redirect:
            found = target(found.redirect)
    if found and not found.is_self_redirect and _server(found.url) != _server(first.url):
        return found
    return preferring_spelling(self_redirects=False)


def at_second(
    connection: sa.Connection, url: str, timestamp: str, access_filter: AccessFilter
) -> list[Capture]:
    """Every capture of this second, under any spelling of `url`."""
    rows = connection.execute(_AT_SECOND, {"key": surt_key(url), "at": timestamp})
    return list(filter(access_filter.admits, map(to_capture, rows)))


def neighbours(
    connection: sa.Connection, capture: Capture, access_filter: AccessFilter
) -> tuple[Capture | None, Capture | None]:
    """The nearest earlier and later versions of the same key whose content is different."""
    values = {"key": capture.urlkey, "url": capture.url, "at": capture.timestamp}
    values["sha256"] = capture.sha256 or ""
    earlier, later = (side.first(connection, values, access_filter) for side in _different())
    return (to_capture(earlier) if earlier else None), (to_capture(later) if later else None)


def _server(url: str) -> str:
    return site(url).removeprefix("www.")


def _closest(
    connection: sa.Connection,
    queries: _BeforeAndAfter,
    values: dict[str, str],
    period: Period,
    access_filter: AccessFilter,
) -> Capture | None:
    values = values | {"at": period.first}
    later = queries[1].first(connection, values, access_filter)
    if later and later.timestamp <= period.last:
        return to_capture(later)
    earlier = queries[0].first(connection, values, access_filter)
    if earlier and later:
        before = to_datetime(period.first) - to_datetime(earlier.timestamp)
        after = to_datetime(later.timestamp) - to_datetime(period.last)
        return to_capture(earlier if before < after else later)
    return to_capture(row) if (row := earlier or later) else None


@cache
def _around(
    kind: CaptureKind, worst: CaptureQuality | None, self_redirects: bool, subset: _Subset
) -> _BeforeAndAfter:
    """`self_redirects` adds the redirects between the key's spellings."""
    is_self_redirect = _c.self_redirect & (_c.method == "GET")
    query = _AT_KEY.where(
        sa.or_(_KINDS[kind], is_self_redirect) if self_redirects else _KINDS[kind]
    )
    if worst:
        query = query.where(_quality <= worst.value)
    if subset is not _Subset.ALL:
        query = query.where(_SAME_SPELLING)
    if subset is _Subset.SPELLING_IN_CRAWL:
        query = query.where(crawls.c.name == sa.bindparam("crawl"))
    return _before_and_after(query)


@cache
def _different() -> _BeforeAndAfter:
    differs = (_c.sha256 != sa.bindparam("sha256"), _c.timestamp != sa.bindparam("at"))
    is_version = _KINDS[CaptureKind.NO_REDIRECT] & (_quality <= CaptureQuality.GONE.value)
    return _before_and_after(_AT_KEY.where(is_version, *differs))


def _before_and_after(query: sa.Select[Any]) -> _BeforeAndAfter:
    at = sa.bindparam("at", type_=sa.Text)
    return (
        FirstVisibleQuery(
            query.where(_c.timestamp < at).order_by(_c.timestamp.desc(), *_TIE_BREAKERS)
        ),
        FirstVisibleQuery(query.where(_c.timestamp >= at).order_by(_c.timestamp, *_TIE_BREAKERS)),
    )
