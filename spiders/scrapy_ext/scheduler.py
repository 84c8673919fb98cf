"""Scrapy's scheduler, backed by a worker's frontier."""

from typing import Self, cast

from scrapy import Request
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler

from spiders.scrapy_ext.crawler import WorkerCrawler
from spiders.scrapy_ext.engine import EngineControl
from spiders.scrapy_ext.messages import PARENT, scrapy_request
from spiders.scrapy_ext.scraper import DirectScraper


class FrontierScheduler(BaseScheduler):
    """Gives Scrapy's engine the worker's requests."""

    def __init__(self, crawler: WorkerCrawler) -> None:
        self._crawler, self._worker = crawler, crawler.worker
        self._has_started = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        crawler = cast(WorkerCrawler, crawler)
        # The scheduler is the last component built before the engine opens its scraper.
        DirectScraper(crawler).install()
        return cls(crawler)

    def close(self, reason: str) -> None:
        self._worker.stop()

    def has_pending_requests(self) -> bool:
        """Other workers may send URLs at any time, so only the worker can end the crawl."""
        return True

    def enqueue_request(self, request: Request) -> bool:
        """Queue the URL of a request from a user's component. Nothing else of it is kept."""
        return self._worker.add_url(request.url, request.meta.get(PARENT))

    def next_request(self) -> Request | None:
        if not self._has_started:
            self._has_started = True
            self._worker.start(EngineControl(self._crawler))
        request = self._worker.next_request()
        return scrapy_request(request) if request else None
