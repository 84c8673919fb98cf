"""Looks up a URL's previous captures for the crawler, during a refresh."""

import time
from collections.abc import Iterable
from contextlib import closing
from itertools import islice

from archiver.access.rulebook import Rulebook
from archiver.access.view import CaptureView
from archiver.catalog import history
from archiver.errors import Damaged, Missing, Unavailable
from archiver.http.head import ResponseHead
from archiver.model import inconclusive
from archiver.model.capture import Capture, RecordLocation, Selection
from archiver.model.crawl import CrawlKind
from archiver.model.rules import UNRESTRICTED, AccessFilter, Visitor
from archiver.ops import trials
from archiver.settings.refreshing import RefreshSettings
from archiver.storage.responses import CHECKED_AHEAD, open_record
from archiver.storage.storage import Storage
from archiver.urls import KeyRange, normalize, surt_key
from spiders.frontier.previous_captures import PreviousCapture
from spiders.recrawl.history import KnownUrl, to_day
from spiders.recrawl.planner import DAY, RECENT_CHECKS
from spiders.scope.rules import FetchRole

# A link that was fetched and found to be foreign or missing is checked again after this many days.
_RECHECK_DAYS = 30


class RefreshState:
    """The previous captures for a refresh. A resumed one has no plan, and fetches in full."""

    def __init__(
        self, storage: Storage, settings: RefreshSettings, planned: Iterable[KnownUrl]
    ) -> None:
        self._storage, self._view = storage, CaptureView(storage, UNRESTRICTED)
        self._planned = {known.url: known for known in planned}
        self._full_every = settings.full_every
        self._store_is_down = False
        rulebook = Rulebook(storage.catalog, storage.writable_stores)
        on_crawls = (rule for rule in rulebook.rules() if rule.crawl)
        crawls = storage.crawls()
        self._public_crawls = AccessFilter.of(on_crawls, Visitor(), crawls)
        # A save followed none of its page's links, so it does not stand for a crawl of the page.
        saves = {crawl.name for crawl in crawls if crawl.kind is CrawlKind.SAVE}
        # Nor does a trial, which may be discarded.
        self._ignored = saves | trials.with_patches(rulebook, crawls)

    def earlier(self, url: str) -> PreviousCapture | None:
        if (known := self._planned.get(url)) is None or not (same := self._latest_version(url)):
            return None
        is_full = (known.refreshed + 1) % self._full_every == 0
        # Checking a large original would block the crawl. Dedup does that in a thread.
        stored = same[0].original or same[0].place
        is_full |= max(same[0].size or 0, stored.length) > CHECKED_AHEAD
        # Its scripts may show new content from the same HTML, and the browser needs that HTML.
        is_full = is_full or bool(self._view.renderings(same[0]))
        # After a 304, this crawl would show what another captured with a login.
        is_full |= not self._public_crawls.admits(same[0])
        head = None if is_full or self._store_is_down else self._head_for_revalidation(same)
        return PreviousCapture(same[0], _conditional_headers(head) if head else ())

    def wants(self, url: str, role: FetchRole) -> bool:
        key = surt_key(url)
        since = int(time.time() - _RECHECK_DAYS * DAY) * 1000
        selection = Selection(keys=(KeyRange.exactly(key),))
        with closing(self._view.captures(selection, reverse=True)) as captures:
            latest = next((each for each in captures if each.crawl not in self._ignored), None)
        if latest is not None:
            # A failed page is retried through the plan. A foreign embed is never in it.
            return role is not FetchRole.PAGE and _should_retry(latest, since)
        with self._storage.catalog.read() as connection:
            return role is not FetchRole.PAGE or not history.was_refused(connection, key, since)

    def _latest_version(self, url: str) -> list[Capture]:
        """The captures of the URL's latest complete content, newest first."""
        selection, same = Selection(keys=(KeyRange.exactly(surt_key(url)),)), list[Capture]()
        with closing(self._view.captures(selection, reverse=True)) as captures:
            crawled = (each for each in captures if each.crawl not in self._ignored)
            for capture in islice(crawled, RECENT_CHECKS):
                if (capture.status, capture.method) != (200, "GET") or normalize(
                    capture.url
                ) != url:
                    continue
                is_whole = capture.sha256 and not capture.truncated
                if not is_whole or (same and capture.sha256 != same[0].sha256):
                    break
                same.append(capture)
        return same

    def _head_for_revalidation(self, captures: list[Capture]) -> ResponseHead | None:
        """The URL's own latest head. A 304 has none, and its original may be another URL's."""
        latest = captures[0]
        try:
            heads = (self._head_at(capture.place) for capture in captures)
            head = next((head for head in heads if head.status == 200), None)
            # A 304 would be replayed from this record, so it must be intact, and of the same type.
            shown = self._head_at(latest.original or latest.place, latest.digest)
        except Unavailable:
            self._store_is_down = True
            return None
        except (Damaged, Missing):
            return None
        return head if head and shown.get("content-type") == head.get("content-type") else None

    def _head_at(self, place: RecordLocation, digest: str | None = None) -> ResponseHead:
        with open_record(self._storage, place, digest) as record:
            return record.head


def _should_retry(capture: Capture, since: int) -> bool:
    status = capture.status or 0
    was_interrupted = capture.truncated not in (None, "length")
    if status >= 500 or status in inconclusive.STATUSES or was_interrupted:
        return True
    return status >= 400 and to_day(capture.timestamp) * DAY * 1000 < since


def _conditional_headers(head: ResponseHead) -> tuple[tuple[str, str], ...]:
    etag, modified = head.get("etag"), head.get("last-modified")
    # A page that was written in the second of its capture may have changed again within it.
    if modified == head.get("date"):
        modified = None
    conditions = {"If-None-Match": etag, "If-Modified-Since": modified}
    return tuple((name, value) for name, value in conditions.items() if value)
