"""Choosing the next URL: one request at a time to each site, after its politeness delay."""

import time
from dataclasses import dataclass

from archiver.extract.parsing import ParsedBody
from archiver.model.crawl_log import FetchFailure, FetchOutcome, Refusal
from archiver.model.progress import CrawlCounts
from archiver.settings.sites import SiteTable
from spiders.frontier.crawl_log import CrawlLog
from spiders.frontier.frontier import Frontier
from spiders.frontier.previous_captures import PreviousCapture
from spiders.frontier.queues import URGENT, FrontierUrl, SiteQueue
from spiders.scheduler.active_sites import ActiveSites
from spiders.scheduler.browser_use import may_visit
from spiders.scheduler.preconditions import Preconditions
from spiders.scheduler.robots_cache import RobotsCache, RobotsResponse
from spiders.scope.claims import ANY_WIDER, CandidateUrl, ScopeClaim, ScopeState, UrlKind
from spiders.scope.rules import FetchRole, Scope
from spiders.seeds.lists import spellings

#: The most URLs refused in one call, so that waiting responses are not held up.
_MAX_REFUSALS = 500
#: Seconds between checks for a robots.txt that another site, or another worker, is fetching.
_ROBOTS_POLL_SECONDS = 0.5
#: While this many fetched pages wait for each tab, no more are fetched that may need one.
_VISITS_PER_TAB, _BROWSER_POLL_SECONDS = 8, 3
_FAILURES = {failure.value for failure in FetchFailure if not failure.is_refusal}
_BARE = ScopeClaim.BARE | ScopeClaim.BARE_WWW


@dataclass(slots=True)
class CrawlRequest:
    """A frontier URL that the scheduler has released for fetching."""

    site: SiteQueue
    entry: FrontierUrl
    role: FetchRole
    #: It has taken one of the pages that `--max-pages` allows.
    holds_page: bool
    #: The referring URL, when the request went out.
    via: str | None = None
    #: Set if its download was cut short because these claims did not put it in scope.
    judged_as: ScopeState | None = None
    #: The URL's last capture, in a refresh.
    previous: PreviousCapture | None = None
    #: The operator gave its host and port as a seed, so it may have a private address.
    private_ok: bool = False
    #: Its body, if that was parsed before the spider got it.
    parsed: ParsedBody | None = None
    #: Cleared when its outcome has been recorded.
    is_in_flight: bool = True


class SiteScheduler:
    """Takes the next allowed URL from the site that is due, and refuses the others."""

    def __init__(
        self,
        sites: SiteTable,
        scope: Scope,
        frontier: Frontier,
        active_sites: ActiveSites,
        preconditions: Preconditions,
        crawl_log: CrawlLog,
        counts: CrawlCounts,
    ) -> None:
        self.robots = RobotsCache(frontier)
        self.robots.on_response = active_sites.wake
        self.in_flight = 0
        #: How many more pages this worker may start. The worker sets it at each commit.
        self.pages_left: float = 0
        self.pages_in_flight = 0
        self._visits = 0
        self._sites, self._scope, self._preconditions = sites, scope, preconditions
        self._frontier, self._cache, self._active_sites = frontier, frontier.cache, active_sites
        self._crawl_log, self._counts = crawl_log, counts

    def next(self) -> CrawlRequest | None:
        now = time.time()
        for _ in range(_MAX_REFUSALS):
            self._frontier.merge()
            if (site := self._active_sites.next_due(now)) is None:
                break
            if request := self._next_from(site, now):
                return request
        return None

    def release(self, request: CrawlRequest, *, is_page: bool) -> None:
        """Free the request's site. Its URL is still queued."""
        self.in_flight -= 1
        request.is_in_flight = False
        if request.site.visiting is request.entry:
            request.site.visiting = None
            self._visits -= 1
        else:
            request.site.fetching = None
        request.site.push(request.entry)
        if request.holds_page:
            self.pages_in_flight -= 1
            if is_page:
                self._counts.pages += 1
            else:
                self.allow_pages(self.pages_left + 1)

    def begin_visit(self, request: CrawlRequest) -> None:
        """The page has come, and waits for the browser. That may need a robots.txt of its site."""
        request.site.fetching, request.site.visiting = None, request.entry
        self._visits += 1
        self._active_sites.wake(request.site)

    def drop(self, request: CrawlRequest, note: str) -> None:
        """Refuse a request that was never sent. It does not count against its site's budget."""
        site, entry = request.site, request.entry
        self.release(request, is_page=False)
        if not entry.tries and entry.found is UrlKind.NOT_ASKED:
            self._preconditions.charge(site, request.role, -1)
            self._counts.sites -= not (site.pages or site.embeds)
            entry.counted = False
        self._refuse(site, entry, Refusal.DROPPED, note)

    def allow_pages(self, count: float) -> None:
        self.pages_left = count
        if count > 0 and self._active_sites.wants_pages:
            self._active_sites.release_held()

    def give_up(self, site: SiteQueue, entry: FrontierUrl, reason: str) -> None:
        """After a URL's final failure: record it for a robots.txt, or try a seed's next form."""
        if entry.scope_state.has(ScopeClaim.ROBOTS):
            seconds = self._sites.default.unreachable_seconds
            self.robots.add(site, entry.url, RobotsResponse(seconds, failure=reason))
        if entry.scope_state.has(_BARE):
            self._frontier.offer(_next_spelling(entry))

    def _next_from(self, site: SiteQueue, now: float) -> CrawlRequest | None:
        entry = self._cache.head(site)
        if entry is None or entry.rank is None:
            return None
        role = self._scope.at(site.host).role(entry.scope_state)
        if site.visiting and role is not FetchRole.ROBOTS:
            # The end of the visit wakes the site.
            return None
        if isinstance(role, Refusal):
            self._refuse(site, entry, role)
        elif entry.rank >= URGENT and self.pages_left <= 0:
            self._active_sites.hold(site)
        elif (decision := self._refusal_or_wait(site, entry, role, now)) is None:
            return self._start(site, entry, role)
        elif isinstance(decision, str):
            self._refuse(site, entry, decision)
        elif site.not_before > now:
            self._active_sites.wake(site)
        else:
            self._active_sites.schedule_at(site, decision)
        return None

    def _refusal_or_wait(
        self, site: SiteQueue, entry: FrontierUrl, role: FetchRole, now: float
    ) -> str | float | None:
        """The rule that refuses a URL, or the time until which it must wait, or neither."""
        if refusal := self._preconditions.before_robots(site, entry, role):
            return refusal
        if self._active_sites.is_too_long(site, site.not_before - now):
            site.set_aside = Refusal.LONG_WAIT
        elif site.set_aside == Refusal.LONG_WAIT and site.not_before <= now:
            site.set_aside = None
        if site.set_aside:
            return site.set_aside
        settings = self._sites.crawl(site.host)
        if site.failures >= settings.max_failures:
            return Refusal.SITE_DOWN
        if site.not_before > now:
            return site.not_before
        if role is FetchRole.ROBOTS:
            return None
        if (policy := self.robots.policy(site, entry, now)) is None:
            return now + _ROBOTS_POLL_SECONDS
        if refusal := self._preconditions.by_robots(entry, role, policy):
            return refusal
        if policy.rules and settings.robots != "ignore":
            site.delay = policy.rules.crawl_delay or 0
            if site.ended + site.delay > now:
                site.not_before = site.ended + site.delay
                return site.not_before
        elif settings.robots == "ignore":
            # A curator may have changed the policy during the crawl.
            site.delay = 0
        is_browser_full = self._visits >= _VISITS_PER_TAB * settings.browser_tabs
        if is_browser_full and role is FetchRole.PAGE and may_visit(settings, site):
            return now + _BROWSER_POLL_SECONDS
        return self._preconditions.by_history(site, entry, role)

    def _start(self, site: SiteQueue, entry: FrontierUrl, role: FetchRole) -> CrawlRequest:
        assert entry.rank is not None
        del site.window[entry.rank]
        site.fetching = entry
        site.served += 1
        if not entry.counted:
            self._counts.sites += not (site.pages or site.embeds)
            self._preconditions.charge(site, role)
            entry.counted = True
            self._cache.change(entry)
        holds_page = role is FetchRole.PAGE and entry.rank >= URGENT
        self.in_flight += 1
        self.pages_in_flight += holds_page
        self.pages_left -= holds_page
        return CrawlRequest(site, entry, role, holds_page, entry.via)

    def _refuse(
        self, site: SiteQueue, entry: FrontierUrl, reason: str, note: str | None = None
    ) -> None:
        has_failed = reason in _FAILURES
        # A refresh finds every link in each site's menu again, which is not worth logging.
        if reason is not Refusal.ALREADY_ARCHIVED:
            self._crawl_log.refuse(
                entry, reason, FetchOutcome.FAILED if has_failed else FetchOutcome.REFUSED, note
            )
        if has_failed or reason in (Refusal.ROBOTS_UNREACHABLE, Refusal.LONG_WAIT):
            self.give_up(site, entry, reason)
        elif entry.scope_state.has(ScopeClaim.ROBOTS):
            self.give_up(site, entry, Refusal.ROBOTS_UNREACHABLE)
        self._frontier.finish(entry, entry.scope_state, entry.found, entry.target)
        self._active_sites.wake(site)


def _next_spelling(entry: FrontierUrl) -> list[CandidateUrl]:
    place = entry.url.partition("://")[2].removeprefix("www.")
    claims = entry.scope_state.claims & (_BARE | ANY_WIDER)
    order = spellings(f"https://{'' if ScopeClaim.BARE in claims else 'www.'}{place}")
    later = order[order.index(entry.url) + 1 :] if entry.url in order else ()
    return [CandidateUrl(url, ScopeState(ScopeClaim.SEED | claims, 0)) for url in later[:1]]
