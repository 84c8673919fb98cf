"""Parsing a visit: the page, the other exchanges, and whether the site needs a browser."""

import re
from collections.abc import Sequence
from dataclasses import replace

from archiver.extract.links import LinkKind
from archiver.extract.parsing import ParsedBody
from archiver.http.challenges import challenge_vendor
from archiver.model.capture import ScopeReason
from archiver.model.crawl_log import BUSY_STATUSES, PASSING_STATUSES
from archiver.model.renderings import PAGE_TYPES, RenderingKind
from archiver.urls import normalize, registered_domain, site
from pipelines.items import FetchRecord, Rendering
from spiders.browser.visit import PageVisit, VisitOutcome
from spiders.fetch.result import Fetch, HttpExchange
from spiders.frontier.crawl_log import as_note
from spiders.frontier.frontier import Frontier
from spiders.frontier.queues import FrontierUrl, SiteQueue, url_hash
from spiders.parse.parser import FetchParser
from spiders.parse.result import ParsedItem, ParseResult, VisitResult
from spiders.parse.visited_page import VisitedPage
from spiders.scheduler.retries import is_cut_short
from spiders.scheduler.scheduler import CrawlRequest
from spiders.scope.claims import ScopeClaim
from spiders.scope.rules import FetchRole, Scope, same_site

#: A site needs a browser if one of its pages shows this many words that its source lacks.
_NEW_WORDS = 20
#: A response no longer than this is taken for a counter's pixel or a beacon's receipt.
_TRIVIAL_BYTES = 64
_MAX_PLAYLIST = 2**20
_WORD = re.compile(r"[^\W\d]{2,}")


def is_get(fetch: Fetch) -> bool:
    return isinstance(fetch, HttpExchange) and fetch.request.startswith(b"GET ")


class VisitParser:
    """Turns a page and the exchanges that came with it into one item."""

    def __init__(self, parser: FetchParser, scope: Scope, frontier: Frontier) -> None:
        self._parser, self._scope, self._frontier = parser, scope, frontier

    def parse(
        self, request: CrawlRequest, exchanges: Sequence[HttpExchange], visit: PageVisit | None
    ) -> ParsedItem:
        """The first exchange is the page's. The others are parsed and stored as its embeds."""
        document, *others = exchanges
        source = request.parsed
        if visit and source:
            request.parsed = VisitedPage(source, visit)
            document = replace(document, notes=(*document.notes, _note(visit)))
        item = self._parser.parse(request, document)
        page, outlinks, embeds = item.records[0], item.result.outlinks, []
        if page.scope:
            links = outlinks.links if outlinks else ()
            linked = {url for url, _, hop in links if hop == LinkKind.LINK.hop}
            for exchange in others:
                is_reload = visit is not None and exchange is visit.reloaded
                if _is_final(exchange) and (is_reload or not self._has_own_fetch(exchange, linked)):
                    embed = self._parse_embed(request, page.scope, exchange)
                    item.records += embed.records
                    embeds.append(embed.result)
        if visit and page.exchange:
            _shown_record(item, visit).renderings = _renderings(visit)
        needs_browser = bool(request.site.needs_browser) or bool(
            visit and source and page.scope and _adds_to(source, visit, document.url, embeds)
        )
        busy = {site(e.url): e for e in others if e.status in BUSY_STATUSES}
        result = VisitResult(_with_one_rendition(embeds), list(busy.values()), needs_browser)
        item.result = item.result._replace(visit=result)
        return item

    def _has_own_fetch(self, exchange: HttpExchange, linked: set[str]) -> bool:
        """Whether the crawl is fetching the URL now, or has it as a page."""
        if not is_get(exchange):
            return False
        entry = self._frontier.known(exchange.url)
        # A router may get a page as JSON or as a fragment, which replay must not show for it.
        may_be_page = exchange.head.mime in PAGE_TYPES or exchange.head.mime.endswith("json")
        if entry is None:
            return may_be_page and exchange.url in linked
        if self._frontier.cache.sites[entry.host].is_in_flight(entry):
            return True
        state = entry.scope_state
        is_page = self._scope.at(entry.host).role(state) is FetchRole.PAGE and not state.is_guess
        return may_be_page and (is_page or exchange.url in linked)

    def _parse_embed(
        self, page: CrawlRequest, reason: ScopeReason, exchange: HttpExchange
    ) -> ParsedItem:
        url, via = exchange.url, page.entry.url
        state = self._scope.at(page.entry.host).of_link(
            page.entry.scope_state, reason, LinkKind.EMBED, same_site(via, url)
        )
        assert state
        state, host = self._frontier.placed(url, state), site(url)
        entry = FrontierUrl(host, url_hash(url), url, state, via, LinkKind.EMBED.hop)
        # A queue of its own, so that the site's trap detector sees only its pages.
        request = CrawlRequest(SiteQueue.new(host), entry, FetchRole.EMBED, holds_page=False)
        if not is_get(exchange):
            exchange = replace(exchange, notes=(*exchange.notes, "post"))
        item = self._parser.parse(request, exchange)
        item.records[0].may_repeat = True
        return item


def _is_final(exchange: HttpExchange) -> bool:
    """If not, it is left for the frontier, which retries it and logs the outcome."""
    is_temporary = exchange.status in PASSING_STATUSES or is_cut_short(exchange)
    return not (is_temporary or challenge_vendor(exchange.head))


def _with_one_rendition(embeds: list[ParseResult]) -> list[ParseResult]:
    """A player tries several HLS variants. Only the one that a plain crawl takes is followed."""
    others: set[str | None] = set()
    for embed in embeds:
        links = embed.outlinks.links if embed.outlinks else ()
        if tracks := {url for url, state, _ in links if state.has(ScopeClaim.TRACK)}:
            assert isinstance(embed.fetch, HttpExchange)
            lines = embed.fetch.content(_MAX_PLAYLIST).decode(errors="replace").splitlines()
            variants = (line for line in lines if line.strip() and not line.startswith("#"))
            others |= {normalize(line, embed.fetch.url) for line in variants} - tracks
    return [e._replace(outlinks=None) if e.fetch.url in others else e for e in embeds]


def _note(visit: PageVisit) -> str:
    if visit.outcome is VisitOutcome.COMPLETE:
        return "browser"
    return as_note(f"browser-{visit.outcome} {visit.detail}".rstrip())


def _shown_record(item: ParsedItem, visit: PageVisit) -> FetchRecord:
    """The record of the document that the browser showed last."""
    first = item.records[0]
    assert first.exchange
    again = visit.reloaded
    if again and again.status == 200 and again.measure.sha256 != first.exchange.measure.sha256:
        for record in item.records:
            if record.exchange is again:
                record.may_repeat = False
                return record
    return first


def _renderings(visit: PageVisit) -> tuple[Rendering, ...]:
    found = []
    if visit.page:
        text = f"{' '.join(visit.page.title.split())}\n{visit.text}"
        found.append(Rendering(RenderingKind.TEXT, "text/plain; charset=utf-8", text.encode()))
    if visit.screenshot:
        found.append(Rendering(RenderingKind.SCREENSHOT, "image/jpeg", visit.screenshot))
    return tuple(found)


def _adds_to(source: ParsedBody, visit: PageVisit, url: str, embeds: list[ParseResult]) -> bool:
    """Whether the visit found words, or addresses on its domain, that a plain crawl would miss."""
    if len(_words(visit.text) - _words(source.text)) >= _NEW_WORDS:
        return True
    plain = {url, *(link.url for link in source.resolved(url))}
    found = {normalize(link.url) or url for link in visit.links}
    for embed in embeds:
        exchange = embed.fetch
        assert isinstance(exchange, HttpExchange)
        plain.update(link[0] for link in (embed.outlinks.links if embed.outlinks else ()))
        plain.add(embed.target or url)
        if exchange.status == 200 and exchange.length > _TRIVIAL_BYTES:
            # No link leads to a POST.
            found.add(exchange.url if is_get(exchange) else f"{exchange.url}#post")
    domain = registered_domain(site(url))
    missed = (each for each in found - plain if not each.endswith("/favicon.ico"))
    return any(registered_domain(site(each)) == domain for each in missed)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))
