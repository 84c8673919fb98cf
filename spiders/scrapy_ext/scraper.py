"""Scrapy's scraper: a response passes the spider middlewares, the spider and the item pipelines."""

import asyncio
from typing import Protocol, cast

from scrapy import Request, signals
from scrapy.exceptions import CloseSpider, DropItem, IgnoreRequest, NotSupported
from scrapy.http import Response
from twisted.python.failure import Failure

from pipelines.items import FetchItem
from spiders.parse.result import ParsedItem
from spiders.scrapy_ext.crawler import WorkerCrawler
from spiders.scrapy_ext.engine import TaskScraper, has_receivers
from spiders.scrapy_ext.messages import (
    DOWNLOADED,
    PARENT,
    DownloadFailed,
    FetchResponse,
    crawl_request_of,
)


class FetchCallbacks(Protocol):
    """The spider's callback and errback."""

    def parse(self, response: Response) -> list[ParsedItem]: ...
    def parse_failure(self, failure: Failure) -> list[ParsedItem]: ...


class DirectScraper(TaskScraper):
    """Runs the spider and the pipelines, and reports every request's outcome to the worker.

    An error stops the crawl, where Scrapy's own scraper would log it and lose the URL.
    """

    def __init__(self, crawler: WorkerCrawler) -> None:
        super().__init__(crawler)
        self._worker, self._spider = crawler.worker, cast(FetchCallbacks, crawler.spider)

    async def scrape(self, result: Response | Failure, request: Request) -> None:
        downloaded: FetchResponse | DownloadFailed | None = request.meta.pop(DOWNLOADED, None)
        try:
            if isinstance(result, Response):
                await self._scrape_response(result, request)
            elif isinstance(downloaded, DownloadFailed) and result.check(
                DownloadFailed, IgnoreRequest
            ):
                await self._scrape_failure(downloaded)
            elif not isinstance(result.value, IgnoreRequest):
                result.raiseException()
            elif isinstance(downloaded, FetchResponse):
                self._ignore(downloaded, _describe(result.value))
            else:
                self._worker.request_dropped(crawl_request_of(request), _describe(result.value))
        except CloseSpider:
            self._worker.stop()
        except asyncio.CancelledError as error:
            # Downloads are cancelled when the crawl ends. Their URLs stay queued.
            if not self._worker.has_ended:
                self._worker.fail(error)
        except Exception as error:
            self._worker.fail(error)
        finally:
            for response in (downloaded, result):
                if isinstance(response, FetchResponse):
                    response.close()

    async def _scrape_failure(self, error: DownloadFailed) -> None:
        if error.fetch.failure.is_outage:
            self._worker.request_postponed(error.crawl_request, error.fetch)
            return
        for item in self._spider.parse_failure(Failure(error)):
            await self._process(item, None)

    async def _scrape_response(self, response: Response, request: Request) -> None:
        if self.has_middlewares:
            await self._scrape_with_middlewares(response, request)
            return
        for item in self._spider.parse(response):
            # So that a batch of pages is all parsed and then all compressed. The processor's cache
            # cannot hold the code of both, and alternating costs 5% more.
            await asyncio.sleep(0)
            await self._process(item, response)

    async def _scrape_with_middlewares(self, response: Response, request: Request) -> None:
        crawl_request = crawl_request_of(request)
        parsed: list[ParsedItem] = []

        def parse(response: Response) -> list[ParsedItem]:
            parsed.extend(self._spider.parse(response))
            return parsed.copy()

        note = "removed by a spider middleware"
        try:
            outputs = [each async for each in await self.run_middlewares(parse, response, request)]
        except IgnoreRequest as error:
            outputs, note = [], _describe(error)
        except CloseSpider:
            raise
        except Exception:
            await self._signal(signals.spider_error, failure=Failure(), response=response)
            raise
        # Requests go first, so that no commit holds the page without them.
        for output in outputs:
            if isinstance(output, Request):
                output.meta[PARENT] = crawl_request
                self.crawler.engine.crawl(output)
        for output in outputs:
            if output is not None and not isinstance(output, Request):
                await self._process(output, response)
        if crawl_request.is_in_flight and parsed:
            self._worker.item_dropped(parsed[0], note)
        elif crawl_request.is_in_flight:
            self._ignore(response, note)

    def _ignore(self, response: Response, note: str) -> None:
        """Drop a response and its links. It is parsed for its log entry and robots.txt rules."""
        for item in self._spider.parse(response):
            item.result = item.result._replace(outlinks=None, target=None, visit=None)
            self._worker.item_dropped(item, note)

    async def _process(self, item: object, response: Response | None) -> None:
        """Run the item pipelines, on the spider's item or on one from a spider middleware."""
        request = item.result.request if isinstance(item, FetchItem) else None
        if request and not request.is_in_flight:
            # A middleware yielded the item twice.
            return
        try:
            output = await self.run_pipelines(item)
        except DropItem as error:
            if request and request.is_in_flight:
                self._worker.item_dropped(cast(ParsedItem, item), _describe(error))
            await self._signal(signals.item_dropped, item=item, response=response, exception=error)
            return
        except Exception:
            await self._signal(signals.item_error, item=item, response=response, failure=Failure())
            raise
        if request and request.is_in_flight:
            raise NotSupported(
                f"An item pipeline did not return the item for {request.entry.url}. "
                "It must return the item or raise DropItem."
            )
        await self._signal(signals.item_scraped, item=output, response=response)

    async def _signal(self, signal: object, **arguments: object) -> None:
        if has_receivers(self.crawler, signal):
            await self.signals.send_catch_log_async(signal, spider=self.crawler.spider, **arguments)


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")
