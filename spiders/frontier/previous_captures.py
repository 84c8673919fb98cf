"""The captures from earlier crawls that a refresh compares its fetches with."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Protocol

from archiver.catalog.session import CatalogSession
from archiver.model.capture import Capture
from spiders.scope.rules import FetchRole


@dataclass(frozen=True, slots=True)
class PreviousCapture:
    """A URL's last capture, and the headers, if any, for a conditional request.

    After a 304 or an identical body, the page's links are not extracted again.
    """

    capture: Capture
    headers: tuple[tuple[str, str], ...]


class PreviousCaptures(Protocol):
    """Looks up a URL's last capture, and decides whether a refresh fetches a new URL."""

    def earlier(self, url: str) -> PreviousCapture | None:
        """Called before each fetch, except of a robots.txt. With None it is fetched in full."""

    def wants(self, url: str, role: FetchRole) -> bool:
        """Whether to fetch a URL that was not planned, but discovered."""


@dataclass(frozen=True, slots=True)
class RetryingPreviousCaptures:
    """A `PreviousCaptures` that retries while the catalog is down, and avoids held files."""

    previous: PreviousCaptures
    session: CatalogSession
    #: The keys of the files that are being rewritten, to which no new revisit may refer.
    held: Container[str]

    def earlier(self, url: str) -> PreviousCapture | None:
        found = self.session.retrying(lambda: self.previous.earlier(url))
        if found and (found.capture.original or found.capture.place).file in self.held:
            return None
        return found

    def wants(self, url: str, role: FetchRole) -> bool:
        return self.session.retrying(lambda: self.previous.wants(url, role))
