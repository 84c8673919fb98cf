"""Probes of `crawl.proxy`: which error pages are its own, and whether it can reach any site."""

import asyncio
import re
import time
from contextlib import suppress
from io import BytesIO

from cachetools import FIFOCache

from archiver.http.body import decode
from archiver.http.head import ResponseHead
from spiders.fetch.pool import ConnectionPool, Route
from spiders.fetch.reader import ResponseReader
from spiders.fetch.request import (
    Proxy,
    RequestTarget,
    connect_request,
    get_request,
    standard_headers,
    with_secrets,
)
from spiders.fetch.result import FetchError

#: What proxies answer when they cannot reach a site. Squid uses 503, and Tinyproxy 500.
PROXY_STATUSES = (500, 502, 503, 504)
_GATEWAY_STATUSES = (502, 504)
#: RFC 6761 reserves `invalid`, so whatever answers for this name is the proxy.
_INVALID_HOST = RequestTarget.of("http://proxy-check.invalid/")
#: Error pages are compared up to this length.
MAX_ERROR_PAGE = 16 * 1024
_PROBE_SECONDS = 10
_CACHE_SECONDS, _MAX_CACHED = 60, 1000
#: Words, numbers and URLs. Only the words are the same in each copy of an error page.
_TOKEN = re.compile(rb"[\w.:/%?&=;~+-]+")
_WORD = re.compile(rb"[A-Za-z]+[.:]?")


class ProxyProbes:
    """Sends test requests to the proxy. They are not archived."""

    def __init__(self, proxy: Proxy, pool: ConnectionPool, agent: str) -> None:
        self._proxy, self._pool, self._agent = proxy, pool, agent
        self._checks: FIFOCache[int, tuple[float, asyncio.Task[bool]]] = FIFOCache(_MAX_CACHED)

    async def is_own_page(self, head: ResponseHead, body: bytes) -> bool:
        """Whether an error, in answer to plain HTTP, was made by the proxy and not by the site."""
        if head.get("x-squid-error") or "error=" in (head.get("proxy-status") or ""):
            return True
        template = _template(head, body)
        cached = self._checks.get(template)
        if cached is None or cached[0] < time.monotonic():
            check = asyncio.create_task(self._is_proxy_template(template, head.status))
            cached = self._checks[template] = time.monotonic() + _CACHE_SECONDS, check
        return await asyncio.shield(cached[1])

    async def can_reach(self, _domain: str, target: RequestTarget, others_respond: bool) -> bool:
        """An https site gets a connection and no request. Any other is asked for its robots.txt."""
        if others_respond:
            return True
        if target.scheme == "https":
            response = await self._send(connect_request(target, self._agent))
            return response is not None and response[0].status not in PROXY_STATUSES
        response = await self._send(self._get_request(target._replace(path="/robots.txt")))
        if response is None:
            return False
        return response[0].status not in PROXY_STATUSES or not await self.is_own_page(*response)

    def close(self) -> None:
        for _, check in self._checks.values():
            check.cancel()

    async def _is_proxy_template(self, template: int, status: int | None) -> bool:
        """Whether the proxy sends this same page for a host that does not exist."""
        requests = [connect_request(_INVALID_HOST._replace(port=443), self._agent)]
        if status in _GATEWAY_STATUSES:
            # Some proxies send a different page for CONNECT than for GET.
            requests.append(self._get_request(_INVALID_HOST))
        for request in requests:
            if (response := await self._send(request)) and _template(*response) == template:
                return True
        return False

    def _get_request(self, target: RequestTarget) -> bytes:
        return get_request(target, standard_headers(self._agent, ()), (), to_proxy=True)

    async def _send(self, request: bytes) -> tuple[ResponseHead, bytes] | None:
        """The head of the response, and its body if it is an error page."""
        route = Route(self._proxy.host, self._proxy.port, "http", _INVALID_HOST.authority)
        payload = BytesIO()
        reader = _ErrorPageReader(payload, lambda _mime: MAX_ERROR_PAGE)
        with suppress(FetchError, TimeoutError):
            async with asyncio.timeout(_PROBE_SECONDS):
                connection = await self._pool.open(route, _INVALID_HOST)
                try:
                    sent = with_secrets(request, self._proxy.authorization)
                    await connection.exchange(sent, reader)
                finally:
                    self._pool.release(route, connection, keep=False)
            return reader.head, b"".join(decode(reader.head, [payload.getvalue()]))[:MAX_ERROR_PAGE]
        return None


class _ErrorPageReader(ResponseReader):
    """Stops after the head, unless an error page follows."""

    def feed(self, data: bytes) -> None:
        super().feed(data)
        if self.has_head and self.head.status not in PROXY_STATUSES:
            self.done = True


def _template(head: ResponseHead, body: bytes) -> int:
    """A hash of an error page, without the times, ids and URLs in it."""
    words = filter(_WORD.fullmatch, _TOKEN.findall(body))
    return hash((head.status, head.get("server"), head.get("via"), head.mime, *words))
