"""Which URL goes out next: one at a time to each site, and none before its site has rested."""

import time
from dataclasses import dataclass

from archiver.model.crawl_log import FetchFailure, FetchOutcome, Refusal
from archiver.model.progress import CrawlCounts
from archiver.settings.crawling import CrawlSettings
from spiders.frontier.crawl_log import CrawlLog
from spiders.frontier.frontier import Frontier
from spiders.frontier.queues import URGENT, FrontierUrl, SiteQueue
from spiders.scheduler.active_sites import ActiveSites
from spiders.scheduler.preconditions import Preconditions
from spiders.scheduler.robots_cache import RobotsCache, RobotsResponse
from spiders.scope.claims import CandidateUrl, ScopeClaim, ScopeState
from spiders.scope.rules import FetchRole, Scope
from spiders.seeds.lists import spellings

#: The most URLs refused at a stretch, before the answers that have come get their turn.
_STRETCH = 500
#: Seconds between looks for a robots.txt that another site, or another worker, is fetching.
_LOOK_AGAIN = 0.5
_FAILURES = {failure.value for failure in FetchFailure if not failure.is_refusal}
_BARE = ScopeClaim.BARE | ScopeClaim.BARE_WWW


@dataclass(slots=True)
class CrawlRequest:
    site: SiteQueue
    entry: FrontierUrl
    role: FetchRole
    #: It has taken one of the pages that `--max-pages` allows.
    holds_page: bool
    #: The referring URL, when the request went out.
    via: str | None = None
    #: Set if its download was cut short for want of a better claim than these.
    judged_as: ScopeState | None = None


class SiteScheduler:
    def __init__(
        self,
        settings: CrawlSettings,
        scope: Scope,
        frontier: Frontier,
        rota: ActiveSites,
        checks: Preconditions,
        logbook: CrawlLog,
        counts: CrawlCounts,
    ) -> None:
        self.permissions = RobotsCache(frontier)
        self.permissions.on_ruling = rota.wake
        self.in_flight = 0
        #: How many more pages this worker may start. The worker sets it at each commit.
        self.pages_left: float = 0
        self.pages_in_flight = 0
        self._settings, self._scope, self._checks = settings, scope, checks
        self._frontier, self._ledger, self._rota = frontier, frontier.ledger, rota
        self._logbook, self._tally = logbook, counts

    def next(self) -> CrawlRequest | None:
        now = time.time()
        for _ in range(_STRETCH):
            self._frontier.merge()
            if (site := self._rota.next_due(now)) is None:
                break
            if job := self._take_turn(site, now):
                return job
        return None

    def release(self, job: CrawlRequest, *, is_page: bool) -> None:
        """The job's site is free again. Its URL is still queued."""
        self.in_flight -= 1
        job.site.fetching = None
        job.site.push(job.entry)
        if job.holds_page:
            self.pages_in_flight -= 1
            if is_page:
                self._tally.pages += 1
            else:
                self.allow_pages(self.pages_left + 1)

    def allow_pages(self, count: float) -> None:
        self.pages_left = count
        if count > 0 and self._rota.wants_pages:
            self._rota.release_held()

    def give_up(self, site: SiteQueue, entry: FrontierUrl, reason: str) -> None:
        """Do what must follow when a URL ends with no good answer."""
        if entry.scope_state.has(ScopeClaim.ROBOTS):
            self.permissions.rule(
                site, entry.url, RobotsResponse(self._settings.unreachable_seconds, failure=reason)
            )
        if entry.scope_state.has(_BARE):
            self._frontier.offer(_next_spelling(entry))

    def _take_turn(self, site: SiteQueue, now: float) -> CrawlRequest | None:
        entry = self._ledger.head(site)
        if entry is None or entry.rank is None:
            return None
        role = self._scope.role(entry.scope_state)
        if isinstance(role, Refusal):
            self._refuse(site, entry, role)
        elif entry.rank >= URGENT and self.pages_left <= 0:
            self._rota.hold(site)
        elif (obstacle := self._obstacle(site, entry, role, now)) is None:
            return self._start(site, entry, role)
        elif isinstance(obstacle, str):
            self._refuse(site, entry, obstacle)
        elif site.not_before > now:
            self._rota.wake(site)
        else:
            self._rota.book(site, obstacle)
        return None

    def _obstacle(
        self, site: SiteQueue, entry: FrontierUrl, role: FetchRole, now: float
    ) -> str | float | None:
        """The rule that refuses a URL, or the time until which it must wait, or neither."""
        if refusal := self._checks.before_robots(site, entry, role):
            return refusal
        if site.not_before > now + self._rota.longest_wait:
            site.set_aside = Refusal.LONG_WAIT
        elif site.set_aside == Refusal.LONG_WAIT and site.not_before <= now:
            site.set_aside = None
        if site.set_aside:
            return site.set_aside
        if site.failures >= self._settings.max_failures:
            return Refusal.SITE_DOWN
        if site.not_before > now:
            return site.not_before
        if role is FetchRole.ROBOTS:
            return None
        if (permit := self.permissions.permit(site, entry, now)) is None:
            return now + _LOOK_AGAIN
        if refusal := self._checks.by_robots(entry, role, permit):
            return refusal
        if permit.rules and self._settings.robots != "ignore":
            site.delay = permit.rules.crawl_delay or 0
            if site.ended + site.delay > now:
                site.not_before = site.ended + site.delay
                return site.not_before
        return self._checks.by_history(site, entry, role)

    def _start(self, site: SiteQueue, entry: FrontierUrl, role: FetchRole) -> CrawlRequest:
        assert entry.rank is not None
        del site.window[entry.rank]
        site.fetching = entry
        site.served += 1
        if not entry.counted:
            self._tally.sites += not (site.pages or site.embeds)
            self._checks.charge(site, role)
            entry.counted = True
            self._ledger.change(entry)
        holds_page = role is FetchRole.PAGE and entry.rank >= URGENT
        self.in_flight += 1
        self.pages_in_flight += holds_page
        self.pages_left -= holds_page
        return CrawlRequest(site, entry, role, holds_page, entry.via)

    def _refuse(self, site: SiteQueue, entry: FrontierUrl, reason: str) -> None:
        has_failed = reason in _FAILURES
        # A refresh meets the whole of each site's menu, and that is no news.
        if reason is not Refusal.ALREADY_ARCHIVED:
            self._logbook.refuse(
                entry, reason, FetchOutcome.FAILED if has_failed else FetchOutcome.REFUSED
            )
        if has_failed or reason in (Refusal.ROBOTS_UNREACHABLE, Refusal.LONG_WAIT):
            self.give_up(site, entry, reason)
        elif entry.scope_state.has(ScopeClaim.ROBOTS):
            self.give_up(site, entry, Refusal.ROBOTS_UNREACHABLE)
        self._frontier.finish(entry, entry.scope_state, entry.found, entry.target)
        self._rota.wake(site)


def _next_spelling(entry: FrontierUrl) -> list[CandidateUrl]:
    place = entry.url.partition("://")[2].removeprefix("www.")
    claims = entry.scope_state.claims & _BARE
    order = spellings(f"https://{'' if ScopeClaim.BARE in claims else 'www.'}{place}")
    later = order[order.index(entry.url) + 1 :] if entry.url in order else ()
    return [CandidateUrl(url, ScopeState(ScopeClaim.SEED | claims, 0)) for url in later[:1]]
