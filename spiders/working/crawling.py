"""One worker's crawling, in memory: it hands out URLs, and learns from what each fetch brought."""

import time

import sqlalchemy as sa

from archiver.archive import Archive
from archiver.catalog.frontier import StoredFrontier
from archiver.catalog.runs import Run
from archiver.catalog.session import Session
from archiver.fetchlog import Failure, Outcome, Refusal
from archiver.progress import Tally
from pipelines.items import Fetched
from pipelines.spool import Spool
from spiders.claims import AGAIN, Claim, Found, Offer, Standing
from spiders.download.fetch import Answer
from spiders.frontier.ledger import Ledger
from spiders.frontier.logbook import Clock, Logbook
from spiders.frontier.merging import Frontier
from spiders.frontier.order import Order, earlier_ranks
from spiders.frontier.queues import Entry
from spiders.recall import Recall
from spiders.scheduling import politeness, retries
from spiders.scheduling.checks import Checks
from spiders.scheduling.rota import Rota
from spiders.scheduling.scheduler import Scheduler
from spiders.scope import Extent, Role, Scope
from spiders.working.findings import Findings, Reader
from spiders.working.leads import Leads, Scout

_FETCHES_BETWEEN_SAVES = 32


class Crawling:
    def __init__(
        self,
        archive: Archive,
        session: Session,
        run: Run,
        spool: Spool,
        clock: Clock,
        recall: Recall | None,
    ) -> None:
        settings = archive.settings
        self._settings = settings.crawl
        self.tally = Tally()
        self.stored = StoredFrontier(session, run.id)
        self.scope = scope = Scope(settings, Extent(run.orders.scope), restarts_depth=not recall)
        order = Order(settings.crawl, earlier_ranks(archive, spool.crawl))
        ledger = Ledger(self.stored, order, self.tally)
        self.logbook = Logbook(spool, clock, self.tally)
        self.frontier = Frontier(ledger, scope, self.logbook, run.id)
        self.rota = Rota(settings.crawl, ledger, order)
        self.frontier.on_queued = self.rota.queued
        self.checks = Checks(settings, self.stored, clock, recall)
        self.scout = Scout(settings.crawl, scope, order)
        self.reader = Reader(settings, scope, self.scout, self.checks, clock)
        self.scheduler = Scheduler(
            settings.crawl, scope, self.frontier, self.rota, self.checks, self.logbook, self.tally
        )

    @property
    def is_idle(self) -> bool:
        return not self.scheduler.in_flight and self.rota.next_time is None

    def settle(self, item: Fetched) -> None:
        """Take in what a fetch has taught, and give its site its next turn."""
        findings: Findings = item.findings
        job, fetch, retry = findings.job, findings.fetch, findings.retry
        site, entry = job.site, job.entry
        is_kept = item.log.outcome in (Outcome.CAPTURED, Outcome.DUPLICATE)
        is_redirect = findings.found is Found.REDIRECT
        self.logbook.count(item)
        was_counted = entry.is_last_try and entry.found > Found.REDIRECT
        self.scheduler.release(job, is_page=is_kept and not (retry or is_redirect or was_counted))
        self.frontier.ledger.change(entry)
        if isinstance(fetch, Answer):
            retries.count_wait(self._settings, site, entry, fetch)
        entry.tries += retry
        site.ended = time.time()
        tries = entry.tries if retry else 0
        is_seen = is_kept and job.role is not Role.ROBOTS
        rest = politeness.rest(self._settings, site, fetch, tries=tries, is_kept=is_seen)
        site.not_before = site.ended + rest
        if not retry:
            self._finish(findings)
        if not site.served % _FETCHES_BETWEEN_SAVES:
            site.save_watch()
        self.rota.wake(site)

    def follow(self, parent: Entry, leads: Leads) -> None:
        if leads.weights is None:
            self.frontier.offer_links(parent.url, leads.links)
        else:
            weighed = zip(leads.links, leads.weights, strict=True)
            self.frontier.offer(Offer(u, s, parent.url, hop, w) for (u, s, hop), w in weighed)

    def record(self, connection: sa.Connection) -> None:
        self.frontier.record(connection)
        self.scheduler.permissions.record(connection)

    def committed(self) -> None:
        self.frontier.committed(self.rota.active)
        self.scheduler.permissions.committed()
        self.checks.committed(self.rota.active.values())

    def _finish(self, findings: Findings) -> None:
        job, fetch = findings.job, findings.fetch
        site, entry = job.site, job.entry
        retries.count_failure(self._settings, site, entry, fetch)
        failure: str | None = None
        if not isinstance(fetch, Answer):
            failure = fetch.failure
        elif findings.found is Found.NO_ANSWER:
            failure = Failure.CHALLENGE
        elif fetch.status >= 500 or (job.role is Role.ROBOTS and findings.ruling is None):
            failure = Refusal.ROBOTS_UNREACHABLE
        if findings.ruling:
            self.scheduler.permissions.rule(site, entry.url, findings.ruling)
        elif failure:
            self.scheduler.give_up(site, entry, failure)
        if (
            findings.found is Found.REDIRECT
            and job.role is Role.PAGE
            and entry.found != Found.REDIRECT
        ):
            self.checks.charge(site, Role.PAGE, -1)
            self.checks.charge(site, Role.EMBED)
        standing = findings.standing
        if job.role is Role.EMBED and isinstance(fetch, Answer) and fetch.status == 403:
            standing = _as_forbidden(standing, has_new_referrer=entry.via != job.via)
        self.frontier.finish(entry, standing, findings.found, findings.target)
        if findings.leads:
            self.follow(entry, findings.leads)
        if isinstance(fetch, Answer) and fetch.reopen:
            self.frontier.offer([Offer(fetch.reopen, AGAIN)])


def _as_forbidden(standing: Standing, *, has_new_referrer: bool) -> Standing:
    """So marked, an embed is asked for again once a page of its own site is found to need it."""
    claims = standing.claims & ~Claim.OWN_EMBED if has_new_referrer else standing.claims
    return standing._replace(claims=claims | Claim.FORBIDDEN)
