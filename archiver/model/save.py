"""A request to capture one page now, and what came of it."""

from dataclasses import dataclass
from enum import StrEnum

#: The series of the crawls that hold saved pages. Each month has one.
SERIES = "saved"
#: Reasons for a failure that are not in any crawl's log.
STOPPED, OUR_FAULT = "stopped", "archive-failure"
#: Seconds without a word from its process, after which a save is taken to have been killed.
SILENCE = 120


class SaveState(StrEnum):
    """How far a save has come."""

    QUEUED = "queued"
    FETCHING = "fetching"
    #: It is stored and replays, and search does not have it yet.
    INDEXING = "indexing"
    SAVED = "saved"
    FAILED = "failed"


@dataclass(frozen=True, slots=True, kw_only=True)
class Save:
    """One request. It holds nothing that identifies a visitor."""

    #: It cannot be guessed, and whoever has it may see the progress.
    id: str
    #: Normalized. It has no scheme if it was typed with none.
    url: str
    #: Its registered domain, for the limit on each site.
    site: str
    by_visitor: bool
    state: SaveState
    #: Seconds since 1970.
    requested: int
    updated: int
    tries: int = 0
    #: The page and its embeds, so far.
    captures: int = 0
    #: The capture that the redirects, if any, led to.
    final_url: str | None = None
    timestamp: str | None = None
    status: int | None = None
    #: Why it failed.
    reason: str | None = None

    @property
    def is_captured(self) -> bool:
        return self.state in (SaveState.INDEXING, SaveState.SAVED)

    def is_under_way(self, now: float) -> bool:
        """Whether its state will soon change. Only a visitor's is taken up again after a kill."""
        if self.state in (SaveState.SAVED, SaveState.FAILED):
            return False
        return (self.by_visitor and not self.is_captured) or now - self.updated < SILENCE
