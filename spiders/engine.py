"""Our parts as Scrapy's engine knows them. Every call to a private part of Scrapy is here."""

import logging
from typing import TYPE_CHECKING, Any, Self, cast

from scrapy import Request, Spider
from scrapy.core.downloader import Downloader
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.logformatter import LogFormatter, LogFormatterResult
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

if TYPE_CHECKING:
    from spiders.national import NationalSpider


def wake(crawler: Crawler) -> None:
    """Have the engine ask for requests now. Left alone, it would sleep for five seconds."""
    if crawler.engine and (slot := crawler.engine._slot):
        slot.nextcall.schedule()


class _Part:
    def __init__(self, spider: "NationalSpider") -> None:
        self._spider = spider

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(cast("NationalSpider", crawler.spider))


class FrontierScheduler(_Part, BaseScheduler):
    def has_pending_requests(self) -> bool:
        return not self._spider.has_ended

    def enqueue_request(self, request: Request) -> bool:
        """Links reach the frontier with their page's item, so that one commit holds both."""
        return False

    def next_request(self) -> Request | None:
        return self._spider.next_request()


class ExactHandler(_Part):
    """The response is only an envelope: the exchange itself is in the request's `meta`."""

    lazy = False

    async def download_request(self, request: Request) -> Response:
        await self._spider.download(request)
        return Response(request.url, request=request)

    async def close(self) -> None:
        await self._spider.client.close()


class DirectDownloader(Downloader):
    """Scrapy's downloader, less its queue for each host, which the scheduler makes needless."""

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Any]:
        self.active.add(request)
        return deferred_from_coro(self._fetch(request))

    async def _fetch(self, request: Request) -> Response | Request:
        try:
            return await self.middleware.download_async(
                self.handlers.download_request_async, request
            )
        finally:
            self.active.remove(request)


class QuietLog(LogFormatter):
    """The crawl keeps its own log, and the spider passes on each error to whoever started it."""

    def crawled(self, *_details: Any) -> None:  # type: ignore[override]
        return None

    def scraped(self, *_details: Any) -> None:  # type: ignore[override]
        return None

    def item_error(self, *_details: Any) -> LogFormatterResult:  # type: ignore[override]
        return {"level": logging.DEBUG, "msg": "The crawl stops.", "args": {}}

    def spider_error(self, *_details: Any) -> LogFormatterResult:  # type: ignore[override]
        return self.item_error()
