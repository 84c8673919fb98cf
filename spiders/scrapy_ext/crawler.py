"""The Scrapy crawler of one worker, and the interface through which components reach the worker."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.settings import Settings as ScrapySettings

from archiver.settings import Settings
from archiver.settings.sites import SiteTable
from pipelines.items import ItemListener
from pipelines.spool.spool import Spool
from spiders.browser.errors import BrowserUnavailable
from spiders.browser.request import Admission
from spiders.fetch.result import FailedFetch, HttpExchange
from spiders.logins.crawl_logins import CrawlLogins
from spiders.parse.result import ParsedItem
from spiders.scheduler.scheduler import CrawlRequest
from spiders.scrapy_ext.engine import EngineControl


class RequestSource(ItemListener, Protocol):
    """The worker, as Scrapy's components see it.

    Until the crawl ends, each request ends in exactly one of `item_stored`, `item_dropped`,
    `request_dropped`, `request_postponed` and `fail`.
    """

    def start(self, engine: EngineControl) -> None:
        """The engine is running."""

    def stop(self) -> None:
        """End the crawl as Ctrl-C does, unless it has ended."""

    def fail(self, error: BaseException) -> None:
        """End the crawl with no further commit. Unfinished URLs stay queued."""

    def next_request(self) -> CrawlRequest | None:
        """None if nothing is due. The worker wakes the engine when something is."""

    def add_url(self, url: str, parent: CrawlRequest | None) -> bool:
        """Give the frontier a URL from a user's component. False if it cannot be taken."""

    def item_dropped(self, item: ParsedItem, note: str) -> None:
        """Log the item's URLs as refused, and store nothing."""

    def request_dropped(self, request: CrawlRequest, note: str) -> None:
        """Log a request that was never sent as refused."""

    def request_postponed(self, request: CrawlRequest, fetch: FailedFetch) -> None:
        """The proxy or the network is down, so the URL stays queued."""


class VisitRules(Protocol):
    """The worker's decisions on the browser, as the download handler sees them."""

    def begin(self, request: CrawlRequest, exchange: HttpExchange) -> bool:
        """Whether to load this response in the browser."""

    async def admit(self, page: CrawlRequest, url: str) -> Admission | None:
        """Whether a request of the page may be sent."""

    def do_without(self, error: BrowserUnavailable) -> None:
        """Go on with no browser, or raise if the crawl must have one."""


class DownloadOptions(NamedTuple):
    """What a download handler is built from."""

    settings: Settings
    #: The folder for long bodies.
    scratch: Path
    sites: SiteTable
    logins: CrawlLogins
    #: The most bytes to download for a request, given the response's media type.
    longest_body: Callable[[CrawlRequest, str], int]
    visits: VisitRules


class WorkerCrawler(Crawler):
    """Scrapy's crawler, with the parts of a worker that components take in `from_crawler`."""

    def __init__(
        self,
        spider: type[Spider],
        settings: ScrapySettings,
        worker: RequestSource,
        spool: Spool,
        download_options: DownloadOptions,
    ) -> None:
        super().__init__(spider, settings)
        self.worker, self.spool, self.download_options = worker, spool, download_options
        #: The one instance of each download handler class.
        self.download_handlers: dict[type, object] = {}
