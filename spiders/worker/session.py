"""One worker's crawling, in memory: it hands out URLs, and learns from what each fetch brought."""

import time

import sqlalchemy as sa

from archiver.archive import Archive
from archiver.catalog.frontier import StoredFrontier
from archiver.catalog.runs import CrawlRun
from archiver.catalog.session import CatalogSession
from archiver.model.crawl_log import FetchFailure, FetchOutcome, Refusal
from archiver.model.progress import CrawlCounts
from pipelines.items import FetchItem
from pipelines.spool.spool import Spool
from spiders.fetch.result import HttpExchange
from spiders.frontier.cache import FrontierCache
from spiders.frontier.crawl_log import CrawlClock, CrawlLog
from spiders.frontier.frontier import Frontier
from spiders.frontier.order import CrawlOrder, earlier_ranks
from spiders.frontier.previous_captures import PreviousCaptures
from spiders.frontier.queues import FrontierUrl
from spiders.parse.outlinks import OutlinkExtractor, Outlinks
from spiders.parse.parser import FetchParser, ParseResult
from spiders.scheduler import politeness, retries
from spiders.scheduler.active_sites import ActiveSites
from spiders.scheduler.preconditions import Preconditions
from spiders.scheduler.scheduler import SiteScheduler
from spiders.scope.claims import AGAIN, CandidateUrl, ScopeClaim, ScopeState, UrlKind
from spiders.scope.rules import FetchRole, Scope, ScopeType

_FETCHES_BETWEEN_SAVES = 32


class CrawlSession:
    def __init__(
        self,
        archive: Archive,
        session: CatalogSession,
        run: CrawlRun,
        spool: Spool,
        clock: CrawlClock,
        recall: PreviousCaptures | None,
    ) -> None:
        settings = archive.settings
        self._settings = settings.crawl
        self.counts = CrawlCounts()
        self.stored = StoredFrontier(session, run.id)
        self.scope = scope = Scope(settings, ScopeType(run.config.scope), restarts_depth=not recall)
        order = CrawlOrder(settings.crawl, earlier_ranks(archive, spool.crawl))
        ledger = FrontierCache(self.stored, order, self.counts)
        self.logbook = CrawlLog(spool, clock, self.counts)
        self.frontier = Frontier(ledger, scope, self.logbook, run.id)
        self.rota = ActiveSites(settings.crawl, ledger, order)
        self.frontier.on_queued = self.rota.queued
        self.checks = Preconditions(settings, self.stored, clock, recall)
        self.scout = OutlinkExtractor(settings.crawl, scope, order)
        self.reader = FetchParser(settings, scope, self.scout, self.checks, clock)
        self.scheduler = SiteScheduler(
            settings.crawl, scope, self.frontier, self.rota, self.checks, self.logbook, self.counts
        )

    @property
    def is_idle(self) -> bool:
        return not self.scheduler.in_flight and self.rota.next_time is None

    def settle(self, item: FetchItem) -> None:
        """Take in what a fetch has taught, and give its site its next turn."""
        findings: ParseResult = item.findings
        job, fetch, retry = findings.job, findings.fetch, findings.retry
        site, entry = job.site, job.entry
        is_kept = item.log.outcome in (FetchOutcome.CAPTURED, FetchOutcome.DUPLICATE)
        is_redirect = findings.found is UrlKind.REDIRECT
        self.logbook.count(item)
        was_counted = entry.is_last_try and entry.found > UrlKind.REDIRECT
        self.scheduler.release(job, is_page=is_kept and not (retry or is_redirect or was_counted))
        self.frontier.ledger.change(entry)
        if isinstance(fetch, HttpExchange):
            retries.count_wait(self._settings, site, entry, fetch)
        entry.tries += retry
        site.ended = time.time()
        tries = entry.tries if retry else 0
        is_seen = is_kept and job.role is not FetchRole.ROBOTS
        rest = politeness.rest(self._settings, site, fetch, tries=tries, is_kept=is_seen)
        site.not_before = site.ended + rest
        if not retry:
            self._finish(findings)
        if not site.served % _FETCHES_BETWEEN_SAVES:
            site.save_watch()
        self.rota.wake(site)

    def follow(self, parent: FrontierUrl, leads: Outlinks) -> None:
        if leads.weights is None:
            self.frontier.offer_links(parent.url, leads.links)
        else:
            weighed = zip(leads.links, leads.weights, strict=True)
            self.frontier.offer(
                CandidateUrl(u, s, parent.url, hop, w) for (u, s, hop), w in weighed
            )

    def record(self, connection: sa.Connection) -> None:
        self.frontier.record(connection)
        self.scheduler.permissions.record(connection)

    def committed(self) -> None:
        self.frontier.committed(self.rota.active)
        self.scheduler.permissions.committed()
        self.checks.committed(self.rota.active.values())

    def _finish(self, findings: ParseResult) -> None:
        job, fetch = findings.job, findings.fetch
        site, entry = job.site, job.entry
        retries.count_failure(self._settings, site, entry, fetch)
        failure: str | None = None
        if not isinstance(fetch, HttpExchange):
            failure = fetch.failure
        elif findings.found is UrlKind.NO_ANSWER:
            failure = FetchFailure.CHALLENGE
        elif fetch.status >= 500 or (job.role is FetchRole.ROBOTS and findings.ruling is None):
            failure = Refusal.ROBOTS_UNREACHABLE
        if findings.ruling:
            self.scheduler.permissions.rule(site, entry.url, findings.ruling)
        elif failure:
            self.scheduler.give_up(site, entry, failure)
        if (
            findings.found is UrlKind.REDIRECT
            and job.role is FetchRole.PAGE
            and entry.found != UrlKind.REDIRECT
        ):
            self.checks.charge(site, FetchRole.PAGE, -1)
            self.checks.charge(site, FetchRole.EMBED)
        scope_state = findings.scope_state
        if job.role is FetchRole.EMBED and isinstance(fetch, HttpExchange) and fetch.status == 403:
            scope_state = _as_forbidden(scope_state, has_new_referrer=entry.via != job.via)
        self.frontier.finish(entry, scope_state, findings.found, findings.target)
        if findings.leads:
            self.follow(entry, findings.leads)
        if isinstance(fetch, HttpExchange) and fetch.reopen:
            self.frontier.offer([CandidateUrl(fetch.reopen, AGAIN)])


def _as_forbidden(scope_state: ScopeState, *, has_new_referrer: bool) -> ScopeState:
    """So marked, an embed is asked for again once a page of its own site is found to need it."""
    claims = scope_state.claims & ~ScopeClaim.OWN_EMBED if has_new_referrer else scope_state.claims
    return scope_state._replace(claims=claims | ScopeClaim.FORBIDDEN)
