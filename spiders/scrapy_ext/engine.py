"""Our parts as Scrapy's engine knows them. Every call to a private part of Scrapy is here."""

import asyncio
from typing import TYPE_CHECKING, Any, Self, cast

from scrapy import Request, Spider
from scrapy.core.downloader import Downloader
from scrapy.core.scheduler import BaseScheduler
from scrapy.core.scraper import Scraper
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.logformatter import LogFormatter
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

if TYPE_CHECKING:
    from spiders.national import NationalSpider


def wake(crawler: Crawler) -> None:
    """Have the engine ask for requests now. Left alone, it would sleep for five seconds."""
    if crawler.engine and (slot := crawler.engine._slot):
        slot.nextcall.schedule()


class FrontierScheduler(BaseScheduler):
    def __init__(self, spider: "NationalSpider") -> None:
        self._spider = spider

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        # No setting names the scraper. This is the last moment before the engine opens it.
        crawler.engine.scraper = DirectScraper(crawler)
        return cls(cast("NationalSpider", crawler.spider))

    def has_pending_requests(self) -> bool:
        return not self._spider.has_ended

    def enqueue_request(self, request: Request) -> bool:
        """Links reach the frontier with their page's item, so that one commit holds both."""
        return False

    def next_request(self) -> Request | None:
        return self._spider.next_request()


class ExactHandler:
    """The response is only an envelope: the exchange itself is in the request's `meta`."""

    lazy = False

    def __init__(self, spider: "NationalSpider") -> None:
        self._spider = spider

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(cast("NationalSpider", crawler.spider))

    async def download_request(self, request: Request) -> Response:
        await self._spider.download(request)
        return Response(request.url, request=request)

    async def close(self) -> None:
        await self._spider.client.close()


class DirectDownloader(Downloader):
    """Scrapy's downloader, less its queue for each host, which the scheduler makes needless."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._handle = self.handlers._handlers["http"].download_request

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Any]:
        # Not counted as active: the engine itself waits for each request before it closes.
        if self.middleware.middlewares:
            return _deferred(self.middleware.download_async(self._handle, request))
        return _deferred(self._handle(request))


class DirectScraper(Scraper):
    """Hands a response to the spider and its item to the pipelines, in one task and not three.

    An error in either stops the crawl, where Scrapy's own scraper would log it and go on.
    """

    def enqueue_scrape(self, result: Response | Failure, request: Request) -> Deferred[None]:
        return _deferred(self._scrape_directly(result))

    async def _scrape_directly(self, result: Response | Failure) -> None:
        spider = cast("NationalSpider", self.crawler.spider)
        if isinstance(result, Failure):
            spider.fail(result.value)
            return
        try:
            for item in spider.parse(result):
                # So that a batch of pages is all parsed and then all compressed: the processor's
                # cache cannot hold both jobs, and taking turns costs a twentieth more.
                await asyncio.sleep(0)
                await self.itemproc.process_item_async(item)
        except Exception as error:
            spider.fail(error)


def _deferred(coroutine: Any) -> Deferred[Any]:
    return Deferred.fromFuture(asyncio.create_task(coroutine))


class QuietLog(LogFormatter):
    """The crawl keeps its own log."""

    def crawled(self, *_details: Any) -> None:  # type: ignore[override]
        return None
