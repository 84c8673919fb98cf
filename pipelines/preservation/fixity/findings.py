"""What a check can find."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from archiver.errors import Damaged, Missing, Unavailable


class FindingKind(StrEnum):
    MISSING = "missing"
    DAMAGED = "damaged"
    #: A store did not answer, or did not give a file, so that was not checked.
    UNREACHABLE = "unreachable"
    #: A record does not match its own digest, or cannot be read.
    BAD_RECORD = "bad-record"
    NO_ORIGINAL = "no-original"
    #: The store has a file that the catalog does not know.
    UNCATALOGUED = "uncatalogued"


@dataclass(frozen=True, slots=True)
class FixityFinding:
    trouble: FindingKind
    #: A key in the store; None for the store as a whole.
    file: str | None
    store: str | None
    detail: str = ""
    offset: int | None = None
    #: What a sound copy can be had from: a store, or the catalog.
    remedy: str | None = None
    repaired: bool = False
    #: The key under which the bad copy was kept.
    kept_as: str | None = None

    def mended(self, mend: Callable[[], str | None]) -> "FixityFinding":
        """This finding after an attempt at repair, which gives the key of what it set aside."""
        try:
            return dataclasses.replace(self, kept_as=mend(), repaired=True)
        except (Damaged, Missing, Unavailable) as error:
            detail = f"{self.detail}; the repair failed: {error}".lstrip("; ")
            return dataclasses.replace(self, detail=detail, remedy=None)
