"""Following links again from pages that turned out to lie nearer to a seed than was thought.

Without this, what `max_depth` cuts off would depend on the order of discovery. The pages are read
from the archive, so no site is fetched twice.
"""

from collections.abc import Collection
from contextlib import closing

from archiver.access.view import CaptureView
from archiver.errors import Damaged, Missing
from archiver.extract.parsing import MAX_SITEMAP_BYTES
from archiver.extract.resources import may_hold_links
from archiver.model.capture import ScopeReason, Selection
from archiver.model.rules import UNRESTRICTED
from archiver.storage.storage import Storage
from archiver.urls import KeyRange, surt_key
from spiders.frontier.queues import FrontierUrl
from spiders.worker.memory import CrawlMemory

_BATCH_SIZE = 200


def follow_stale_pages(
    storage: Storage, crawl: str, memory: CrawlMemory, parts: Collection[int]
) -> None:
    """Process one batch. All of the crawl's files must be stored."""
    cache = memory.frontier.cache
    for entry in cache.hold(memory.stored.stale(parts, _BATCH_SIZE)):
        entry.stale = False
        cache.change(entry)
        reason = memory.scope.at(entry.host).reason(entry.scope_state, entry.found)
        if isinstance(reason, ScopeReason):
            try:
                _follow_again(storage, crawl, memory, entry, reason)
            except (Damaged, Missing):
                # `verify` will name the file. It must not keep the crawl from ending.
                continue


def _follow_again(
    storage: Storage, crawl: str, memory: CrawlMemory, entry: FrontierUrl, reason: ScopeReason
) -> None:
    view, extractor = CaptureView(storage, UNRESTRICTED), memory.extractor
    selection = Selection(keys=(KeyRange.exactly(surt_key(entry.url)),), crawl=crawl)
    with closing(view.captures(selection, reverse=True)) as found:
        capture = next((capture for capture in found if capture.url == entry.url), None)
    if capture and may_hold_links(capture.mime) and (capture.size or 0) <= MAX_SITEMAP_BYTES:
        with view.open(capture) as response:
            head = response.head
            page = extractor.parse(b"".join(response.body()), head, entry.scope_state)
        links = extractor.links(entry.url, head, page)
        memory.follow(entry, extractor.outlinks(entry, reason, head, page, links))
