"""The request, response and download error that Scrapy's components pass to each other."""

import sys
from collections.abc import Sequence
from ipaddress import ip_address
from typing import Any

from scrapy import Request
from scrapy.exceptions import NotSupported
from scrapy.http import Headers, HtmlResponse, TextResponse

from spiders.browser.visit import PageVisit
from spiders.fetch.result import FailedFetch, HttpExchange
from spiders.scheduler.scheduler import CrawlRequest

#: Keys of `Request.meta`: the request's `CrawlRequest`; that of the page that it was found on;
#: and the download handler's response or error, whatever the middlewares then made of it.
CRAWL_REQUEST, PARENT, DOWNLOADED = "crawl_request", "crawl_parent", "crawl_downloaded"


def scrapy_request(crawl_request: CrawlRequest) -> Request:
    meta = {"verbatim_url": True, CRAWL_REQUEST: crawl_request}
    request = Request(crawl_request.entry.url, meta=meta)
    if previous := crawl_request.previous:
        request.headers.update([(n, v.encode("latin-1", "ignore")) for n, v in previous.headers])
    return request


def crawl_request_of(request: Request) -> CrawlRequest:
    found: CrawlRequest | None = request.meta.get(CRAWL_REQUEST)
    if found is None or found.entry.url != request.url:
        raise NotSupported(
            f"{request.url} is not from the frontier, so scope and robots.txt have not allowed it. "
            "Queue it with crawler.engine.crawl()."
        )
    return found


class DownloadFailed(Exception):
    """A download got no response. `fetch.failure` says why."""

    def __init__(self, crawl_request: CrawlRequest, fetch: FailedFetch) -> None:
        super().__init__(f"{fetch.url}: {fetch.failure} {fetch.detail}".rstrip())
        self.crawl_request, self.fetch = crawl_request, fetch


class FetchResponse(TextResponse):
    """A Scrapy response with the exact exchanges behind it. Only the exchanges are archived.

    The status, headers and decoded body are those of the first exchange. The body is read on first
    use, which must be before the item has passed the last pipeline and signal handler.
    """

    def __init__(
        self,
        url: str,
        *,
        exchanges: Sequence[HttpExchange],
        visit: PageVisit | None = None,
        **given: Any,
    ) -> None:
        super().__init__(url, **given)
        self.exchanges = exchanges
        #: What the browser saw, if the page was loaded in it.
        self.visit = visit
        self._decoded_body = super().body if "body" in given else None
        self._parsed_headers = Headers(given["headers"]) if "headers" in given else None

    @staticmethod
    def of(
        request: Request, exchanges: Sequence[HttpExchange], visit: PageVisit | None = None
    ) -> "FetchResponse":
        first = exchanges[0]
        kind = HtmlFetchResponse if first.head.mime == "text/html" else FetchResponse
        return kind(
            request.url,
            exchanges=exchanges,
            visit=visit,
            status=first.status,
            request=request,
            protocol=first.head.version,
            ip_address=ip_address(first.address) if first.address else None,
        )

    @property
    def body(self) -> bytes:
        if self._decoded_body is None:
            self._decoded_body = self.exchanges[0].content(sys.maxsize)
        return self._decoded_body

    @property
    def headers(self) -> Headers:
        if self._parsed_headers is None:
            fields = self.exchanges[0].head.headers
            self._parsed_headers = Headers(fields, encoding="latin-1")
        return self._parsed_headers

    @headers.setter
    def headers(self, value: Any) -> None:
        self._parsed_headers = Headers(value)

    def replace(self, *arguments: Any, cls: Any = None, **changes: Any) -> Any:
        if cls is None or issubclass(cls, FetchResponse):
            changes.setdefault("exchanges", self.exchanges)
            changes.setdefault("visit", self.visit)
        return super().replace(*arguments, cls=cls, **changes)

    def close(self) -> None:
        for exchange in self.exchanges:
            exchange.close()


class HtmlFetchResponse(FetchResponse, HtmlResponse):
    """The `FetchResponse` for a web page, which is also Scrapy's `HtmlResponse`."""
