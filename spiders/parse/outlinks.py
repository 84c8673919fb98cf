"""A stored page's outlinks, and the scope state that each link gives its target."""

from typing import NamedTuple

from archiver.extract.headers import header_links, robots_header
from archiver.extract.links import Link, LinkKind
from archiver.extract.parsing import ParsedBody, parse
from archiver.extract.resources import parse_resource
from archiver.http.head import ResponseHead
from archiver.model.capture import ScopeReason
from archiver.settings.crawling import CrawlSettings
from archiver.settings.sites import SiteTable
from spiders.frontier.order import CrawlOrder
from spiders.frontier.queues import FrontierUrl
from spiders.scope.claims import FAR, ScopeClaim, ScopeState
from spiders.scope.rules import Scope, path_of, same_site

#: A sitemap's own limit.
_MAX_LINKS = 50_000
_NOFOLLOW = ScopeState(ScopeClaim.NOFOLLOW, redirects=FAR)
_FROM_TRAP = ScopeState(ScopeClaim.FROM_TRAP, redirects=FAR)
_CHOSEN = ScopeClaim.SEED | ScopeClaim.SEED_TARGET | ScopeClaim.PLANNED
_NAVIGATION = (LinkKind.LINK, LinkKind.GUESSED_LINK)
_HOPS = {kind: kind.hop for kind in LinkKind}
#: Heritrix's batch for an inferred URL.
_ASCENT = "I"


class Outlinks(NamedTuple):
    """A page's links, ready for the frontier."""

    #: Each link's URL, scope state and hop.
    links: list[tuple[str, ScopeState, str]]
    #: Only under an order that weighs links.
    weights: list[float] | None = None


class OutlinkExtractor:
    """Extracts a response's links, and decides which are followed."""

    def __init__(self, sites: SiteTable, scope: Scope, order: CrawlOrder) -> None:
        self._sites, self._scope, self._order = sites, scope, order

    def parse(self, body: bytes, head: ResponseHead, scope_state: ScopeState) -> ParsedBody:
        is_sitemap, anchors = scope_state.has(ScopeClaim.SITEMAP), self._order.reads_anchors
        if not is_sitemap:
            is_embed = scope_state.has(ScopeClaim.EMBED)
            if resource := parse_resource(body, head.mime, head.charset, is_embed=is_embed):
                return resource
        return parse(body, head.mime, head.charset, sitemap=is_sitemap, anchors=anchors)

    def links(self, url: str, head: ResponseHead, page: ParsedBody) -> list[Link]:
        links = page.resolved(url, _MAX_LINKS) if page.body else []
        if head.get("link") or head.get("refresh"):
            links = links + header_links(head.get_all("link"), head.get("refresh"), url)
        return links

    def outlinks(
        self,
        entry: FrontierUrl,
        reason: ScopeReason,
        head: ResponseHead,
        page: ParsedBody,
        links: list[Link],
        *,
        is_trap: bool = False,
    ) -> Outlinks:
        settings = self._sites.crawl(entry.host)
        blocked = (
            _FROM_TRAP if is_trap else _NOFOLLOW if _says_nofollow(settings, head, page) else None
        )
        # An error page's links lead to more errors, but a seed's are the only ones known.
        if (head.status or 200) >= 400 and not entry.scope_state.has(_CHOSEN):
            links = [link for link in links if link.kind.is_embed]
        if reason is ScopeReason.SUPPORT and page.is_html:
            # A web page that came in place of a sitemap is never shown, so it needs no embeds.
            links = [link for link in links if not link.kind.is_embed]
        states = self._states(entry, reason, links, blocked)
        followed = [(x[0], w, _HOPS[x[1]]) for x, w in zip(links, states, strict=True) if w]
        weights = None
        if self._order.weighs_links:
            taken = [link for link, state in zip(links, states, strict=True) if state]
            weights = self._order.weights(entry, page, taken)
        if settings.path_ascent and reason in (ScopeReason.CORE, ScopeReason.SEED) and not blocked:
            inferred = ScopeState(ScopeClaim.LINK, entry.scope_state.depth)
            above = [(folder, inferred, _ASCENT) for folder in _folders(entry.url)]
            return Outlinks(
                followed + above, None if weights is None else weights + [0] * len(above)
            )
        return Outlinks(followed, weights)

    def _states(
        self, entry: FrontierUrl, reason: ScopeReason, links: list[Link], blocked: ScopeState | None
    ) -> list[ScopeState | None]:
        of_link, scope_state = self._scope.at(entry.host).of_link, entry.scope_state
        by_kind = {kind: of_link(scope_state, reason, kind, True) for kind in {x[1] for x in links}}
        # The frontier follows a refresh, as it does a redirect.
        by_kind[LinkKind.REFRESH] = None
        if blocked:
            by_kind |= {kind: blocked for kind in _NAVIGATION if by_kind.get(kind)}
        states = [by_kind[link[1]] for link in links]
        origin = entry.url[: entry.url.find("/", 8) + 1]
        for number in [n for n, link in enumerate(links) if not link[0].startswith(origin)]:
            url, kind = links[number][:2]
            is_followed = states[number] not in (None, blocked)
            if is_followed and not same_site(entry.url, url):
                states[number] = of_link(scope_state, reason, kind, False)
        if not blocked and self._sites.crawl(entry.host).obey_rel_nofollow:
            for number, link in enumerate(links):
                if link.nofollow and link.kind is LinkKind.LINK and states[number]:
                    states[number] = _NOFOLLOW
        return states


def _says_nofollow(settings: CrawlSettings, head: ResponseHead, page: ParsedBody) -> bool:
    if settings.robots == "ignore":
        return False
    said, token = head.get_all("x-robots-tag"), settings.robots_token
    in_header = bool(said) and robots_header(said, token).nofollow
    return in_header or page.robots_for(token).nofollow


def _folders(url: str) -> list[str]:
    origin, names = url[: url.find("/", 8)], path_of(url).split("/")[:-1]
    return [origin + "/".join(names[:count]) + "/" for count in range(1, len(names) + 1)]
