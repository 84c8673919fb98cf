"""Reads each URL's capture history from the catalog into arrays, a batch of URLs at a time."""

from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, takewhile
from operator import attrgetter
from typing import NamedTuple

from archiver.catalog import Catalog, history
from archiver.catalog.history import UrlCheck
from archiver.model import inconclusive
from archiver.model.capture import ScopeReason
from archiver.model.crawl import CrawlKind
from archiver.model.crawl_log import FetchFailure, Refusal
from archiver.model.dates import to_datetime
from archiver.urls import KeyRange, normalize
from spiders.recrawl.planner import DAY, RECENT_CHECKS

#: Changes a day, for a URL with little history.
FEED_RATE, PAGE_RATE, FILE_RATE = 4, 1 / 30, 1 / 365
#: A rate limit on its robots.txt, or on its other pages, keeps a page from being requested.
_INCONCLUSIVE_REASONS = inconclusive.REASONS | {
    Refusal.ROBOTS_UNREACHABLE,
    FetchFailure.SERVER_ERROR,
}
#: A batch ends at this many URLs and captures together.
BATCH_SIZE = 50_000
_PAGE_TYPES = ("text/html", "application/xhtml+xml")


class KnownUrl(NamedTuple):
    """An archived URL that a refresh may fetch again."""

    url: str
    #: Why it was last kept; None if only other tools have captured it.
    reason: ScopeReason | None
    #: When it was last requested.
    last_requested: str
    #: How many refreshes in a row have found it, since any other crawl did.
    refreshed: int
    #: How many crawls in a row have not found it.
    misses: int
    #: Changes a day, estimated from its media type and status alone.
    prior_rate: float


@dataclass(slots=True)
class CaptureHistory:
    """Some known URLs, and their recent good captures in order of URL and time."""

    known: list[KnownUrl] = field(default_factory=list)
    #: For each capture: its URL's number, its time in days, and the start of its `sha256`.
    page: "array[int]" = field(default_factory=lambda: array("i"))
    day: "array[float]" = field(default_factory=lambda: array("d"))
    content: "array[int]" = field(default_factory=lambda: array("Q"))


def read_history(
    catalog: Catalog, keys: Sequence[KeyRange] | None = None, without: Collection[str] = ()
) -> Iterator[CaptureHistory]:
    """The history of all URLs that a refresh may choose, or of those in disjoint `keys`.

    The crawls named in `without` are left out.
    """
    found = CaptureHistory()
    with catalog.read() as connection:
        left_out = history.crawl_ids(connection, without)
        for part in (None,) if keys is None else keys:
            counted = (c for c in history.checks(connection, part) if c.crawl not in left_out)
            for url, checks in _by_url(counted):
                _add(found, url, checks)
                if len(found.known) + len(found.page) >= BATCH_SIZE:
                    yield found
                    found = CaptureHistory()
    if found.known:
        yield found


def to_day(timestamp: str) -> float:
    return to_datetime(timestamp).timestamp() / DAY


def digest_prefix(digest: str) -> int:
    return int(digest[:16], 16)


def _by_url(checks: Iterable[UrlCheck]) -> Iterator[tuple[str, list[UrlCheck]]]:
    """One key covers http and https, with and without www. They may well be different pages."""
    for _, group in groupby(checks, attrgetter("urlkey")):
        by_url: dict[str, list[UrlCheck]] = {}
        for check in sorted(group, key=lambda check: (check.timestamp, check.status == 200)):
            if url := normalize(check.url):
                by_url.setdefault(url, []).append(check)
        yield from by_url.items()


def _add(found: CaptureHistory, url: str, checks: list[UrlCheck]) -> None:
    checks = _without_patches(checks)
    if not (captured := [check for check in checks if check.status]):
        return
    good = [check for check in captured if check.status == 200 and check.sha256]
    scopes = [check.scope for check in captured if check.scope and check.kind != CrawlKind.IMPORT]
    reason = ScopeReason(scopes[-1]) if scopes else None
    prior_rate = _prior_rate(url, (good or captured)[-1])
    # Embeds come with their pages. Of the supporting files, only sitemaps lead to anything new.
    is_sitemap = reason is ScopeReason.SUPPORT and bool(good) and prior_rate != PAGE_RATE
    if url.endswith("/robots.txt") or (
        reason in (ScopeReason.EMBED, ScopeReason.SUPPORT) and not is_sitemap
    ):
        return
    # An interrupted body differs from the complete one, although the page has not changed.
    whole = [check for check in good if check.truncated in (None, "length")]
    for check in whole[-RECENT_CHECKS - 1 :]:
        found.page.append(len(found.known))
        found.day.append(to_day(check.timestamp))
        found.content.append(digest_prefix(check.sha256 or ""))
    refreshed = len(list(takewhile(lambda check: check.kind == CrawlKind.REFRESH, good[::-1])))
    found.known.append(
        KnownUrl(url, reason, checks[-1].timestamp, refreshed, _misses(checks), prior_rate)
    )


def _without_patches(checks: list[UrlCheck]) -> list[UrlCheck]:
    """A patch fetches URLs out of turn, so it counts only where it made a URL's first capture."""
    first = next((check for check in checks if check.status == 200), None)
    return [check for check in checks if check.kind != CrawlKind.PATCH or check is first]


def _prior_rate(url: str, check: UrlCheck) -> float:
    mime, status = check.mime or "", check.status or 0
    if 300 <= status < 500:
        return FILE_RATE
    if mime in _PAGE_TYPES or status >= 500:
        return PAGE_RATE
    is_xml = mime.endswith("xml") and not mime.startswith(("image/", "application/vnd."))
    return FEED_RATE if is_xml or url.endswith(".xml.gz") else FILE_RATE


def _misses(checks: list[UrlCheck]) -> int:
    """The crawls that got an error, redirect or failure since the URL's last success.

    A crawl that was only challenged or rate limited learned nothing, and does not count.
    """
    missed, blocked, answered = set(), set(), set()
    for check in reversed(checks):
        if check.status in (200, 206, 304):
            missed.discard(check.crawl)
            break
        missed.add(check.crawl)
        if check.status in inconclusive.STATUSES or check.reason in _INCONCLUSIVE_REASONS:
            blocked.add(check.crawl)
        elif check.status and check.status < 500:
            answered.add(check.crawl)
    return len(missed - (blocked - answered))
