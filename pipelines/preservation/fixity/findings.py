"""The problems that a fixity check reports."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from archiver.errors import Damaged, Missing, Unavailable


class FindingKind(StrEnum):
    """The kinds of problem that `verify` reports."""

    MISSING = "missing"
    DAMAGED = "damaged"
    #: A store or a file in it could not be read, so it was not checked.
    UNREACHABLE = "unreachable"
    #: A record does not match its own digest, or cannot be read.
    BAD_RECORD = "bad-record"
    NO_ORIGINAL = "no-original"
    #: The store has a file that the catalog does not know.
    UNCATALOGUED = "uncatalogued"
    #: The store still has a file that an erasure or a compaction has replaced.
    REPLACED = "replaced"


@dataclass(frozen=True, slots=True)
class FixityFinding:
    """One problem that `verify` found. Its fields are those of `verify --json`."""

    trouble: FindingKind
    #: A key in the store; None for the store as a whole.
    file: str | None
    store: str | None
    detail: str = ""
    offset: int | None = None
    #: Where a valid copy is: a store, or the catalog.
    remedy: str | None = None
    repaired: bool = False
    #: The key under which the bad copy was kept.
    kept_as: str | None = None

    def with_repair(self, repair: Callable[[], str | None]) -> "FixityFinding":
        """Call `repair`, which returns the bad copy's quarantine key, and record the outcome."""
        try:
            return dataclasses.replace(self, kept_as=repair(), repaired=True)
        except (Damaged, Missing, Unavailable) as error:
            detail = f"{self.detail}; the repair failed: {error}".lstrip("; ")
            return dataclasses.replace(self, detail=detail, remedy=None)
