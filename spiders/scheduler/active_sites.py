"""Which sites are being crawled, and when each is next due. The rest wait in the catalog."""

import heapq
import itertools
import time
from collections.abc import Collection, Mapping

from archiver.settings.sites import SiteTable
from spiders.frontier.cache import FrontierCache
from spiders.frontier.order import CrawlOrder
from spiders.frontier.queues import TIER, SiteQueue

#: While other sites wait, an active one is retired after this many fetches or so long a delay.
_FETCHES_PER_TURN, _LONG_DELAY = 200, 120


class ActiveSites:
    """The sites that a worker is crawling, in a heap by the time when each is due."""

    def __init__(self, sites: SiteTable, cache: FrontierCache, order: CrawlOrder) -> None:
        self.active: dict[str, SiteQueue] = {}
        #: The partitions whose sites may be fetched, each with the time when it was leased,
        #: or with 0 if no other worker has had it.
        self.since: Mapping[int, float] = {}
        #: The page limit has been reached, so only embeds are still fetched.
        self.urgent_only = False
        #: Whether sites may be waiting in the catalog, and whether some are known to.
        self.may_have_more = True
        self.is_full = False
        self._sites, self._cache, self._order = sites, cache, order
        self._due_times: list[tuple[float, int, SiteQueue]] = []
        self._tickets = itertools.count(1)
        self._held: set[SiteQueue] = set()

    @property
    def next_time(self) -> float | None:
        due_times = self._due_times
        while due_times and due_times[0][1] != due_times[0][2].ticket:
            heapq.heappop(due_times)
        return due_times[0][0] if due_times else None

    @property
    def wants_pages(self) -> bool:
        return bool(self._held)

    def is_too_long(self, site: SiteQueue, wait: float) -> bool:
        """Whether a wait is over `max_wait`, and over our own delays and back-off too."""
        if wait <= 1:
            return False
        settings = self._sites.crawl(site.host)
        return wait > max(settings.max_wait, settings.max_delay, 5 * settings.min_delay)

    def next_due(self, now: float) -> SiteQueue | None:
        while (due := self.next_time) is not None and due <= now:
            site = heapq.heappop(self._due_times)[2]
            site.ticket = 0
            if site.part in self.since:
                return site
        return None

    def queued(self, site: SiteQueue) -> None:
        """Called when a URL of this site has been queued."""
        # Another site may be waiting for this robots.txt, so it cannot wait for a free place.
        has_robots = site.first_rank() < TIER
        if site.host not in self.active:
            if not has_robots and (self.is_full or len(self.active) >= self._capacity):
                self.may_have_more = True
                return
            self._activate(site)
        elif has_robots or not site.ticket:
            self.wake(site)

    def wake(self, site: SiteQueue) -> None:
        """Schedule a site for the end of its politeness delay."""
        if site.fetching or not site.queued or self.active.get(site.host) is not site:
            return
        wait = site.not_before - time.time()
        if site.set_aside or self.is_too_long(site, wait):
            # It is due at once, so that its URLs are refused.
            self.schedule_at(site, 0)
        elif self.is_full and (site.served >= _FETCHES_PER_TURN or wait > _LONG_DELAY):
            site.ticket = 0
        else:
            self.schedule_at(site, site.not_before)

    def schedule_at(self, site: SiteQueue, when: float) -> None:
        site.ticket = next(self._tickets)
        self._held.discard(site)
        heapq.heappush(self._due_times, (when, site.ticket, site))

    def hold(self, site: SiteQueue) -> None:
        """Pause a site whose next URL is a page, until more pages are allowed."""
        if not self.urgent_only:
            self._held.add(site)

    def release_held(self) -> None:
        held, self._held = self._held, set()
        for site in sorted(held, key=lambda site: (site.served, site.host)):
            self.wake(site)

    def set_urgent_only(self, urgent_only: bool) -> None:
        if urgent_only != self.urgent_only:
            self.urgent_only, self.may_have_more, self._held = urgent_only, True, set()

    def busy_partitions(self) -> set[int]:
        return {site.part for site in self.active.values()}

    def retire(self) -> None:
        """Just before a commit: deactivate the sites that have nothing due."""
        now = time.time()
        for site in list(self.active.values()):
            is_wanted = (site.ticket or site in self._held) and site.part in self.since
            is_busy = site.fetching or site.visiting
            if is_busy or (is_wanted and (site.urgent or not self.urgent_only)):
                continue
            del self.active[site.host]
            self._held.discard(site)
            site.ticket = 0
            site.save_trap_state()
            self._cache.change_site(site)
            if site.queued:
                self.may_have_more = True
                is_fair = self._order.is_fair or site.not_before > now + _LONG_DELAY
                turn = int(max(now, site.not_before) * 1000)
                site.turn = turn if is_fair else self._order.turn(site.first_rank())

    def fill(self) -> None:
        """Just after a commit: activate the next waiting sites."""
        free = self._capacity - len(self.active)
        if not self.may_have_more:
            return
        if free <= self._capacity // 10:
            self.is_full = True
            return
        limit = self._capacity + 1
        waiting = self._cache.stored.waiting_sites(self.since, limit, urgent=self.urgent_only)
        others = [(host, turn) for host, turn in waiting if host not in self.active]
        soon = (time.time() + _LONG_DELAY) * 1000
        due = [host for host, turn in others if turn <= soon]
        self.is_full = len(due) > free
        self.may_have_more = len(others) > min(len(due), free)
        self._load(due[:free])

    def _load(self, hosts: Collection[str]) -> None:
        self._cache.load_sites(hosts)
        for host in hosts:
            self._activate(self._cache.sites[host])

    def _activate(self, site: SiteQueue) -> None:
        self.active[site.host] = site
        if since := self.since.get(site.part):
            # The last worker may have died during a request that no commit recorded.
            site.ended = max(site.ended, since)
            site.not_before = max(
                site.not_before, since + max(self._sites.crawl(site.host).min_delay, site.delay)
            )
        self.wake(site)

    @property
    def _capacity(self) -> int:
        return self._sites.default.active_sites
