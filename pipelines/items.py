"""The item that the spider yields for each fetch, and the base of the pipelines that store it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

from archiver.catalog.captures import Original
from archiver.http.body import PayloadDigests
from archiver.http.head import ResponseHead
from archiver.model.capture import Capture, ScopeReason
from archiver.model.crawl_log import LogEntry
from archiver.model.renderings import RenderingKind
from pipelines.spool.spool import Spool

Result = TypeVar("Result")


class Exchange(Protocol):
    """The exact bytes of a request and its response."""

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
    @property
    def withheld_from_request(self) -> tuple[str, ...]: ...
    @property
    def withheld_from_response(self) -> tuple[str, ...]: ...
    def pieces(self) -> Iterator[bytes]: ...


class Rendering(NamedTuple):
    """The text or the screenshot of a page."""

    kind: RenderingKind
    content_type: str
    content: bytes


@dataclass(slots=True)
class FetchRecord:
    """One URL's log entry, and the exchange to store for it."""

    log: LogEntry
    #: Both are None if nothing is to be stored.
    exchange: Exchange | None = None
    scope: ScopeReason | None = None
    #: For a 304: the capture that the server says is still valid.
    unchanged: Capture | None = None
    #: A browser asks for the same files on many pages. Deduplication drops the record if the crawl
    #: already has this capture.
    may_repeat: bool = False
    #: What a browser showed of this page.
    renderings: tuple[Rendering, ...] = ()
    #: Set by deduplication: the record that already holds the payload.
    original: Original | None = None
    #: Set once the WARC records are written.
    capture: Capture | None = None
    rendering_captures: tuple[Capture, ...] = ()

    @property
    def content_key(self) -> tuple[str, str] | None:
        """The payload's SHA-256 and framing, or None if it cannot be stored as a revisit."""
        if self.exchange is None:
            return None
        head, digests = self.exchange.head, self.exchange.measure
        # A revisit is replayed under its own head, so other tools must be able to read that.
        if digests.framing is None or not head.raw or head.is_ambiguous:
            return None
        return digests.sha256, digests.framing


@dataclass(slots=True)
class FetchItem(Generic[Result]):
    """The Scrapy item for one fetch. All of its records go into the same commit."""

    #: The requested URL comes first, then any that were fetched with it.
    records: list[FetchRecord]
    #: The parse result for the frontier. The pipelines only pass it on.
    result: Result

    @property
    def url(self) -> str:
        return self.records[0].log.url


class ItemListener(Protocol):
    """The worker, as the item pipelines see it."""

    @property
    def has_ended(self) -> bool: ...

    def item_stored(self, item: FetchItem[Any]) -> None:
        """The item is in the spool, so the next commit may mark its URL done."""


class SpoolCrawler(Protocol):
    """The attributes that the item pipelines need on Scrapy's crawler."""

    @property
    def spool(self) -> Spool: ...
    @property
    def worker(self) -> ItemListener: ...


class SpoolPipeline:
    """Base of the item pipelines that store a `FetchItem`. They pass other items on unchanged."""

    def __init__(self, spool: Spool, listener: ItemListener) -> None:
        self.spool, self.listener = spool, listener

    @classmethod
    def from_crawler(cls, crawler: SpoolCrawler) -> Self:
        return cls(crawler.spool, crawler.worker)
