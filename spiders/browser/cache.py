"""Responses that this crawl has recorded, kept so that a site is not asked for them again."""

from typing import NamedTuple

from cachetools import LRUCache

from spiders.browser.request import BrowserRequest
from spiders.browser.response import IN_MEMORY, ProxyResponse
from spiders.fetch.result import HttpExchange, Truncation

_MEMORY_BYTES, _DISK_BYTES = 48 * 2**20, 1024 * 2**20
#: Each response on disk holds a file descriptor.
_MAX_FILES = 128
#: About what a response's headers take in memory.
_OVERHEAD = 4096


class _CachedResponse(NamedTuple):
    response: ProxyResponse
    #: The request headers on which the response may depend.
    varies_with: dict[str, str | None]


class ResponseCache:
    """The most recently used responses to GET requests, shared by all tabs."""

    def __init__(self) -> None:
        self._in_memory = LRUCache[str, _CachedResponse](
            _MEMORY_BYTES, lambda entry: entry.response.size + _OVERHEAD
        )
        self._on_disk = LRUCache[str, _CachedResponse](
            _DISK_BYTES, lambda entry: max(entry.response.size, _DISK_BYTES // _MAX_FILES)
        )

    def get(self, request: BrowserRequest) -> ProxyResponse | None:
        if request.method != "GET":
            return None
        for cache in (self._in_memory, self._on_disk):
            entry = cache.get(request.url)
            if entry and all(request.header(k) == value for k, value in entry.varies_with.items()):
                return entry.response
        return None

    def put(self, request: BrowserRequest, exchange: HttpExchange, response: ProxyResponse) -> None:
        """Keep the response, unless another try might give a better one."""
        is_final = exchange.status < 400 or exchange.status in (404, 410)
        is_whole = exchange.truncated in (None, Truncation.LENGTH)
        if request.method != "GET" or not (is_final and is_whole) or response.size > _DISK_BYTES:
            return
        if exchange.has_login and not response.is_static:
            # Any site's page is answered from here.
            return
        # Servers often echo Origin, and read the other two, without saying so in Vary.
        names = {"origin", "authorization", "cookie", *exchange.head.tokens("vary")}
        # The browser's own Accept-Encoding is never sent to the site.
        names -= {"accept-encoding", "cookie"} if response.is_static else {"accept-encoding"}
        cache = self._on_disk if response.size > IN_MEMORY else self._in_memory
        cache[request.url] = _CachedResponse(
            response, {name: request.header(name) for name in names}
        )

    def clear(self) -> None:
        self._in_memory.clear()
        self._on_disk.clear()
