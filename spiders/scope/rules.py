"""The scope rules: which URLs a crawl fetches and keeps, and for what reason."""

from copy import copy
from enum import Enum, StrEnum, auto
from functools import lru_cache

from archiver.extract.links import LinkKind
from archiver.model.capture import ScopeReason
from archiver.model.crawl_log import Refusal
from archiver.settings import Settings
from archiver.settings.sites import SiteTable
from archiver.urls import registered_domain, site
from spiders.scope.claims import (
    ANY_EMBED,
    ANY_WIDER,
    FAR,
    WIDER_SCOPES,
    ScopeClaim,
    ScopeState,
    UrlKind,
    cached,
)

_MAX_SITEMAP_LEVEL = 4
_FOLLOWED = (ScopeReason.CORE, ScopeReason.SEED, ScopeReason.LINKED)
_REQUESTED = ScopeClaim.SEED | ScopeClaim.SEED_TARGET | ScopeClaim.PLANNED | ANY_WIDER
_INHERITED_BY_REDIRECT = (
    _REQUESTED | ScopeClaim.LINK | ScopeClaim.FROM_CORE | ANY_EMBED | ScopeClaim.SITEMAP
) | (ScopeClaim.GUESSED | ScopeClaim.DECLARED | ScopeClaim.TRACK | ScopeClaim.SEGMENT)
#: The claim that each part of a stream gets, and those that its playlist should not have.
_STREAM_PARTS = {
    LinkKind.TRACK: (ScopeClaim.TRACK, ScopeClaim.TRACK | ScopeClaim.SEGMENT),
    LinkKind.SEGMENT: (ScopeClaim.SEGMENT, ScopeClaim.SEGMENT),
}


class ScopeType(StrEnum):
    """How much a crawl takes: the national web, or only what surrounds each seed."""

    NATIONAL = "national"
    DOMAIN = "domain"
    SITE = "site"
    FOLDER = "folder"
    PAGE = "page"


_WIDEST_FIRST = list(ScopeType)


class FetchRole(Enum):
    """What a URL is fetched as. Only pages use up page budgets."""

    ROBOTS = auto()
    EMBED = auto()
    SITEMAP = auto()
    PAGE = auto()


def bare(host: str) -> str:
    """For scope, `www.` makes no difference."""
    return host.removeprefix("www.")


def same_site(url: str, other: str) -> bool:
    return _site_without_www(url) == _site_without_www(other)


@cached
def _site_without_www(url: str) -> str:
    """Cached, because most of a page's links to other sites were on the previous page too."""
    return bare(site(url))


def path_of(url: str) -> str:
    return url[url.find("/", 8) :].partition("?")[0]


class Scope:
    """Decides from a URL's `ScopeState` whether to fetch it and whether to keep it."""

    def __init__(
        self,
        settings: Settings,
        extent: ScopeType,
        *,
        restarts_depth: bool = True,
        sites: SiteTable | None = None,
    ) -> None:
        """A refresh counts depth across sites, or it would grow into a whole crawl."""
        self._restarts_depth = restarts_depth and settings.crawl.max_depth > 0
        self.extent = extent
        self._is_national = extent is ScopeType.NATIONAL
        self._tlds = tuple(f".{tld}" for tld in settings.scope.tlds)
        generic = settings.scope.generic_tlds
        self._generic = ("",) if "*" in generic else tuple(f".{tld}" for tld in generic)
        self._direct_only = settings.scope.direct_links_only
        self._settings = settings.crawl
        self.zone = lru_cache(maxsize=4096)(self._zone)
        self.root_sites = lru_cache(maxsize=4096)(self._root_sites)
        self._sites = sites or SiteTable(settings.crawl)
        self._by_depth = {settings.crawl.max_depth: self}
        self._limit_depth(settings.crawl.max_depth)

    def at(self, host: str) -> "Scope":
        """The scope for a host's URLs. It differs if the site has a `max_depth` of its own."""
        if not self._sites.sites:
            return self
        if (depth := self._sites.crawl(host).max_depth) not in self._by_depth:
            self._by_depth[depth] = copy(self)
            self._by_depth[depth]._limit_depth(depth)
        return self._by_depth[depth]

    def _limit_depth(self, depth: int) -> None:
        self._max_depth = depth
        self.role = cached(self._role)
        self.reason = cached(self._reason)
        self.of_link = cached(self._of_link)

    def _zone(self, host: str) -> ScopeClaim:
        """The claims that follow from a host's name alone."""
        if host.endswith(self._tlds):
            return (
                ScopeClaim.NATIONAL | ScopeClaim.INSIDE
                if self._is_national
                else ScopeClaim.NATIONAL
            )
        is_generic = self._is_national and host.endswith(self._generic)
        return ScopeClaim.GENERIC if is_generic else ScopeClaim.NONE

    def _root_sites(self, host: str) -> tuple[str, ...]:
        """The names under which seeds bring this host into scope: its site's, then its domain's."""
        if self._is_national:
            return (bare(host),)
        domain = registered_domain(host)
        return (domain,) if self.extent is ScopeType.DOMAIN else (bare(host), f"*.{domain}")

    def root(
        self, host: str, url: str, scope_state: ScopeState, *, answered: bool
    ) -> tuple[str, str] | None:
        """The site or domain, and the folder in it, that a seed brings into scope.

        None if it brings nothing, or if that is not yet known: `/docs` may be a page or a folder,
        and only its response shows which.
        """
        own = (ScopeType(name) for name, claim in WIDER_SCOPES.items() if scope_state.has(claim))
        extent = min(self.extent, next(own, self.extent), key=_WIDEST_FIRST.index)
        if extent is ScopeType.PAGE:
            return None
        root_site = self.root_sites(host)[-1 if extent is ScopeType.DOMAIN else 0]
        if extent is not ScopeType.FOLDER:
            return root_site, "/"
        folder, _, name = path_of(url).rpartition("/")
        return (root_site, folder + "/") if answered or not name or "." in name else None

    def _role(self, scope_state: ScopeState) -> FetchRole | Refusal:
        """What to fetch a URL as, or why not to fetch it."""
        if scope_state.has(ScopeClaim.ROBOTS):
            return FetchRole.ROBOTS
        if self._settings.max_redirects < scope_state.redirects < FAR:
            return Refusal.TOO_MANY_REDIRECTS
        if self._is_embed(scope_state):
            return FetchRole.EMBED
        if self._is_page(scope_state):
            return FetchRole.PAGE
        if scope_state.has(ScopeClaim.SITEMAP) and scope_state.level <= _MAX_SITEMAP_LEVEL:
            return FetchRole.SITEMAP
        return self._refusal(scope_state)

    def _refusal(self, scope_state: ScopeState) -> Refusal:
        if self._is_page(scope_state._replace(depth=0)):
            return Refusal.DEPTH
        if scope_state.has(ANY_EMBED | ScopeClaim.SITEMAP):
            return Refusal.EMBED_DEPTH
        if scope_state.has(ScopeClaim.LINK | ScopeClaim.FROM_CORE):
            if not self._is_national:
                return Refusal.OUT_OF_SCOPE
            return (
                Refusal.TOO_FAR_FROM_CORE
                if scope_state.has(ScopeClaim.GENERIC)
                else Refusal.FOREIGN_TLD
            )
        if scope_state.has(ScopeClaim.NOFOLLOW):
            return Refusal.NOFOLLOW
        return (
            Refusal.LINK_OF_TRAP if scope_state.has(ScopeClaim.FROM_TRAP) else Refusal.LINK_OF_EMBED
        )

    def _reason(self, scope_state: ScopeState, found: UrlKind) -> ScopeReason | Refusal:
        """The best reason to keep a URL that has been fetched."""
        is_page, is_embed = self._is_page(scope_state), self._is_embed(scope_state)
        is_ours = scope_state.has(ScopeClaim.INSIDE) or self._is_chosen(scope_state)
        if (is_page or is_embed) and is_ours:
            return ScopeReason.CORE if scope_state.has(ScopeClaim.NATIONAL) else ScopeReason.SEED
        if found is UrlKind.REDIRECT:
            return ScopeReason.SUPPORT
        if is_page and found is UrlKind.NATIONAL_PAGE:
            return ScopeReason.LINKED
        if is_page and found is UrlKind.FILE and scope_state.has(ScopeClaim.FROM_OWN_SITE):
            return ScopeReason.LINKED
        if is_embed:
            return ScopeReason.EMBED
        if scope_state.has(ScopeClaim.ROBOTS | ScopeClaim.SITEMAP):
            return ScopeReason.SUPPORT
        return Refusal.NOT_A_PAGE if found is UrlKind.FILE else Refusal.LANGUAGE

    def _of_link(
        self, parent: ScopeState, reason: ScopeReason, kind: LinkKind, stays_on_site: bool
    ) -> ScopeState | None:
        """The state that a link gives its target, from a page that was kept for `reason`."""
        state = self._followed(parent, reason, kind, stays_on_site)
        if state is None or state.has(ScopeClaim.FROM_EMBED | ScopeClaim.SITEMAP):
            return state
        claims = state.claims | (ScopeClaim.GUESSED if kind.is_guess else ScopeClaim.DECLARED)
        if kind not in _STREAM_PARTS:
            return state._replace(claims=claims)
        # A stream is one embed, however deep. Only playlists that keep nesting go deeper.
        claim, outer = _STREAM_PARTS[kind]
        level = state.level if parent.has(outer) else min(state.level, parent.level)
        return state._replace(claims=claims | claim, level=level)

    def _followed(
        self, parent: ScopeState, reason: ScopeReason, kind: LinkKind, stays_on_site: bool
    ) -> ScopeState | None:
        is_followed = reason in _FOLLOWED
        level = 1 if is_followed and self._is_page(parent) else parent.level + 1
        depth = parent.depth
        if kind is LinkKind.SITEMAP:
            is_ours = reason in (ScopeReason.CORE, ScopeReason.SEED) or parent.has(
                ScopeClaim.SITEMAP
            )
            return ScopeState(ScopeClaim.SITEMAP, depth, level) if is_ours else None
        restarts = self._restarts_depth and not stays_on_site
        if kind.is_embed and reason is ScopeReason.SUPPORT:
            return (
                ScopeState(ScopeClaim.SITEMAP_EMBED, depth, 1)
                if parent.has(ScopeClaim.SITEMAP)
                else None
            )
        if kind.is_embed:
            claims = ScopeClaim.EMBED | ScopeClaim.OWN_EMBED if stays_on_site else ScopeClaim.EMBED
            return ScopeState(claims, 0 if restarts and kind is LinkKind.FRAME else depth, level)
        depth = 0 if restarts else depth + 1
        if reason is ScopeReason.CORE:
            return ScopeState(ScopeClaim.LINK | ScopeClaim.FROM_CORE, depth)
        if reason is ScopeReason.LINKED and stays_on_site and not self._direct_only:
            return ScopeState(ScopeClaim.LINK | ScopeClaim.FROM_OWN_SITE, depth)
        if is_followed or parent.has(ScopeClaim.SITEMAP):
            return ScopeState(ScopeClaim.LINK, depth)
        return (
            ScopeState(ScopeClaim.FROM_EMBED, redirects=FAR)
            if reason is ScopeReason.EMBED
            else None
        )

    def of_redirect(self, url: str, scope_state: ScopeState, target: str) -> ScopeState | None:
        """The state of a redirect's target, as if the referring page had linked to it directly."""
        claims = scope_state.claims & _INHERITED_BY_REDIRECT
        if scope_state.has(ScopeClaim.FROM_OWN_SITE) and same_site(url, target):
            claims |= ScopeClaim.FROM_OWN_SITE
        if self._is_national and self.reason(scope_state, UrlKind.REDIRECT) is ScopeReason.CORE:
            # A parked domain that points at a social network must not make all of that a seed.
            if scope_state.has(ScopeClaim.SEED):
                claims = claims & ~ScopeClaim.SEED | ScopeClaim.LINK | ScopeClaim.SEED_TARGET
            claims |= ScopeClaim.FROM_CORE
        depth = 0 if self._restarts_depth and not same_site(url, target) else scope_state.depth
        inherited = ScopeState(claims, depth, scope_state.level, scope_state.redirects + 1)
        return inherited if claims else None

    def _is_page(self, scope_state: ScopeState) -> bool:
        if scope_state.depth > self._max_depth:
            return False
        is_inside = scope_state.has(ScopeClaim.INSIDE) and scope_state.has(ScopeClaim.LINK)
        is_candidate = scope_state.has(ScopeClaim.FROM_CORE | ScopeClaim.FROM_OWN_SITE)
        return (
            self._is_chosen(scope_state)
            or is_inside
            or (is_candidate and scope_state.has(ScopeClaim.GENERIC))
        )

    def _is_chosen(self, scope_state: ScopeState) -> bool:
        """A seed, or a page of a refresh or patch whose scope puts nothing around it inside."""
        is_planned = scope_state.has(ScopeClaim.PLANNED) and scope_state.has(ScopeClaim.LINK)
        return scope_state.has(ScopeClaim.SEED) or (is_planned and self.extent is ScopeType.PAGE)

    def _is_embed(self, scope_state: ScopeState) -> bool:
        return scope_state.has(ANY_EMBED) and scope_state.level <= self._settings.max_embed_depth
