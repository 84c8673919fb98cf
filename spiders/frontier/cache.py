"""The part of the frontier that is in memory, and what of it the next commit must write."""

import time
from collections.abc import Collection, Iterable

import sqlalchemy as sa

from archiver.catalog import crawl_schema
from archiver.catalog.frontier import StoredFrontier
from archiver.catalog.session import Row
from archiver.model.progress import CrawlCounts
from spiders.frontier.order import CrawlOrder
from spiders.frontier.queues import END, URGENT, FrontierUrl, SiteQueue, url_hash

#: The queued URLs kept in memory for all sites together, and the least and most for one.
_WINDOW, _LEAST, _MOST = 24_000, 8, 1000
_RANK = crawl_schema.urls.columns.keys()[1:].index("rank")


class FrontierCache:
    """The frontier's rows in memory. They take precedence over those in the catalog."""

    def __init__(self, stored: StoredFrontier, order: CrawlOrder, counts: CrawlCounts) -> None:
        self.stored = stored
        self.sites: dict[str, SiteQueue] = {}
        self.entries: dict[str, FrontierUrl] = {}
        self._order, self._counts = order, counts
        self._changed_sites: set[SiteQueue] = set()
        self._changed_entries: set[FrontierUrl] = set()
        self._window = _LEAST

    @property
    def changes(self) -> int:
        return len(self._changed_entries) + len(self._changed_sites)

    def load_sites(self, hosts: Iterable[str]) -> set[str]:
        """Load these sites. Returns those that are new to the crawl."""
        new = {host for host in hosts if host not in self.sites}
        if new:
            for row in self.stored.sites(new):
                self.sites[row[0]] = SiteQueue.from_row(row)
                new.remove(row[0])
            for host in new:
                self.sites[host] = SiteQueue.new(host)
        return new

    def load_entries(self, urls: Iterable[tuple[str, str]]) -> None:
        """Load those of these (host, URL) pairs that the crawl knows."""
        self.hold(self.stored.urls([(h, url_hash(u)) for h, u in urls if u not in self.entries]))

    def hold(self, rows: Collection[Row]) -> list[FrontierUrl]:
        self.load_sites({row[0] for row in rows})
        for row in rows:
            if row[2] not in self.entries:
                entry = self.entries[row[2]] = FrontierUrl.from_row(row)
                if entry.rank is not None:
                    self.sites[entry.host].push(entry)
        return [self.entries[row[2]] for row in rows]

    def head(self, site: SiteQueue) -> FrontierUrl | None:
        """The next of a site's URLs."""
        while site.horizon < END and site.first_rank() >= site.horizon:
            rows = self.stored.queue(site.host, site.horizon, self._window)
            site.horizon = rows[-1][_RANK] + 1 if len(rows) == self._window else END
            self.hold(rows)
        return site.window.get(site.first_rank())

    def change(self, entry: FrontierUrl) -> SiteQueue:
        """Mark a URL and its site as changed. Returns the site."""
        site = self.sites[entry.host]
        self._changed_entries.add(entry)
        self._changed_sites.add(site)
        return site

    def change_site(self, site: SiteQueue) -> None:
        self._changed_sites.add(site)

    def enqueue(self, entry: FrontierUrl, tier: int) -> None:
        site = self.change(entry)
        site.sequence += 1
        if not site.queued:
            site.turn = int(time.time() * 1000)
        self._insert(site, entry, self._order.rank(entry, tier, site.sequence))

    def move(self, entry: FrontierUrl, tier: int) -> None:
        rank = self._order.moved(entry, tier)
        if rank != entry.rank and not self.sites[entry.host].is_in_flight(entry):
            self._insert(self.dequeue(entry), entry, rank)

    def dequeue(self, entry: FrontierUrl) -> SiteQueue:
        assert entry.rank is not None
        site = self.change(entry)
        site.window.pop(entry.rank, None)
        self._count(site, entry.rank, -1)
        entry.rank = None
        return site

    def record(self, connection: sa.Connection) -> None:
        # In the order of the keys, so that each page of the table is visited once.
        entries = sorted(entry.row() for entry in self._changed_entries)
        self.stored.save(connection, crawl_schema.urls, entries)
        self.stored.save(connection, crawl_schema.sites, [s.row() for s in self._changed_sites])

    def committed(self, active: dict[str, SiteQueue]) -> None:
        """Forget all but the active sites and the fronts of their queues."""
        self._window = max(_LEAST, min(_MOST, _WINDOW // max(len(active), 1)))
        for site in self._changed_sites:
            if len(site.window) > 2 * self._window:
                site.trim(2 * self._window)
        self.sites = dict(active)
        self.entries = {e.url: e for site in active.values() for e in site.window.values()}
        self.entries |= {e.url: e for s in active.values() for e in (s.fetching, s.visiting) if e}
        self._changed_entries, self._changed_sites = set(), set()

    def _insert(self, site: SiteQueue, entry: FrontierUrl, rank: int) -> None:
        entry.rank = rank
        site.push(entry)
        self._count(site, rank, 1)
        if not self._order.is_fair:
            site.turn = min(site.turn, self._order.turn(rank))

    def _count(self, site: SiteQueue, rank: int, change: int) -> None:
        site.queued += change
        site.urgent += change * (rank < URGENT)
        self._counts.queued += change
