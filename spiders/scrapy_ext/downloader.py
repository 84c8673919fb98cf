"""Scrapy's downloader: a request passes the downloader middlewares and the download handler."""

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, NotSupported
from scrapy.http import Response

from spiders.scrapy_ext.engine import TaskDownloader, has_receivers
from spiders.scrapy_ext.messages import (
    CRAWL_REQUEST,
    DOWNLOADED,
    PARENT,
    DownloadFailed,
    FetchResponse,
    crawl_request_of,
)

#: The most times that middlewares may replace a request before it is sent.
_MAX_REPLACEMENTS = 20


class DirectDownloader(TaskDownloader):
    """Downloads each request at most once, and returns only responses that came from the site."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._http, self._https = self.handler("http"), self.handler("https")

    def needs_backout(self) -> bool:
        return bool(self._http.is_full or self._https.is_full)

    async def download(self, request: Request) -> Response:
        if not self.has_middlewares:
            return await self._send(request, request)
        result = await self._pass_middlewares(request)
        downloaded: FetchResponse | DownloadFailed | None = request.meta.get(DOWNLOADED)
        if downloaded is None:
            raise IgnoreRequest(f"replaced by {result!r}")
        if isinstance(downloaded, DownloadFailed):
            raise downloaded
        if isinstance(result, FetchResponse) and result.exchanges[0] is downloaded.exchanges[0]:
            return result
        return downloaded

    async def _pass_middlewares(self, original: Request) -> Response | Request:
        crawl_request, request = crawl_request_of(original), original
        for _ in range(_MAX_REPLACEMENTS):
            result = await self.run_middlewares(lambda r: self._send(r, original), request)
            if isinstance(result, Response):
                return result
            if result.url != original.url:
                result.meta[PARENT] = crawl_request
                self.crawler.engine.crawl(result)
                return result
            if DOWNLOADED in original.meta:
                # A retry now would ignore the politeness delay. The frontier decides on retries.
                return result
            request = result
            request.meta[CRAWL_REQUEST] = crawl_request
        raise NotSupported(f"Downloader middlewares keep replacing the request for {original.url}.")

    async def _send(self, request: Request, original: Request) -> Response:
        handler = self._https if request.url.startswith("https:") else self._http
        self._signal(signals.request_reached_downloader, request=request)
        try:
            response: Response = await handler.download_request(request)
        except DownloadFailed as error:
            original.meta[DOWNLOADED] = error
            raise
        else:
            original.meta[DOWNLOADED] = response
            self._signal(signals.response_downloaded, request=request, response=response)
            return response
        finally:
            self._signal(signals.request_left_downloader, request=request)

    def _signal(self, signal: object, **arguments: object) -> None:
        if has_receivers(self.crawler, signal):
            self.signals.send_catch_log(signal, spider=self.crawler.spider, **arguments)
