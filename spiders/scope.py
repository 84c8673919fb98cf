"""What belongs in a crawl. These rules need neither Scrapy nor a database."""

from enum import Enum, StrEnum, auto
from functools import lru_cache

from archiver.capture import Reason
from archiver.content.links import Kind
from archiver.fetchlog import Refusal
from archiver.settings import Settings
from archiver.urls import registered_domain, site
from spiders.claims import ANY_EMBED, FAR, Claim, Found, Standing, remembered

_SITEMAP_LEVELS = 4
_FOLLOWED = (Reason.CORE, Reason.SEED, Reason.LINKED)
_CHOSEN = Claim.SEED | Claim.SEED_TARGET | Claim.PLANNED
_PASSED_ON = _CHOSEN | Claim.LINK | Claim.FROM_CORE | ANY_EMBED | Claim.SITEMAP


class Extent(StrEnum):
    """How much a crawl takes: the national web, or only what surrounds each seed."""

    NATIONAL = "national"
    DOMAIN = "domain"
    SITE = "site"
    FOLDER = "folder"


class Role(Enum):
    """What a URL is fetched as. Only pages use up page budgets."""

    ROBOTS = auto()
    EMBED = auto()
    SITEMAP = auto()
    PAGE = auto()


def bare(host: str) -> str:
    """For scope, `www.` makes no difference."""
    return host.removeprefix("www.")


def same_site(url: str, other: str) -> bool:
    return _bare_site(url) == _bare_site(other)


@remembered
def _bare_site(url: str) -> str:
    """Most of a page's links to other sites were on the page before."""
    return bare(site(url))


def path_of(url: str) -> str:
    return url[url.find("/", 8) :].partition("?")[0]


class Scope:
    def __init__(self, settings: Settings, extent: Extent, *, restarts_depth: bool = True) -> None:
        """A refresh counts depth across sites, or it would grow into a whole crawl."""
        self._restarts_depth = restarts_depth and settings.crawl.max_depth > 0
        self.extent = extent
        self._is_national = extent is Extent.NATIONAL
        self._tlds = tuple(f".{tld}" for tld in settings.scope.tlds)
        generic = settings.scope.generic_tlds
        self._generic = ("",) if "*" in generic else tuple(f".{tld}" for tld in generic)
        self._direct_only = settings.scope.direct_links_only
        self._limits = settings.crawl
        self.zone = lru_cache(maxsize=4096)(self._zone)
        self.role = remembered(self._role)
        self.reason = remembered(self._reason)
        self.of_link = remembered(self._of_link)

    def _zone(self, host: str) -> Claim:
        """What a host's name alone says."""
        if host.endswith(self._tlds):
            return Claim.NATIONAL | Claim.INSIDE if self._is_national else Claim.NATIONAL
        is_generic = self._is_national and host.endswith(self._generic)
        return Claim.GENERIC if is_generic else Claim.NONE

    def root_site(self, host: str) -> str:
        """What a seed on this host brings into scope, in whole or in part."""
        return registered_domain(host) if self.extent is Extent.DOMAIN else bare(host)

    def root_folder(self, url: str, *, answered: bool) -> str | None:
        """That part. `/docs` may be a page or a folder, and only its answer tells which."""
        if self.extent is not Extent.FOLDER:
            return "/"
        folder, _, name = path_of(url).rpartition("/")
        return folder + "/" if answered or not name or "." in name else None

    def _role(self, standing: Standing) -> Role | Refusal:
        """Decide what a URL is worth, before anything is fetched."""
        if standing.has(Claim.ROBOTS):
            return Role.ROBOTS
        if self._limits.max_redirects < standing.redirects < FAR:
            return Refusal.TOO_MANY_REDIRECTS
        if self._is_embed(standing):
            return Role.EMBED
        if self._is_page(standing):
            return Role.PAGE
        if standing.has(Claim.SITEMAP) and standing.level <= _SITEMAP_LEVELS:
            return Role.SITEMAP
        return self._refusal(standing)

    def _refusal(self, standing: Standing) -> Refusal:
        if self._is_page(standing._replace(depth=0)):
            return Refusal.DEPTH
        if standing.has(ANY_EMBED | Claim.SITEMAP):
            return Refusal.EMBED_DEPTH
        if standing.has(Claim.LINK | Claim.FROM_CORE):
            if not self._is_national:
                return Refusal.OUT_OF_SCOPE
            return Refusal.TOO_FAR_FROM_CORE if standing.has(Claim.GENERIC) else Refusal.FOREIGN_TLD
        if standing.has(Claim.NOFOLLOW):
            return Refusal.NOFOLLOW
        return Refusal.LINK_OF_TRAP if standing.has(Claim.FROM_TRAP) else Refusal.LINK_OF_EMBED

    def _reason(self, standing: Standing, found: Found) -> Reason | Refusal:
        """The best reason to keep a URL that has been fetched."""
        is_page, is_embed = self._is_page(standing), self._is_embed(standing)
        if (is_page or is_embed) and standing.has(Claim.INSIDE | Claim.SEED):
            return Reason.CORE if standing.has(Claim.NATIONAL) else Reason.SEED
        if found is Found.REDIRECT:
            return Reason.SUPPORT
        if is_page and found is Found.NATIONAL_PAGE:
            return Reason.LINKED
        if is_page and found is Found.FILE and standing.has(Claim.FROM_OWN_SITE):
            return Reason.LINKED
        if is_embed:
            return Reason.EMBED
        if standing.has(Claim.ROBOTS | Claim.SITEMAP):
            return Reason.SUPPORT
        return Refusal.NOT_A_PAGE if found is Found.FILE else Refusal.LANGUAGE

    def _of_link(
        self, parent: Standing, reason: Reason, kind: Kind, stays_on_site: bool
    ) -> Standing | None:
        """What a link gives its target, from a page that was kept for `reason`."""
        is_followed = reason in _FOLLOWED
        level = 1 if is_followed and self._is_page(parent) else parent.level + 1
        depth = parent.depth
        if kind is Kind.SITEMAP:
            is_ours = reason in (Reason.CORE, Reason.SEED) or parent.has(Claim.SITEMAP)
            return Standing(Claim.SITEMAP, depth, level) if is_ours else None
        restarts = self._restarts_depth and not stays_on_site
        if kind.is_embed and reason is Reason.SUPPORT:
            return Standing(Claim.SITEMAP_EMBED, depth, 1) if parent.has(Claim.SITEMAP) else None
        if kind.is_embed:
            claims = Claim.EMBED | Claim.OWN_EMBED if stays_on_site else Claim.EMBED
            return Standing(claims, 0 if restarts and kind is Kind.FRAME else depth, level)
        depth = 0 if restarts else depth + 1
        if reason is Reason.CORE:
            return Standing(Claim.LINK | Claim.FROM_CORE, depth)
        if reason is Reason.LINKED and stays_on_site and not self._direct_only:
            return Standing(Claim.LINK | Claim.FROM_OWN_SITE, depth)
        if is_followed or parent.has(Claim.SITEMAP):
            return Standing(Claim.LINK, depth)
        return Standing(Claim.FROM_EMBED, redirects=FAR) if reason is Reason.EMBED else None

    def of_redirect(self, url: str, standing: Standing, target: str) -> Standing | None:
        """A target is judged as if whoever led to the redirect had named it instead."""
        claims = standing.claims & _PASSED_ON
        if standing.has(Claim.FROM_OWN_SITE) and same_site(url, target):
            claims |= Claim.FROM_OWN_SITE
        if self._is_national and self.reason(standing, Found.REDIRECT) is Reason.CORE:
            # A parked domain that points at a social network must not make all of that a seed.
            if standing.has(Claim.SEED):
                claims = claims & ~Claim.SEED | Claim.LINK | Claim.SEED_TARGET
            claims |= Claim.FROM_CORE
        depth = 0 if self._restarts_depth and not same_site(url, target) else standing.depth
        passed = Standing(claims, depth, standing.level, standing.redirects + 1)
        return passed if claims else None

    def _is_page(self, standing: Standing) -> bool:
        if standing.depth > self._limits.max_depth:
            return False
        is_inside = standing.has(Claim.INSIDE) and standing.has(Claim.LINK)
        is_candidate = standing.has(Claim.FROM_CORE | Claim.FROM_OWN_SITE)
        return (
            standing.has(Claim.SEED) or is_inside or (is_candidate and standing.has(Claim.GENERIC))
        )

    def _is_embed(self, standing: Standing) -> bool:
        return standing.has(ANY_EMBED) and standing.level <= self._limits.max_embed_depth
