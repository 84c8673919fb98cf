"""The requests of one visit: which are sent, how many at a time, and what came of each."""

import asyncio
import time
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from pathlib import Path
from weakref import WeakValueDictionary

from archiver.http.challenges import challenge_vendor
from archiver.model.crawl_log import BUSY_STATUSES
from archiver.urls import site
from spiders.browser.cache import ResponseCache
from spiders.browser.request import Admission, BrowserRequest, Headers, RequestPolicy
from spiders.browser.response import ProxyResponse
from spiders.browser.visit import MAX_REQUESTS
from spiders.fetch.client import HttpClient
from spiders.fetch.result import FailedFetch, HttpExchange

#: The most requests that all tabs together have at one host at a time.
BURST = 4
#: An event stream never ends. The page gets the events that come within this time.
_EVENT_STREAM_SECONDS = 2
#: PUT, PATCH and DELETE exist to change a site, and no page needs them in order to be shown.
_METHODS = ("GET", "HEAD", "OPTIONS", "POST")
#: Replay answers HEAD from the capture of a GET, and needs none for OPTIONS.
_STORED_METHODS = ("GET", "POST")
_REFUSED, _FAILED = 403, 502


@dataclass(slots=True)
class Upstream:
    """The way to the sites, shared by all visits."""

    client: HttpClient
    standard_headers: Headers
    scratch: Path
    cache: ResponseCache = field(default_factory=ResponseCache)
    _bursts: WeakValueDictionary[str, asyncio.Semaphore] = field(
        default_factory=WeakValueDictionary
    )

    def burst(self, host: str) -> asyncio.Semaphore:
        return self._bursts.setdefault(host, asyncio.Semaphore(BURST))


class Recording:
    """Answers the requests of one visit, and keeps every exchange."""

    def __init__(self, upstream: Upstream, policy: RequestPolicy, document: HttpExchange) -> None:
        """`document` is the page, which the crawl has just fetched."""
        self.exchanges: list[HttpExchange] = []
        self.reloaded: HttpExchange | None = None
        self.outage: FailedFetch | None = None
        self.requested: dict[str, None] = {}
        #: An error of ours, such as a full disk, which must stop the crawl.
        self.error: Exception | None = None
        self._upstream, self._policy, self._document = upstream, policy, document
        self._has_sent_document = False
        self._tasks: dict[Hashable, asyncio.Task[ProxyResponse]] = {}
        self._busy_hosts: set[str] = set()
        self._last_request = time.monotonic()

    async def respond(self, request: BrowserRequest) -> ProxyResponse:
        is_form = request.is_navigation and request.method != "GET"
        if is_form or request.is_from_browser or request.method not in _METHODS:
            return ProxyResponse(_REFUSED)
        if request.method in ("GET", "HEAD") and len(self.requested) < 2 * MAX_REQUESTS:
            self.requested[request.url] = None
        # Only once: after consent, the page may be reloaded and be different.
        is_first = self._is_page(request) and not self._has_sent_document
        self._has_sent_document |= is_first
        # A page that polls gets the same answer each time, as it will in replay.
        varying = map(request.header, ("cookie", "authorization", "origin", "accept"))
        key = (is_first, request.method, request.url, request.body, *varying)
        if (task := self._tasks.get(key)) is None:
            if len(self._tasks) > MAX_REQUESTS:
                return ProxyResponse(_REFUSED)
            self._last_request = time.monotonic()
            task = self._tasks[key] = asyncio.create_task(self._respond_once(request, is_first))
        # A request that the page abandons is still recorded whole.
        return await asyncio.shield(task)

    async def finish(self, seconds: float, deadline: float) -> None:
        """Wait for the requests under way, for `seconds` after the last began."""
        if pending := [task for task in self._tasks.values() if not task.done()]:
            timeout = min(self._last_request + seconds, deadline) - time.monotonic()
            await asyncio.wait(pending, timeout=max(timeout, 0))
        await self.cancel()

    async def cancel(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    def _is_page(self, request: BrowserRequest) -> bool:
        return request.is_navigation and request.url == self._document.url

    async def _respond_once(self, request: BrowserRequest, is_first: bool) -> ProxyResponse:
        cache, scratch = self._upstream.cache, self._upstream.scratch
        try:
            if is_first:
                return await ProxyResponse.of(self._document, scratch)
            if not self._is_page(request) and (cached := cache.get(request)):
                return cached
            if (admission := await self._policy(request.url)) is None:
                return ProxyResponse(_REFUSED)
            if (exchange := await self._send(request, admission)) is None:
                return ProxyResponse(_FAILED)
            try:
                response = await ProxyResponse.of(exchange, scratch)
            finally:
                if request.method not in _STORED_METHODS:
                    exchange.close()
        except Exception as error:
            self.error = error
            return ProxyResponse(_FAILED)
        cache.put(request, exchange, response)
        return response

    async def _send(self, request: BrowserRequest, admission: Admission) -> HttpExchange | None:
        """The exchange, if there is one that the page should get."""
        upstream, host = self._upstream, site(request.url)
        async with upstream.burst(host):
            if host in self._busy_hosts:
                return None
            try:
                fetch = await upstream.client.send(
                    request.forwarded(upstream.standard_headers, admission.cookies),
                    private_ok=admission.private_ok,
                    longest_body=admission.longest_body,
                    longest_time=_longest_time,
                )
            except (ValueError, LookupError):
                # The URL is invalid for some library. That must not stop the crawl.
                return None
        if isinstance(fetch, FailedFetch):
            self.outage = fetch if fetch.failure.is_outage else self.outage
            return None
        fetch = replace(fetch, url=request.url)
        if request.method in _STORED_METHODS:
            self.exchanges.append(fetch)
        if self._is_page(request):
            self.reloaded = fetch
        if fetch.status in BUSY_STATUSES:
            self._busy_hosts.add(host)
        # To run a bot challenge's script would be trying to pass it.
        return None if challenge_vendor(fetch.head) else fetch


def _longest_time(mime: str) -> float | None:
    is_stream = mime in ("text/event-stream", "multipart/x-mixed-replace")
    return _EVENT_STREAM_SECONDS if is_stream else None
