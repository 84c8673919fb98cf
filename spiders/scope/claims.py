"""A URL's scope state: the claims that bring it into scope, and its distance from the seeds.

Claims are only added, and depths only fall. So a URL's final state does not depend on the order in
which links to it are found.
"""

from enum import IntEnum, IntFlag, auto
from functools import lru_cache
from typing import NamedTuple

from archiver.model.collection import SeedScope

#: The depth of a URL that no followed link has reached.
FAR = 1_000_000


class ScopeClaim(IntFlag):
    """One way in which a URL was found, or one fact about it that affects scope.

    The frontier stores these by number: add new ones at the end.
    """

    NONE = 0
    #: The operator gave it, or gave a URL that redirects to it.
    SEED = auto()
    #: A page whose links are followed links to it. The next two say more of that page.
    LINK = auto()
    FROM_CORE = auto()
    FROM_OWN_SITE = auto()
    EMBED = auto()
    SITEMAP = auto()
    ROBOTS = auto()
    #: A refresh chose it.
    PLANNED = auto()
    #: It is a variant of a seed with no scheme, which was given without `www.`, or with it.
    BARE = auto()
    BARE_WWW = auto()
    #: Links that are not followed, kept so that the crawl log can say why.
    NOFOLLOW = auto()
    FROM_EMBED = auto()
    FROM_TRAP = auto()
    #: Its location: under a national or a generic TLD, and inside what the crawl takes whole.
    NATIONAL = auto()
    GENERIC = auto()
    INSIDE = auto()
    #: Fetch it even if it is done. This one is never stored.
    AGAIN = auto()
    #: It brings its site into scope as a seed does, but not the site that it may redirect to.
    ROOT = auto()
    #: It was given up, and queued again at the crawl's end.
    LAST_TRY = auto()
    #: A sitemap lists it as a picture or a video. It is an embed that no page waits for.
    SITEMAP_EMBED = auto()
    #: A seed redirects to it, even if it is no seed itself.
    SEED_TARGET = auto()
    #: A page of its own site embeds it.
    OWN_EMBED = auto()
    #: It answered 403 as an embed, perhaps because another site's page was the referrer.
    FORBIDDEN = auto()
    #: A string that may be no URL led to it, or a link that certainly is one did.
    GUESSED = auto()
    DECLARED = auto()
    #: It is a playlist of a stream, or one of its segments.
    TRACK = auto()
    SEGMENT = auto()
    #: As a seed it takes this much, even if the crawl's own scope is narrower.
    WHOLE_FOLDER = auto()
    WHOLE_SITE = auto()
    WHOLE_DOMAIN = auto()


ANY_EMBED = ScopeClaim.EMBED | ScopeClaim.SITEMAP_EMBED
ANY_WIDER = ScopeClaim.WHOLE_FOLDER | ScopeClaim.WHOLE_SITE | ScopeClaim.WHOLE_DOMAIN
WIDER_SCOPES = {
    SeedScope.DOMAIN: ScopeClaim.WHOLE_DOMAIN,
    SeedScope.SITE: ScopeClaim.WHOLE_SITE,
    SeedScope.FOLDER: ScopeClaim.WHOLE_FOLDER,
    SeedScope.PAGE: ScopeClaim.NONE,
}
_CERTAIN = (
    ScopeClaim.DECLARED
    | ScopeClaim.SEED
    | ScopeClaim.SEED_TARGET
    | ScopeClaim.PLANNED
    | ScopeClaim.ROBOTS
    | ScopeClaim.SITEMAP
)


class UrlKind(IntEnum):
    """What a fetch showed a URL to be."""

    NOT_ASKED = 0
    NO_ANSWER = 1
    REDIRECT = 2
    FILE = 3
    PAGE = 4
    #: A page whose text is in a national language.
    NATIONAL_PAGE = 5


class ScopeState(NamedTuple):
    """All of a URL's claims, with the minimum of each distance."""

    claims: ScopeClaim
    #: Links from a seed, or from the last link that came from another site.
    depth: int = FAR
    #: How deep it is nested, as an embed or a sitemap.
    level: int = FAR
    #: Redirects in a row that led to it.
    redirects: int = 0

    def has(self, claims: ScopeClaim) -> bool:
        """Whether it has any of these."""
        # As plain numbers, at a tenth of the cost of Flag's own `&`.
        return int.__and__(self.claims, claims) != 0

    @property
    def is_guess(self) -> bool:
        """Whether nothing but guesses have led to it."""
        return self.has(ScopeClaim.GUESSED) and not self.has(_CERTAIN)


class CandidateUrl(NamedTuple):
    """A discovered URL that has not yet entered the frontier."""

    url: str
    scope_state: ScopeState
    via: str | None = None
    #: Heritrix's letter for the kind of link.
    hop: str | None = None
    #: What this link adds to its priority in the queue, under some orders.
    weight: float = 0
    #: If a browser's visit has already fetched it: what it is, and where it redirects.
    fetched: tuple[int, str | None] | None = None


# There are few distinct states, and each occurs millions of times, so functions of them are cached.
cached = lru_cache(maxsize=4096)


@cached
def scope_state_of(claims: int, depth: int, level: int, redirects: int) -> ScopeState:
    return ScopeState(ScopeClaim(claims), depth, level, redirects)


@cached
def joined(a: ScopeState, b: ScopeState) -> ScopeState:
    return ScopeState(a.claims | b.claims, *map(min, a[1:], b[1:]))


@cached
def placed(scope_state: ScopeState, host_claims: ScopeClaim) -> ScopeState:
    """The state as the frontier stores it: with its host's claims, and without `AGAIN`."""
    return scope_state._replace(claims=scope_state.claims & ~ScopeClaim.AGAIN | host_claims)


SEED = ScopeState(ScopeClaim.SEED, 0)
ROBOTS = ScopeState(ScopeClaim.ROBOTS)
SITEMAP = ScopeState(ScopeClaim.SITEMAP, 0, 1)
AGAIN = ScopeState(ScopeClaim.AGAIN, redirects=FAR)
LAST_TRY = ScopeState(ScopeClaim.AGAIN | ScopeClaim.LAST_TRY, redirects=FAR)
