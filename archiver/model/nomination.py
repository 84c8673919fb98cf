"""Sites that the public proposes for the archive."""

from dataclasses import dataclass
from enum import StrEnum

MAX_URL = 1000
MAX_REASON = 1000


class NominationState(StrEnum):
    """What a curator has decided."""

    WAITING = "waiting"
    ACCEPTED = "accepted"
    DECLINED = "declined"


@dataclass(frozen=True, kw_only=True)
class Nomination:
    """One proposed address. Nothing is kept about who proposed it."""

    id: str
    #: With no scheme, if the visitor gave none.
    url: str
    received: str
    reason: str = ""
    #: The collection that the visitor chose, and once it is accepted, the one that took it.
    collection: str = ""
    #: How often it was proposed while it waited.
    times: int = 1
    state: NominationState = NominationState.WAITING
    decided: str | None = None
    decided_by: str | None = None
    remark: str = ""


@dataclass(frozen=True)
class NominationList:
    """All the nominations that wait, and the latest that were decided. Oldest come first."""

    waiting: tuple[Nomination, ...] = ()
    decided: tuple[Nomination, ...] = ()
