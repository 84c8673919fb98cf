"""What a refresh knows from earlier crawls, and a first crawl does not."""

from dataclasses import dataclass
from typing import Protocol

from archiver.catalog.session import CatalogSession
from archiver.model.capture import Capture
from spiders.scope.rules import FetchRole


@dataclass(frozen=True, slots=True)
class PreviousCapture:
    """A URL's last capture, and the headers, if any, that ask whether it still holds.

    If it does, by a 304 or by the same body, the page's links are not taken again.
    """

    capture: Capture
    headers: tuple[tuple[str, str], ...]


class PreviousCaptures(Protocol):
    def earlier(self, url: str) -> PreviousCapture | None:
        """Asked just before each fetch but that of a robots.txt. None fetches it in full."""

    def wants(self, url: str, role: FetchRole) -> bool:
        """Whether to fetch a URL that was not planned, but found on the way."""


@dataclass(frozen=True, slots=True)
class WaitingRecall:
    """A `PreviousCaptures` that waits out an outage of the catalog, as the rest of a worker does."""

    recall: PreviousCaptures
    session: CatalogSession

    def earlier(self, url: str) -> PreviousCapture | None:
        return self.session.retrying(lambda: self.recall.earlier(url))

    def wants(self, url: str, role: FetchRole) -> bool:
        return self.session.retrying(lambda: self.recall.wants(url, role))
