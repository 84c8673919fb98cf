"""The item that the spider yields for each fetch, and what the item pipelines ask of the spider."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, cast

from archiver.catalog.captures import Original
from archiver.http.body import PayloadDigests
from archiver.http.head import ResponseHead
from archiver.model.capture import Capture, ScopeReason
from archiver.model.crawl_log import LogEntry

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

    from pipelines.spool.spool import Spool


class Exchange(Protocol):
    """A request and its response, as they crossed the wire."""

    @property
    def request(self) -> bytes: ...
    @property
    def preamble(self) -> bytes: ...
    @property
    def head(self) -> ResponseHead: ...
    @property
    def length(self) -> int: ...
    @property
    def measure(self) -> PayloadDigests: ...
    @property
    def truncated(self) -> str | None: ...
    def pieces(self) -> Iterator[bytes]: ...


class FetchItem(NamedTuple):
    """One fetch. Each pipeline passes on a copy with what it has added."""

    log: LogEntry
    #: What the frontier learns from it. The pipelines only hand it back.
    findings: Any
    #: Both are None if nothing is to be stored.
    exchange: Exchange | None = None
    scope: ScopeReason | None = None
    #: For a 304: the capture that the server says is still good.
    unchanged: Capture | None = None
    original: Original | None = None
    capture: Capture | None = None


class Collector(Protocol):
    """The spider, as the pipelines see it."""

    @property
    def spool(self) -> "Spool": ...

    @property
    def has_ended(self) -> bool: ...

    def settle(self, item: FetchItem) -> None:
        """The item is in the spool, so the next commit may mark its URL done."""


class ItemPipeline:
    """One of Scrapy's item pipelines."""

    def __init__(self, collector: Collector) -> None:
        self.collector = collector
        self.spool = collector.spool

    @classmethod
    def from_crawler(cls, crawler: "Crawler") -> Self:
        return cls(cast(Collector, crawler.spider))
