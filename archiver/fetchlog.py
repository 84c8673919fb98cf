"""The log of a crawl: one entry for each fetch and each refusal."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class Outcome(StrEnum):
    CAPTURED = "captured"
    #: Captured as a revisit record.
    DUPLICATE = "duplicate"
    #: A rule kept it out, before or after the fetch.
    REFUSED = "refused"
    #: No HTTP answer came.
    FAILED = "failed"


@dataclass(frozen=True, slots=True, kw_only=True)
class LogEntry:
    """What a crawl did with a URL, and why. Its fields are the keys of a manifest's lines."""

    url: str
    #: Milliseconds since 1970, UTC.
    time: int
    outcome: Outcome
    #: The scope reason of a capture, the rule that refused, or the kind of failure.
    reason: str
    #: The URL that led here; None for a seed.
    via: str | None = None
    #: The kind of that link, as one of Heritrix's hop letters.
    hop: str | None = None
    depth: int | None = None
    status: int | None = None
    mime: str | None = None
    #: Bytes on the wire.
    size: int | None = None
    digest: str | None = None
    #: Milliseconds that the fetch took; None if no request went out.
    duration: int | None = None
    address: str | None = None
    language: str | None = None
    #: Short remarks, separated by commas, such as `bad-certificate`.
    notes: str | None = None

    @classmethod
    def from_values(cls, values: dict[str, Any]) -> "LogEntry":
        values["outcome"] = Outcome(values["outcome"])
        return cls(**values)
