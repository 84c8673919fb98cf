"""The result of a fetch: an HTTP exchange, or a failure."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import IO

from archiver.extract.links import Link
from archiver.http.body import PayloadDigests, decode
from archiver.http.head import ResponseHead
from archiver.model.crawl_log import FetchFailure


class FetchError(Exception):
    """A failure inside this package. `HttpClient` returns it as a `FailedFetch`."""

    def __init__(self, failure: FetchFailure, detail: str = "") -> None:
        super().__init__(failure, detail)
        self.failure, self.detail = failure, detail


class Truncation(StrEnum):
    """The values of WARC-Truncated."""

    LENGTH = "length"
    TIME = "time"
    DISCONNECT = "disconnect"


@dataclass(frozen=True, slots=True, kw_only=True)
class FailedFetch:
    """A fetch that got no HTTP response."""

    url: str
    #: Seconds since 1970.
    started: float
    #: Seconds, without the wait for a free slot.
    duration: float
    failure: FetchFailure
    #: The system's error message, for the crawl log.
    detail: str = ""
    address: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class HttpExchange:
    """A request and its response, as exact bytes. Call `close` when done.

    A response record's block is `head.raw` and then `payload`.
    """

    url: str
    started: float
    duration: float
    #: None through a proxy.
    address: str | None
    #: The request as sent, with any body, but without a login's headers or the proxy's password.
    request: bytes
    #: What came before the head: 1xx responses and stray bytes. WARC readers reject them there.
    preamble: bytes
    #: Its `raw` is empty if the server sent only a body, as in HTTP/0.9.
    head: ResponseHead
    #: As sent, `length` bytes: in memory if short, else in a temporary file.
    payload: IO[bytes]
    length: int
    measure: PayloadDigests
    truncated: Truncation | None
    #: Crawl log notes: `bad-certificate`, `slow-drip`, `compression-bomb`, `size-limit`.
    notes: tuple[str, ...]
    #: The URL should be fetched again, now that its site's session has been accepted.
    ask_again: bool = False
    #: A URL that was fetched earlier and should be fetched again, for the same reason.
    reopen: str | None = None
    #: The links of a PDF file, as written.
    document_links: tuple[Link, ...] = ()
    #: It was sent with a login.
    has_login: bool = False
    #: The names of the headers, and `body`, from which secrets were taken out.
    withheld_from_request: tuple[str, ...] = ()
    withheld_from_response: tuple[str, ...] = ()

    @property
    def status(self) -> int:
        return 200 if self.head.status is None else self.head.status

    def pieces(self) -> Iterator[bytes]:
        """The payload as sent, from its start."""
        self.payload.seek(0)
        return iter(partial(self.payload.read, 2**20), b"")

    def content(self, limit: int) -> bytes:
        """The first `limit` bytes of the decoded body."""
        if self.measure.framing == f"identity;{self.length}":
            self.payload.seek(0)
            return self.payload.read(min(limit, self.length))
        pieces = []
        for piece in decode(self.head, self.pieces()):
            pieces.append(piece[:limit])
            if (limit := limit - len(piece)) <= 0:
                break
        return b"".join(pieces)

    def close(self) -> None:
        self.payload.close()


Fetch = HttpExchange | FailedFetch
