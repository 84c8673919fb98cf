"""Questions to `crawl.proxy`: which error pages are its own, and whether it reaches any site."""

import asyncio
import re
import time
from collections import OrderedDict
from contextlib import suppress
from io import BytesIO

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
_NOWHERE = RequestTarget.of("http://proxy-check.invalid/")
#: Error pages are compared up to this length.
PAGE_BYTES = 16 * 1024
_PROBE_SECONDS = 10
_VERDICT_SECONDS, _MAX_VERDICTS = 60, 1000
#: Words, numbers and URLs. Only the words are the same in each copy of an error page.
_TOKEN = re.compile(rb"[\w.:/%?&=;~+-]+")
_WORD = re.compile(rb"[A-Za-z]+[.:]?")


class ProxyProbes:
    """Its requests are not recorded."""

    def __init__(self, proxy: Proxy, pool: ConnectionPool, agent: str) -> None:
        self._proxy, self._pool, self._agent = proxy, pool, agent
        self._verdicts: OrderedDict[int, tuple[float, asyncio.Task[bool]]] = OrderedDict()

    async def is_own_page(self, head: ResponseHead, body: bytes) -> bool:
        """Whether an error, in answer to plain HTTP, was made by the proxy and not by the site."""
        if head.get("x-squid-error") or "error=" in (head.get("proxy-status") or ""):
            return True
        template = _template(head, body)
        known = self._verdicts.get(template)
        if known is None or known[0] < time.monotonic():
            verdict = asyncio.create_task(self._sends(template, head.status))
            known = self._verdicts[template] = time.monotonic() + _VERDICT_SECONDS, verdict
            if len(self._verdicts) > _MAX_VERDICTS:
                self._verdicts.popitem(last=False)
        return await asyncio.shield(known[1])

    async def can_reach(self, _domain: str, target: RequestTarget, others_answer: bool) -> bool:
        """An https site gets a connection and no request. Any other is asked for its robots.txt."""
        if others_answer:
            return True
        if target.scheme == "https":
            answer = await self._ask(connect_request(target, self._agent))
            return answer is not None and answer[0].status not in PROXY_STATUSES
        answer = await self._ask(self._get_request(target._replace(path="/robots.txt")))
        if answer is None:
            return False
        return answer[0].status not in PROXY_STATUSES or not await self.is_own_page(*answer)

    def close(self) -> None:
        for _, verdict in self._verdicts.values():
            verdict.cancel()

    async def _sends(self, template: int, status: int | None) -> bool:
        """Whether the proxy sends this same page for a host that does not exist."""
        requests = [connect_request(_NOWHERE._replace(port=443), self._agent)]
        if status in _GATEWAY_STATUSES:
            # Some proxies refuse a tunnel in other words.
            requests.append(self._get_request(_NOWHERE))
        for request in requests:
            if (answer := await self._ask(request)) and _template(*answer) == template:
                return True
        return False

    def _get_request(self, target: RequestTarget) -> bytes:
        return get_request(target, standard_headers(self._agent, ()), (), to_proxy=True)

    async def _ask(self, request: bytes) -> tuple[ResponseHead, bytes] | None:
        """The head of the answer, and its body if it is an error page."""
        route = Route(self._proxy.host, self._proxy.port, "http", _NOWHERE.authority)
        payload = BytesIO()
        reader = _ErrorPageReader(payload, lambda _mime: PAGE_BYTES)
        with suppress(FetchError, TimeoutError):
            async with asyncio.timeout(_PROBE_SECONDS):
                connection = await self._pool.open(route, _NOWHERE)
                try:
                    sent = with_secrets(request, self._proxy.authorization)
                    await connection.exchange(sent, reader)
                finally:
                    self._pool.release(route, connection, keep=False)
            return reader.head, b"".join(decode(reader.head, [payload.getvalue()]))[:PAGE_BYTES]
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
