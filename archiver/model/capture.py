"""Captures, and the selection of captures in a query."""

from dataclasses import dataclass, field
from enum import StrEnum

from archiver.model.dates import parse_range
from archiver.urls import KeyRange, Match, expand_wildcard, key_ranges, surt_key


class ScopeReason(StrEnum):
    """Why a URL belongs in the national web, from the strongest reason to the weakest."""

    CORE = "core"
    SEED = "seed"
    LINKED = "linked"
    EMBED = "embed"
    SUPPORT = "support"


@dataclass(frozen=True, slots=True)
class RecordLocation:
    """A record's file key in the store, and its byte range in that file."""

    file: str
    offset: int
    length: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Capture:
    """One URL as it was at one moment: a response, resource or revisit record."""

    url: str
    urlkey: str
    timestamp: str
    #: A revisit has the status and type of its original response.
    status: int | None
    mime: str
    #: SHA-1 of the payload as sent, in base 32 with no label, as CDX files have it.
    digest: str
    #: Of the decoded body, in hex. None only for a revisit whose original has not arrived.
    sha256: str | None
    #: Decoded bytes.
    size: int | None
    crawl: str
    file: str
    offset: int
    length: int
    #: None for a capture by another tool.
    scope: ScopeReason | None = None
    method: str = "GET"
    #: If the method is not GET: what tells this request from others to the URL, and the offset and
    #: length of its request record in the same file. See `archiver.warc.requests`.
    request_key: str | None = None
    request_record: tuple[int, int] | None = None
    #: The absolute target of a redirect.
    redirect: str | None = None
    #: The record's WARC-Truncated cause.
    truncated: str | None = None
    #: The body's encoding on the wire. Set only on a capture that can be a revisit's original.
    framing: str | None = None
    #: The payload digest that an imported record declares, where it is not `digest`.
    declared_digest: str | None = None
    revisit: bool = False
    #: For a revisit: the record that holds its body, and that record's URL and time.
    original: RecordLocation | None = None
    original_url: str | None = None
    original_timestamp: str | None = None
    #: Set by `archiver.model.versions` if the timestamp alone selects another capture of the URL.
    variant: str = field(default="", compare=False)

    @property
    def at(self) -> str:
        """The date that selects exactly this capture, in a replay URL or after `--at`."""
        return f"{self.timestamp}-{self.variant}" if self.variant else self.timestamp

    @property
    def is_self_redirect(self) -> bool:
        """Whether this is a redirect to another URL with the same key."""
        return self.redirect is not None and surt_key(self.redirect) == self.urlkey

    @property
    def is_rendering(self) -> bool:
        """Whether this is a page's rendered text or screenshot: see `archiver.model.renderings`."""
        return self.url.startswith("urn:")

    @property
    def place(self) -> RecordLocation:
        return RecordLocation(self.file, self.offset, self.length)

    @property
    def request_place(self) -> RecordLocation | None:
        return RecordLocation(self.file, *self.request_record) if self.request_record else None

    @property
    def is_waiting(self) -> bool:
        """Whether this is a revisit whose original has not arrived."""
        return self.revisit and self.original is None


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    """The conditions of a capture query. With none, it selects every capture."""

    keys: tuple[KeyRange, ...] = ()
    since: str | None = None
    until: str | None = None
    crawl: str | None = None
    sha256: str | None = None
    file: str | None = None
    #: The names of some crawls. None is all of them.
    crawls: tuple[str, ...] | None = None

    @classmethod
    def typed(
        cls,
        url: str | None = None,
        *,
        match: Match | str | None = None,
        since: str | None = None,
        until: str | None = None,
        crawl: str | None = None,
    ) -> "Selection":
        """Make a selection from a user's URL and dates."""
        first, last = parse_range(since, until)
        keys = key_ranges(*expand_wildcard(url, Match(match) if match else None)) if url else ()
        return cls(keys=keys, since=first, until=last, crawl=crawl)
