"""The state of one fetch while it runs, and the result that is made from it."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from archiver.model.crawl_log import FetchFailure
from spiders.fetch.credentials import LoginSession
from spiders.fetch.reader import ResponseReader
from spiders.fetch.request import RequestTarget
from spiders.fetch.result import FailedFetch, HttpExchange


@dataclass(slots=True)
class FetchAttempt:
    """One request in progress: its bytes, its limits, and where and when it was sent."""

    url: str
    target: RequestTarget
    request: bytes
    longest_body: Callable[[str], int]
    will_retry: bool
    is_idempotent: bool = True
    expects_body: bool = True
    #: The login that it is sent with.
    login: LoginSession | None = None
    #: It holds a secret already, so it fails where the certificate cannot be checked.
    needs_valid_tls: bool = False
    longest_time: Callable[[str], float | None] | None = None
    address: str | None = None
    started: float = 0
    clock: float = 0

    def start(self) -> None:
        self.started, self.clock = time.time(), time.monotonic()

    @property
    def duration(self) -> float:
        return time.monotonic() - self.clock

    def to_exchange(self, reader: ResponseReader, notes: tuple[str, ...]) -> HttpExchange:
        duration, digests = self.duration, reader.digests()
        return HttpExchange(
            url=self.url,
            started=self.started,
            duration=duration,
            address=self.address,
            request=self.request,
            preamble=reader.preamble,
            head=reader.head,
            payload=reader.payload,
            length=reader.length,
            measure=digests,
            truncated=reader.truncated,
            notes=(*notes, *reader.notes),
        )

    def to_failure(self, failure: FetchFailure, detail: str, duration: float) -> FailedFetch:
        return FailedFetch(
            url=self.url,
            started=self.started,
            duration=duration,
            failure=failure,
            detail=detail,
            address=self.address,
        )
