"""Every use of an undocumented part of Scrapy.

Scrapy's downloader and scraper are replaced because the scraper reads each whole body to count its
size, and because their queues and extra tasks make a fetch cost much more CPU.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from typing import Any

from pydispatch import dispatcher  # type: ignore[import-untyped]
from scrapy import Request, Spider
from scrapy.core.downloader import Downloader
from scrapy.core.scraper import Scraper
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

Download = Callable[[Request], Coroutine[Any, Any, Response]]


class EngineControl:
    """Wakes and stops Scrapy's engine."""

    def __init__(self, crawler: Crawler) -> None:
        self._engine = crawler.engine
        self._closing: asyncio.Task[None] | None = None

    def wake(self) -> None:
        """Have the engine ask for requests now. Otherwise it would sleep for five seconds."""
        if slot := self._engine._slot:
            slot.nextcall.schedule()

    def stop(self, reason: str) -> None:
        """Cancel the downloads, and close the spider once the items in progress are done."""
        downloader, slot = self._engine.downloader, self._engine._slot
        assert isinstance(downloader, TaskDownloader)
        for task in downloader.tasks:
            task.cancel()
        if slot and slot.closing is None and self._closing is None:
            self._closing = asyncio.create_task(self._engine.close_spider_async(reason=reason))


class TaskDownloader(Downloader):
    """A downloader that runs `download` in one task for each request, with no queue by host."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.tasks: set[asyncio.Task[Response]] = set()
        self.has_middlewares = bool(self.middleware.middlewares)

    def handler(self, scheme: str) -> Any:
        if handler := self.handlers._get_handler(scheme):
            return handler
        raise NotConfigured(f"No download handler for {scheme} could be loaded.")

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Any]:
        # Not counted as active: the engine itself waits for each request before it closes.
        task = asyncio.create_task(self.download(request))
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)
        return Deferred.fromFuture(task)

    async def download(self, request: Request) -> Response:
        raise NotImplementedError

    async def run_middlewares(self, download: Download, request: Request) -> Response | Request:
        return await self.middleware.download_async(download, request)


class TaskScraper(Scraper):
    """A scraper that runs `scrape` in one task for each response, where Scrapy's takes three."""

    def __init__(self, crawler: Crawler) -> None:
        # Scrapy's constructor would build a second instance of every middleware and pipeline.
        vars(self).update(vars(crawler.engine.scraper))
        self.has_middlewares = bool(self.spidermw.middlewares)

    def install(self) -> None:
        """No setting names the scraper. Call this before the engine opens its own."""
        self.crawler.engine.scraper = self

    def enqueue_scrape(self, result: Response | Failure, request: Request) -> Deferred[None]:
        return Deferred.fromFuture(asyncio.create_task(self.scrape(result, request)))

    async def scrape(self, result: Response | Failure, request: Request) -> None:
        raise NotImplementedError

    async def run_middlewares(
        self, parse: Callable[[Response], Iterable[object]], response: Response, request: Request
    ) -> AsyncIterator[object]:
        async def call_spider(result: Response | Failure, _request: Request) -> Iterable[object]:
            if isinstance(result, Failure):
                result.raiseException()
            return parse(result)

        return await self.spidermw.scrape_response_async(call_spider, response, request)

    def run_pipelines(self, item: object) -> Awaitable[object]:
        return self.itemproc.process_item_async(item)


def has_receivers(crawler: Crawler, signal: object) -> bool:
    """Checking is several times cheaper than sending a signal that nothing receives."""
    for sender in (crawler, dispatcher.Any):
        connected = dispatcher.connections.get(id(sender), ())
        if signal in connected or dispatcher.Any in connected:
            return True
    return False
