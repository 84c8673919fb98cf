"""Scrapy's download handler for HTTP and HTTPS."""

import re
import time
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Self, cast

from scrapy import Request
from scrapy.exceptions import NotSupported

from archiver.model.crawl_log import FetchFailure
from archiver.urls import without_userinfo
from spiders.browser.errors import BrowserUnavailable, check_sandbox
from spiders.browser.request import Admission
from spiders.browser.visit import PageVisit
from spiders.fetch.client import HttpClient
from spiders.fetch.pdf_links import PdfLinkReader
from spiders.fetch.request import RequestTarget
from spiders.fetch.result import FailedFetch, Fetch, HttpExchange
from spiders.fetch.session import Sessions, SiteSession
from spiders.logins.site_login import LoginContext
from spiders.scheduler.scheduler import CrawlRequest
from spiders.scope.claims import ScopeClaim
from spiders.scope.rules import FetchRole
from spiders.scrapy_ext.crawler import DownloadOptions, WorkerCrawler
from spiders.scrapy_ext.messages import DownloadFailed, FetchResponse, crawl_request_of

if TYPE_CHECKING:
    from spiders.browser.recorder import BrowserRecorder

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
#: The HTTP client relies on its own values for these.
_RESERVED = {"Host", "Connection", "Content-Length", "Transfer-Encoding", "Upgrade"}
_SECRET_LINE = re.compile(rb"\r\n((?:Proxy-)?Authorization):[^\r]*")
_CONDITIONAL = ("If-None-Match", "If-Modified-Since")

HeaderList = list[tuple[str, str]]


class HttpDownloadHandler:
    """Fetches with the exact-bytes HTTP client, then loads the page in the browser if need be."""

    lazy = False

    def __init__(self, options: DownloadOptions) -> None:
        settings = options.settings
        self.client = HttpClient(
            settings.crawl,
            settings.archive.contact,
            options.scratch,
            languages=settings.scope.languages,
            sites=options.sites,
            logins=options.logins.session_for,
        )
        self._sites, self._logins = options.sites, options.logins
        self._login_context = LoginContext(self.client, settings, options.scratch)
        self._settings, self._longest_body = settings.crawl, options.longest_body
        self._options, self._visits = options, options.visits
        self._recorder: BrowserRecorder | None = None
        self._sessions = Sessions()
        self._pdf_links = PdfLinkReader(settings.index)
        self._is_closed = False

    @classmethod
    def from_crawler(cls, crawler: WorkerCrawler) -> Self:
        # Scrapy asks once for each scheme, but the limits on sockets and addresses cover both.
        if cls not in crawler.download_handlers:
            crawler.download_handlers[cls] = cls(crawler.download_options)
        return cast(Self, crawler.download_handlers[cls])

    @property
    def is_full(self) -> bool:
        """Whether another request would have to wait for a socket."""
        return self.client.is_full

    async def download_request(self, request: Request) -> FetchResponse:
        crawl_request, headers = crawl_request_of(request), _checked_headers(request)
        url = without_userinfo(request.url)
        try:
            if login := self._logins.find(url):
                # The last capture may be the page as a visitor with no login sees it.
                headers = [header for header in headers if header[0] not in _CONDITIONAL]
                send = partial(self._fetch, url, headers, crawl_request)
                fetch = await self._logins.fetch(self._login_context, login, url, send)
            else:
                fetch = await self._fetch(url, headers, crawl_request)
        except (ValueError, LookupError) as error:
            # The URL is invalid for some library. That must not stop the crawl.
            failure, now = FetchFailure.CONNECTION, time.time()
            fetch = FailedFetch(
                url=request.url, started=now, duration=0, failure=failure, detail=repr(error)
            )
        if isinstance(fetch, FailedFetch):
            raise DownloadFailed(crawl_request, fetch)
        previous = crawl_request.previous
        is_changed = not previous or previous.capture.sha256 != fetch.measure.sha256
        if is_changed and self._pdf_links.accepts(fetch):
            fetch = await self._pdf_links.with_links(fetch)
        if headers and (names := _SECRET_LINE.findall(fetch.request)):
            # Passwords are never stored.
            withheld = (*fetch.withheld_from_request, *map(bytes.decode, names))
            stored = _SECRET_LINE.sub(b"", fetch.request)
            fetch = replace(fetch, request=stored, withheld_from_request=withheld)
        try:
            is_visited = self._visits.begin(crawl_request, fetch)
            visit = await self._visit(crawl_request, fetch) if is_visited else None
        except BaseException:
            fetch.close()
            raise
        response = FetchResponse.of(request, (fetch, *(visit.exchanges if visit else ())), visit)
        if visit and visit.outage:
            # The page stays queued, and is visited again once the network is back.
            response.close()
            raise DownloadFailed(crawl_request, visit.outage)
        return response

    async def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self._pdf_links.close()
            if self._recorder:
                await self._recorder.close()
            await self.client.close()

    async def _visit(self, request: CrawlRequest, page: HttpExchange) -> PageVisit | None:
        try:
            if self._recorder is None:
                check_sandbox(self._settings.browser_sandbox)
                # Importing Playwright takes time that a crawl with no visit should not pay.
                from spiders.browser.recorder import BrowserRecorder

                options = self._options
                self._recorder = BrowserRecorder(self.client, options.settings, options.scratch)
            seconds = self._sites.crawl(request.site.host).browser_timeout
            return await self._recorder.visit(page, partial(self._admit, request), seconds)
        except BrowserUnavailable as error:
            self._visits.do_without(error)
            return None

    async def _admit(self, page: CrawlRequest, url: str) -> Admission | None:
        if (login := self._logins.find(url)) is None:
            return await self._visits.admit(page, url)
        # Another site's page could act with the login, and its screenshot and text are public.
        # What it embeds is left for the frontier.
        if (own := self._logins.find(page.entry.url)) is None or own.site != login.site:
            return None
        admission = await self._visits.admit(page, url)
        if admission and await self._logins.open(self._login_context, login, url):
            return None
        return admission

    async def _fetch(self, url: str, headers: HeaderList, request: CrawlRequest) -> Fetch:
        site, settings = request.site, self._sites.crawl(request.site.host)
        session = SiteSession.load(site.saved_session)
        in_session = self._sessions.request(url, session)
        if cookies := in_session.cookie_header:
            headers = _with_cookies(headers, cookies)
        # A site that is not down has served its robots.txt, unless that is being ignored.
        has_answered = request.role is not FetchRole.ROBOTS and (
            settings.robots == "obey" or site.pages > 1
        )
        fetch = await self.client.fetch(
            url,
            headers,
            private_ok=request.private_ok,
            longest_body=partial(self._longest_body, request),
            spelled=in_session.spelled,
            via=_referring_page(request),
            has_answered=has_answered,
            will_retry=request.entry.tries < settings.retries,
        )
        if isinstance(fetch, HttpExchange):
            fetch = self._sessions.learn(fetch, in_session, session, is_first=site.pages == 1)
            site.saved_session = session.save()
        return fetch


def _checked_headers(request: Request) -> HeaderList:
    """The request's headers. Raises if a middleware asked for what the client cannot do."""
    if request.method != "GET" or request.body:
        raise NotSupported(f"The request for {request.url} must be a GET with no body.")
    if request.meta.get("proxy"):
        raise NotSupported("A request cannot choose its proxy. Set crawl.proxy.")
    if not request.headers:
        return []
    headers = [
        (name.decode("latin-1"), value.decode("latin-1"))
        for name, values in request.headers.items()
        for value in values
    ]
    for name, _ in headers:
        if name in _RESERVED or not _HEADER_NAME.fullmatch(name):
            raise NotSupported(f"A request cannot set the header {name!r}.")
    return headers


def _with_cookies(headers: HeaderList, cookies: str) -> HeaderList:
    """A request may have only one Cookie header."""
    given = [value for name, value in headers if name == "Cookie"]
    others = [(name, value) for name, value in headers if name != "Cookie"]
    return [*others, ("Cookie", "; ".join([*given, cookies]))]


def _referring_page(request: CrawlRequest) -> str | None:
    entry = request.entry
    if request.role is FetchRole.ROBOTS:
        return None
    if entry.via is None and entry.scope_state.has(ScopeClaim.PLANNED):
        # A refresh does not know which page embedded an image, so it names the home page.
        home = RequestTarget.of(entry.url).origin + "/"
        return None if home == entry.url else home
    return entry.via
