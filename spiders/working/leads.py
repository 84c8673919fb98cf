"""Where a kept page leads, and what each of its links is worth."""

from typing import NamedTuple

from archiver.capture import Reason
from archiver.content.headers import header_links, robots_header
from archiver.content.links import Kind, Link
from archiver.content.parsing import Parsed, parse
from archiver.settings.crawling import CrawlSettings
from archiver.warc.head import Head
from spiders.claims import FAR, Claim, Standing
from spiders.frontier.order import Order
from spiders.frontier.queues import Entry
from spiders.scope import Scope, path_of, same_site

#: A sitemap's own limit.
_MAX_LINKS = 50_000
_NOFOLLOW = Standing(Claim.NOFOLLOW, redirects=FAR)
_FROM_TRAP = Standing(Claim.FROM_TRAP, redirects=FAR)
_CHOSEN = Claim.SEED | Claim.SEED_TARGET | Claim.PLANNED
_HOPS = {kind: kind.hop for kind in Kind}
#: Heritrix's letter for an inferred URL.
_ASCENT = "I"


class Leads(NamedTuple):
    #: Each link's URL, standing and hop.
    links: list[tuple[str, Standing, str]]
    #: Only under an order that weighs links.
    weights: list[float] | None = None


class Scout:
    def __init__(self, settings: CrawlSettings, scope: Scope, order: Order) -> None:
        self._settings, self._scope, self._order = settings, scope, order
        self._token = settings.robots_token

    def parse(self, body: bytes, head: Head, standing: Standing) -> Parsed:
        is_sitemap, anchors = standing.has(Claim.SITEMAP), self._order.reads_anchors
        return parse(body, head.mime, head.charset, sitemap=is_sitemap, anchors=anchors)

    def links(self, url: str, head: Head, page: Parsed) -> list[Link]:
        links = page.resolved(url, _MAX_LINKS) if page.body else []
        if head.get("link") or head.get("refresh"):
            links = links + header_links(head.get_all("link"), head.get("refresh"), url)
        return links

    def leads(
        self,
        entry: Entry,
        reason: Reason,
        head: Head,
        page: Parsed,
        links: list[Link],
        *,
        is_trap: bool = False,
    ) -> Leads:
        bar = _FROM_TRAP if is_trap else _NOFOLLOW if self._says_nofollow(head, page) else None
        # An error page's links lead to more errors, but a seed's are all there is to go on.
        if (head.status or 200) >= 400 and not entry.standing.has(_CHOSEN):
            links = [link for link in links if link.kind.is_embed]
        if reason is Reason.SUPPORT and page.is_html:
            # A web page that came in place of a sitemap is never shown, so it needs no embeds.
            links = [link for link in links if not link.kind.is_embed]
        worths = self._worths(entry, reason, links, bar)
        leads = [(x[0], w, _HOPS[x[1]]) for x, w in zip(links, worths, strict=True) if w]
        weights = None
        if self._order.weighs_links:
            taken = [link for link, worth in zip(links, worths, strict=True) if worth]
            weights = self._order.weights(entry, page, taken)
        if self._settings.path_ascent and reason in (Reason.CORE, Reason.SEED) and not bar:
            inferred = Standing(Claim.LINK, entry.standing.depth)
            above = [(folder, inferred, _ASCENT) for folder in _folders(entry.url)]
            return Leads(leads + above, None if weights is None else weights + [0] * len(above))
        return Leads(leads, weights)

    def _worths(
        self, entry: Entry, reason: Reason, links: list[Link], bar: Standing | None
    ) -> list[Standing | None]:
        of_link, standing = self._scope.of_link, entry.standing
        by_kind = {kind: of_link(standing, reason, kind, True) for kind in {x[1] for x in links}}
        # The frontier follows a refresh, as it does a redirect.
        by_kind[Kind.REFRESH] = None
        if bar and by_kind.get(Kind.LINK):
            by_kind[Kind.LINK] = bar
        worths = [by_kind[link[1]] for link in links]
        origin = entry.url[: entry.url.find("/", 8) + 1]
        for number in [n for n, link in enumerate(links) if not link[0].startswith(origin)]:
            url, kind = links[number][:2]
            is_followed = worths[number] not in (None, bar)
            if is_followed and not same_site(entry.url, url):
                worths[number] = of_link(standing, reason, kind, False)
        if not bar and self._settings.obey_rel_nofollow:
            for number, link in enumerate(links):
                if link.nofollow and link.kind is Kind.LINK and worths[number]:
                    worths[number] = _NOFOLLOW
        return worths

    def _says_nofollow(self, head: Head, page: Parsed) -> bool:
        if self._settings.robots == "ignore":
            return False
        said, token = head.get_all("x-robots-tag"), self._token
        in_header = bool(said) and robots_header(said, token).nofollow
        return in_header or page.robots_for(token).nofollow


def _folders(url: str) -> list[str]:
    origin, names = url[: url.find("/", 8)], path_of(url).split("/")[:-1]
    return [origin + "/".join(names[:count]) + "/" for count in range(1, len(names) + 1)]
