"""Following links again from pages that turned out to lie nearer to a seed than was thought.

Without this, what `max_depth` cuts off would depend on the order of discovery. The pages are read
from the archive, so no site is asked twice.
"""

from collections.abc import Collection
from contextlib import closing

from archiver.archive import Archive
from archiver.errors import Damaged, Missing
from archiver.extract.parsing import MAX_SITEMAP_BYTES, may_link
from archiver.model.capture import ScopeReason, Selection
from archiver.urls import KeyRange, surt_key
from spiders.frontier.queues import FrontierUrl
from spiders.worker.session import CrawlSession

_AT_ONCE = 200


def take_shortcuts(
    archive: Archive, crawl: str, crawling: CrawlSession, parts: Collection[int]
) -> None:
    """Do some. All of the crawl's files must be stored."""
    ledger = crawling.frontier.ledger
    for entry in ledger.hold(crawling.stored.stale(parts, _AT_ONCE)):
        entry.stale = False
        ledger.change(entry)
        reason = crawling.scope.reason(entry.scope_state, entry.found)
        if isinstance(reason, ScopeReason):
            try:
                _follow_again(archive, crawl, crawling, entry, reason)
            except (Damaged, Missing):
                # `verify` will name the file. It must not keep the crawl from ending.
                continue


def _follow_again(
    archive: Archive, crawl: str, crawling: CrawlSession, entry: FrontierUrl, reason: ScopeReason
) -> None:
    view, scout = archive.unrestricted, crawling.scout
    wanted = Selection(keys=(KeyRange.exactly(surt_key(entry.url)),), crawl=crawl)
    with closing(view.captures(wanted, reverse=True)) as found:
        capture = next((capture for capture in found if capture.url == entry.url), None)
    if capture and may_link(capture.mime) and (capture.size or 0) <= MAX_SITEMAP_BYTES:
        with view.open(capture) as response:
            head = response.head
            page = scout.parse(b"".join(response.body()), head, entry.scope_state)
        links = scout.links(entry.url, head, page)
        crawling.follow(entry, scout.leads(entry, reason, head, page, links))
