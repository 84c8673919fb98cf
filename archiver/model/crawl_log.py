"""The log of a crawl: one entry for each fetch and each refusal."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class FetchOutcome(StrEnum):
    """What a crawl did with a URL."""

    CAPTURED = "captured"
    #: Captured as a revisit record.
    DUPLICATE = "duplicate"
    #: A rule rejected it, before or after the fetch.
    REFUSED = "refused"
    #: The site sent no response.
    FAILED = "failed"


class FetchFailure(StrEnum):
    """Why a fetch got no usable response."""

    NO_SUCH_HOST = "no-such-host"
    DNS = "dns-failure"
    CONNECTION = "connection-failed"
    TLS = "tls-failure"
    #: The proxy would not open a tunnel to the site.
    TUNNEL = "tunnel-refused"
    #: The proxy itself is down or needs a password, so the site's state is unknown.
    PROXY = "proxy-failure"
    #: The crawler's network or name server is down, so the site's state is unknown.
    NETWORK = "network-down"
    TIMEOUT = "timeout"
    EMPTY = "empty-response"
    NOT_HTTP = "not-http"
    #: A firewall responded with a bot challenge.
    CHALLENGE = "challenge"
    #: After transient server errors, the site was suspended or its scope could not be decided.
    SERVER_ERROR = "server-error"
    #: The site asked for a login, although it has one.
    LOGIN = "login"
    PRIVATE_ADDRESS = "private-address"
    UNSAFE_PORT = "unsafe-port"

    @property
    def is_refusal(self) -> bool:
        """Whether the crawler's address guard blocked the request."""
        return self in (FetchFailure.PRIVATE_ADDRESS, FetchFailure.UNSAFE_PORT)

    @property
    def is_outage(self) -> bool:
        """Whether the fault is on the crawler's side, so that the URL must stay queued."""
        return self in (FetchFailure.PROXY, FetchFailure.NETWORK)

    @property
    def may_pass(self) -> bool:
        """Whether a retry could succeed."""
        return not self.is_refusal and self not in (
            FetchFailure.NO_SUCH_HOST,
            FetchFailure.NOT_HTTP,
        )


class Refusal(StrEnum):
    """The rules that reject a URL."""

    FOREIGN_TLD = "foreign-tld"
    TOO_FAR_FROM_CORE = "too-far-from-core"
    OUT_OF_SCOPE = "out-of-scope"
    LANGUAGE = "language"
    NOT_A_PAGE = "not-a-page"
    LINK_OF_EMBED = "link-of-embed"
    NOFOLLOW = "nofollow"
    EXCLUDED = "excluded"
    ERASED = "erased"
    #: Only in a save.
    BLOCKED = "blocked"
    LOGOUT = "logout"
    NOT_INCLUDED = "not-included"
    MEDIA_TYPE = "media-type"
    ALREADY_ARCHIVED = "already-archived"
    ROBOTS = "robots"
    ROBOTS_UNREACHABLE = "robots-unreachable"
    SITE_DOWN = "site-down"
    DEPTH = "max-depth"
    EMBED_DEPTH = "max-embed-depth"
    SITE_BUDGET = "site-budget"
    DOMAIN_BUDGET = "domain-budget"
    TOO_MANY_SITES = "too-many-subdomains"
    TOO_MANY_REDIRECTS = "too-many-redirects"
    LINK_OF_TRAP = "link-of-trap"
    WRONG_GUESSES = "wrong-guesses"
    LONG_WAIT = "wait-too-long"
    #: An operator's Scrapy middleware or item pipeline dropped it.
    DROPPED = "dropped"


class Trap(StrEnum):
    """The kinds of crawler trap. Each is logged as a reason or as a note."""

    LONG_URL = "url-too-long"
    REPEATED_SEGMENTS = "repeated-segments"
    CALENDAR = "calendar"
    PARAMETERS = "parameter-explosion"
    SESSION = "session-id"
    SOFT_404 = "soft-404"


#: The reasons that show that a site was not crawled completely.
SITE_LIMITS = frozenset(
    {
        Refusal.DEPTH,
        Refusal.SITE_BUDGET,
        Refusal.DOMAIN_BUDGET,
        Refusal.SITE_DOWN,
        Refusal.LONG_WAIT,
    }
)
#: The reasons that suggest a crawler trap.
TRAPS = frozenset({*Trap, Refusal.TOO_MANY_SITES, Refusal.TOO_MANY_REDIRECTS, Refusal.LINK_OF_TRAP})
#: The statuses for a rate limit, or for a CDN whose origin server is down.
BUSY_STATUSES = frozenset({429, 503, *range(520, 528), 530})
GATEWAY_STATUSES = frozenset({502, 504})
#: The statuses after which a retry could succeed.
PASSING_STATUSES = BUSY_STATUSES | GATEWAY_STATUSES | {408, 500}
#: The note on a fetch that was retried later.
RETRIED = "retried"
#: The note on a URL's entries once it has been queued again at the crawl's end.
LAST_TRY = "last-try"
#: The note on an incomplete body, whatever the cause.
TRUNCATED = "truncated"
#: The note on an interrupted transfer, which a retry could complete.
CUT_SHORT = "cut-short"
#: The site has a login, but this is the page as a visitor without one sees it.
SIGNED_OUT = "signed-out"
#: The note on a page that its site sends for any URL.
SOFT_404 = Trap.SOFT_404


@dataclass(frozen=True, slots=True, kw_only=True)
class LogEntry:
    """What a crawl did with a URL, and why. Its fields are the keys of a manifest's lines."""

    url: str
    #: When the fetch began, or the rule was applied: milliseconds since 1970, UTC.
    time: int
    outcome: FetchOutcome
    #: The scope reason of a capture, the rule that refused, or the kind of failure.
    reason: str
    #: The URL that linked to this one; None for a seed.
    via: str | None = None
    #: The kind of that link, as one of Heritrix's hop letters.
    hop: str | None = None
    depth: int | None = None
    status: int | None = None
    mime: str | None = None
    #: Bytes on the wire.
    size: int | None = None
    digest: str | None = None
    #: Milliseconds that the fetch took; None if no request was sent.
    duration: int | None = None
    address: str | None = None
    language: str | None = None
    #: Short remarks, separated by commas, such as `bad-certificate`.
    notes: str | None = None

    @classmethod
    def from_values(cls, values: dict[str, Any]) -> "LogEntry":
        values["outcome"] = FetchOutcome(values["outcome"])
        return cls(**values)
