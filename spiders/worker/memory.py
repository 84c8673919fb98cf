"""A worker's crawl state in memory, and the changes that each finished fetch makes to it."""

import time
from collections.abc import Mapping

import sqlalchemy as sa

from archiver.catalog.frontier import StoredFrontier
from archiver.catalog.runs import CrawlRun
from archiver.catalog.session import CatalogSession
from archiver.extract.links import LinkKind
from archiver.model.crawl_log import FetchFailure, FetchOutcome, Refusal
from archiver.model.progress import CrawlCounts
from archiver.settings import Settings
from archiver.urls import site as host_of
from pipelines.spool.spool import Spool
from spiders.fetch.result import HttpExchange
from spiders.frontier.cache import FrontierCache
from spiders.frontier.crawl_log import CrawlClock, CrawlLog
from spiders.frontier.frontier import Frontier
from spiders.frontier.order import CrawlOrder
from spiders.frontier.previous_captures import PreviousCaptures
from spiders.frontier.queues import FrontierUrl, SiteQueue, partition
from spiders.parse.outlinks import OutlinkExtractor, Outlinks
from spiders.parse.parser import FetchParser
from spiders.parse.result import ParsedItem, ParseResult, VisitResult
from spiders.parse.visit_parser import VisitParser, is_get
from spiders.scheduler import politeness, retries
from spiders.scheduler.active_sites import ActiveSites
from spiders.scheduler.preconditions import Preconditions
from spiders.scheduler.scheduler import SiteScheduler
from spiders.scope.claims import AGAIN, FAR, CandidateUrl, ScopeClaim, ScopeState, UrlKind
from spiders.scope.rules import FetchRole, Scope, ScopeType
from spiders.worker.sites import CrawlSites

_FETCHES_BETWEEN_SAVES = 32


class CrawlMemory:
    """One worker's frontier, scheduler, parser and counts, between commits."""

    def __init__(
        self,
        settings: Settings,
        sites: CrawlSites,
        session: CatalogSession,
        run: CrawlRun,
        spool: Spool,
        clock: CrawlClock,
        previous: PreviousCaptures | None,
        ranks: Mapping[int, float],
    ) -> None:
        self._sites = table = sites.table
        self.counts = CrawlCounts()
        self.stored = StoredFrontier(session, run.id)
        self.scope = scope = Scope(
            settings, ScopeType(run.config.scope), restarts_depth=not previous, sites=table
        )
        order = CrawlOrder(settings.crawl, ranks)
        cache = FrontierCache(self.stored, order, self.counts)
        self.crawl_log = CrawlLog(spool, clock, self.counts)
        self.frontier = Frontier(cache, scope, self.crawl_log, run.id)
        self.active_sites = ActiveSites(table, cache, order)
        self.frontier.on_queued = self.active_sites.queued
        self.preconditions = Preconditions(
            settings, table, sites.logins, self.stored, clock, previous
        )
        self.extractor = OutlinkExtractor(table, scope, order)
        self.parser = FetchParser(settings, table, scope, self.extractor, self.preconditions, clock)
        self.visit_parser = VisitParser(self.parser, scope, self.frontier)
        self.scheduler = SiteScheduler(
            table,
            scope,
            self.frontier,
            self.active_sites,
            self.preconditions,
            self.crawl_log,
            self.counts,
        )

    @property
    def is_idle(self) -> bool:
        return not self.scheduler.in_flight and self.active_sites.next_time is None

    def apply(self, item: ParsedItem) -> None:
        """Update the frontier from a finished fetch, and schedule its site's next request."""
        result = item.result
        request, fetch, retry = result.request, result.fetch, result.retry
        site, entry = request.site, request.entry
        settings = self._sites.crawl(site.host)
        is_kept = item.records[0].log.outcome in (FetchOutcome.CAPTURED, FetchOutcome.DUPLICATE)
        is_redirect = result.found is UrlKind.REDIRECT
        for record in item.records:
            self.crawl_log.count(record, will_retry=retry)
        was_counted = entry.is_last_try and entry.found > UrlKind.REDIRECT
        self.scheduler.release(
            request, is_page=is_kept and not (retry or is_redirect or was_counted)
        )
        self.frontier.cache.change(entry)
        if isinstance(fetch, HttpExchange):
            retries.count_wait(settings, site, entry, fetch)
        entry.tries += retry
        site.ended = time.time()
        tries = entry.tries if retry else 0
        is_seen = is_kept and request.role is not FetchRole.ROBOTS
        delay = politeness.delay_after(settings, site, fetch, tries=tries, is_kept=is_seen)
        # A visit may have ended during a longer delay, which a robots.txt of its site began.
        site.not_before = max(site.not_before, site.ended + delay)
        if result.visit:
            self._apply_visit(site, result.visit)
        if not retry:
            self._finish(result)
        if not site.served % _FETCHES_BETWEEN_SAVES:
            site.save_trap_state()
        self.active_sites.wake(site)

    def follow(self, parent: FrontierUrl, outlinks: Outlinks) -> None:
        if outlinks.weights is None:
            self.frontier.offer_links(parent.url, outlinks.links)
        else:
            weighed = zip(outlinks.links, outlinks.weights, strict=True)
            self.frontier.offer(
                CandidateUrl(u, s, parent.url, hop, w) for (u, s, hop), w in weighed
            )

    def add_link(self, url: str, parent: FrontierUrl | None) -> None:
        """Offer a URL from a user's component, as a link on `parent` if there is one."""
        depth = min(parent.scope_state.depth + 1, FAR) if parent else 0
        via, state = parent.url if parent else None, ScopeState(ScopeClaim.LINK, depth)
        self.frontier.offer([CandidateUrl(url, state, via, LinkKind.LINK.hop)])

    def record(self, connection: sa.Connection) -> None:
        self.frontier.record(connection)
        self.scheduler.robots.record(connection)

    def committed(self) -> None:
        self.frontier.committed(self.active_sites.active)
        self.scheduler.robots.committed()
        self.preconditions.committed(self.active_sites.active.values())

    def _apply_visit(self, site: SiteQueue, visit: VisitResult) -> None:
        site.visits += 1
        site.needs_browser |= visit.needs_browser
        # Before any links, so that these URLs are never queued.
        self.frontier.offer(_as_fetched(embed) for embed in visit.embeds if is_get(embed.fetch))
        for embed in visit.embeds:
            if embed.outlinks:
                self.follow(embed.request.entry, embed.outlinks)
        for exchange in visit.busy:
            self._slow_down(exchange)

    def _slow_down(self, exchange: HttpExchange) -> None:
        cache, host = self.frontier.cache, host_of(exchange.url)
        if partition(host) in self.frontier.parts:
            cache.load_sites([host])
            site = cache.sites[host]
            settings = self._sites.crawl(host)
            delay = politeness.delay_after(settings, site, exchange, tries=0, is_kept=False)
            site.not_before = max(site.not_before, time.time() + delay)
            cache.change_site(site)

    def _finish(self, result: ParseResult) -> None:
        request, fetch = result.request, result.fetch
        site, entry = request.site, request.entry
        retries.count_failure(self._sites.crawl(site.host), site, entry, fetch)
        failure: str | None = None
        if not isinstance(fetch, HttpExchange):
            failure = fetch.failure
        elif result.found is UrlKind.NO_ANSWER:
            failure = FetchFailure.CHALLENGE
        elif fetch.status >= 500 or (
            request.role is FetchRole.ROBOTS and result.robots_response is None
        ):
            failure = Refusal.ROBOTS_UNREACHABLE
        if result.robots_response:
            self.scheduler.robots.add(site, entry.url, result.robots_response)
        elif failure:
            self.scheduler.give_up(site, entry, failure)
        if (
            result.found is UrlKind.REDIRECT
            and request.role is FetchRole.PAGE
            and entry.found != UrlKind.REDIRECT
        ):
            self.preconditions.charge(site, FetchRole.PAGE, -1)
            self.preconditions.charge(site, FetchRole.EMBED)
        scope_state = result.scope_state
        if (
            request.role is FetchRole.EMBED
            and isinstance(fetch, HttpExchange)
            and fetch.status == 403
        ):
            scope_state = _as_forbidden(scope_state, has_new_referrer=entry.via != request.via)
        self.frontier.finish(entry, scope_state, result.found, result.target)
        if result.outlinks:
            self.follow(entry, result.outlinks)
        if isinstance(fetch, HttpExchange) and fetch.reopen:
            self.frontier.offer([CandidateUrl(fetch.reopen, AGAIN)])


def _as_fetched(embed: ParseResult) -> CandidateUrl:
    entry, outcome = embed.request.entry, (embed.found, embed.target)
    return CandidateUrl(entry.url, entry.scope_state, entry.via, entry.hop, fetched=outcome)


def _as_forbidden(scope_state: ScopeState, *, has_new_referrer: bool) -> ScopeState:
    """Mark an embed, so that it is fetched again if a page of its own site needs it."""
    claims = scope_state.claims & ~ScopeClaim.OWN_EMBED if has_new_referrer else scope_state.claims
    return scope_state._replace(claims=claims | ScopeClaim.FORBIDDEN)
