"""A capture's permanent address and citation, for the command line and the console."""

from contextlib import suppress
from dataclasses import dataclass

from archiver.errors import ArchiverError
from archiver.model.capture import Capture
from archiver.search import Searcher
from archiver.settings import Settings
from archiver.urls import site

#: Where `archiver serve` replays by default.
_LOCAL_REPLAY = "http://127.0.0.1:8081"


@dataclass(frozen=True, slots=True)
class Citation:
    """The parts of a reference to a capture."""

    title: str
    site: str
    timestamp: str
    link: str

    @classmethod
    def of(cls, capture: Capture, search: Searcher, settings: Settings) -> "Citation":
        """Until the capture is indexed, its URL stands for its title."""
        title = None
        with suppress(ArchiverError):
            title = (described := search.describe(capture)) and described.title
        link = f"{settings.serve.replay_url or _LOCAL_REPLAY}/web/{capture.at}/{capture.url}"
        return cls(title or capture.url, site(capture.url), capture.timestamp, link)
