"""The log of a crawl: one entry for each fetch and each refusal."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class FetchOutcome(StrEnum):
    CAPTURED = "captured"
    #: Captured as a revisit record.
    DUPLICATE = "duplicate"
    #: A rule kept it out, before or after the fetch.
    REFUSED = "refused"
    #: No answer came from the site.
    FAILED = "failed"


class FetchFailure(StrEnum):
    """Why no answer came from the site."""

    NO_SUCH_HOST = "no-such-host"
    DNS = "dns-failure"
    CONNECTION = "connection-failed"
    TLS = "tls-failure"
    #: The proxy would not open a tunnel to the site.
    TUNNEL = "tunnel-refused"
    #: The proxy itself is down or wants a password. That says nothing of the site.
    PROXY = "proxy-failure"
    #: Nor does this: our own uplink or name server is down.
    NETWORK = "network-down"
    TIMEOUT = "timeout"
    EMPTY = "empty-response"
    NOT_HTTP = "not-http"
    #: A firewall answered with a test that is meant to keep robots out.
    CHALLENGE = "challenge"
    #: Its server gave errors that may pass, so its site was set aside, or it could not be judged.
    SERVER_ERROR = "server-error"
    PRIVATE_ADDRESS = "private-address"
    UNSAFE_PORT = "unsafe-port"

    @property
    def is_refusal(self) -> bool:
        """Whether it was our own guard that kept the request from going out."""
        return self in (FetchFailure.PRIVATE_ADDRESS, FetchFailure.UNSAFE_PORT)

    @property
    def is_outage(self) -> bool:
        """Whether the fault lies on our side, so that the URL must stay queued."""
        return self in (FetchFailure.PROXY, FetchFailure.NETWORK)

    @property
    def may_pass(self) -> bool:
        """Whether another try could go better."""
        return not self.is_refusal and self not in (
            FetchFailure.NO_SUCH_HOST,
            FetchFailure.NOT_HTTP,
        )


class Refusal(StrEnum):
    """The rules that keep a URL out."""

    FOREIGN_TLD = "foreign-tld"
    TOO_FAR_FROM_CORE = "too-far-from-core"
    OUT_OF_SCOPE = "out-of-scope"
    LANGUAGE = "language"
    NOT_A_PAGE = "not-a-page"
    LINK_OF_EMBED = "link-of-embed"
    NOFOLLOW = "nofollow"
    EXCLUDED = "excluded"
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
    LONG_WAIT = "wait-too-long"


class Trap(StrEnum):
    """The rules against sites that make up URLs without end. Each is a reason, or a note."""

    LONG_URL = "url-too-long"
    REPEATED_SEGMENTS = "repeated-segments"
    CALENDAR = "calendar"
    PARAMETERS = "parameter-explosion"
    SESSION = "session-id"
    SOFT_404 = "soft-404"


#: The reasons that show a site not to have been crawled to its end.
SITE_LIMITS = frozenset(
    {
        Refusal.DEPTH,
        Refusal.SITE_BUDGET,
        Refusal.DOMAIN_BUDGET,
        Refusal.SITE_DOWN,
        Refusal.LONG_WAIT,
    }
)
#: The reasons that show a site to look like a trap.
TRAPS = frozenset({*Trap, Refusal.TOO_MANY_SITES, Refusal.TOO_MANY_REDIRECTS, Refusal.LINK_OF_TRAP})
#: The statuses by which a server asks for less, or a CDN says that the server behind it is down.
BUSY_STATUSES = frozenset({429, 503, *range(520, 528), 530})
GATEWAY_STATUSES = frozenset({502, 504})
#: The statuses after which another try could go better.
PASSING_STATUSES = BUSY_STATUSES | GATEWAY_STATUSES | {408, 500}
#: The note on a fetch that was tried again afterwards.
RETRIED = "retried"
#: The note on a URL's entries once it has been queued again at the crawl's end.
LAST_TRY = "last-try"
#: The note on a body that is not whole, whatever the cause.
TRUNCATED = "truncated"
#: The note on a body that broke off, and could come whole at another try.
CUT_SHORT = "cut-short"
#: The note on a page that its site sends for any address.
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
        values["outcome"] = FetchOutcome(values["outcome"])
        return cls(**values)
