"""Which sites are being crawled, and when each is next due. The rest wait in the catalog."""

import heapq
import itertools
import time
from collections.abc import Collection, Mapping

from archiver.settings.crawling import CrawlSettings
from spiders.frontier.cache import FrontierCache
from spiders.frontier.order import CrawlOrder
from spiders.frontier.queues import TIER, SiteQueue

#: While other sites wait, one makes way after this many fetches, or if it must rest this long.
_FETCHES_IN_A_TURN, _LONG_REST = 200, 120


class ActiveSites:
    def __init__(self, settings: CrawlSettings, ledger: FrontierCache, order: CrawlOrder) -> None:
        self.active: dict[str, SiteQueue] = {}
        #: The partitions whose sites may be asked, each with the time from which that has held,
        #: or with 0 if no other worker has had it.
        self.since: Mapping[int, float] = {}
        #: The crawl has all its pages, and only their embeds are still wanted.
        self.urgent_only = False
        #: Whether sites may be waiting in the catalog, and whether some are known to.
        self.may_have_more = True
        self.is_crowded = False
        #: `max_wait`, unless our own delays and back-off can be longer.
        self.longest_wait = max(settings.max_wait, settings.max_delay, 5 * settings.min_delay, 1)
        self._settings, self._ledger, self._order = settings, ledger, order
        self._timetable: list[tuple[float, int, SiteQueue]] = []
        self._tickets = itertools.count(1)
        self._held: set[SiteQueue] = set()

    @property
    def next_time(self) -> float | None:
        timetable = self._timetable
        while timetable and timetable[0][1] != timetable[0][2].ticket:
            heapq.heappop(timetable)
        return timetable[0][0] if timetable else None

    @property
    def wants_pages(self) -> bool:
        return bool(self._held)

    def next_due(self, now: float) -> SiteQueue | None:
        while (due := self.next_time) is not None and due <= now:
            site = heapq.heappop(self._timetable)[2]
            site.ticket = 0
            if site.part in self.since:
                return site
        return None

    def queued(self, site: SiteQueue) -> None:
        """A site has had a URL queued."""
        # Another site may be waiting for this robots.txt, so it cannot wait for a free place.
        has_robots = site.first_rank() < TIER
        if site.host not in self.active:
            if not has_robots and (self.is_crowded or len(self.active) >= self._room):
                self.may_have_more = True
                return
            self._take_up(site)
        elif has_robots or not site.ticket:
            self.wake(site)

    def wake(self, site: SiteQueue) -> None:
        """Give a site its next turn, as soon as it has rested."""
        if site.fetching or not site.queued or self.active.get(site.host) is not site:
            return
        wait = site.not_before - time.time()
        if site.set_aside or wait > self.longest_wait:
            # Its turn comes at once, to have its URLs refused.
            self.book(site, 0)
        elif self.is_crowded and (site.served >= _FETCHES_IN_A_TURN or wait > _LONG_REST):
            site.ticket = 0
        else:
            self.book(site, site.not_before)

    def book(self, site: SiteQueue, when: float) -> None:
        site.ticket = next(self._tickets)
        self._held.discard(site)
        heapq.heappush(self._timetable, (when, site.ticket, site))

    def hold(self, site: SiteQueue) -> None:
        """Its next URL is a page, and no more are allowed for now."""
        if not self.urgent_only:
            self._held.add(site)

    def release_held(self) -> None:
        held, self._held = self._held, set()
        for site in sorted(held, key=lambda site: (site.served, site.host)):
            self.wake(site)

    def keep_to_urgent(self, urgent_only: bool) -> None:
        if urgent_only != self.urgent_only:
            self.urgent_only, self.may_have_more, self._held = urgent_only, True, set()

    def busy_parts(self) -> set[int]:
        return {site.part for site in self.active.values()}

    def retire(self) -> None:
        """Just before a commit: let go of the sites that have nothing to do here for now."""
        now = time.time()
        for site in list(self.active.values()):
            is_wanted = (site.ticket or site in self._held) and site.part in self.since
            if site.fetching or (is_wanted and (site.urgent or not self.urgent_only)):
                continue
            del self.active[site.host]
            self._held.discard(site)
            site.ticket = 0
            site.save_watch()
            self._ledger.change_site(site)
            if site.queued:
                self.may_have_more = True
                is_fair = self._order.is_fair or site.not_before > now + _LONG_REST
                turn = int(max(now, site.not_before) * 1000)
                site.turn = turn if is_fair else self._order.turn(site.first_rank())

    def fill(self) -> None:
        """Just after a commit: take up the sites whose turn it is."""
        free = self._room - len(self.active)
        if not self.may_have_more:
            return
        if free <= self._room // 10:
            self.is_crowded = True
            return
        limit = self._room + 1
        waiting = self._ledger.stored.waiting_sites(self.since, limit, urgent=self.urgent_only)
        others = [(host, turn) for host, turn in waiting if host not in self.active]
        soon = (time.time() + _LONG_REST) * 1000
        due = [host for host, turn in others if turn <= soon]
        self.is_crowded = len(due) > free
        self.may_have_more = len(others) > min(len(due), free)
        self._load(due[:free])

    def _load(self, hosts: Collection[str]) -> None:
        self._ledger.load_sites(hosts)
        for host in hosts:
            self._take_up(self._ledger.sites[host])

    def _take_up(self, site: SiteQueue) -> None:
        self.active[site.host] = site
        if since := self.since.get(site.part):
            # The last worker may have died with a request out that no commit tells of.
            site.ended = max(site.ended, since)
            site.not_before = max(
                site.not_before, since + max(self._settings.min_delay, site.delay)
            )
        self.wake(site)

    @property
    def _room(self) -> int:
        return self._settings.active_sites
