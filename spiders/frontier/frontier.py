"""The frontier: it weighs each claim on a URL, and queues, refuses or reopens it."""

from collections.abc import Callable, Collection, Iterable

import sqlalchemy as sa

from archiver.extract.links import LinkKind
from archiver.model.capture import ScopeReason
from archiver.model.crawl_log import Refusal
from archiver.urls import site as host_of
from spiders.frontier.cache import FrontierCache
from spiders.frontier.crawl_log import CrawlLog
from spiders.frontier.queues import FrontierUrl, SiteQueue, partition, url_hash
from spiders.frontier.roots import ScopeRoots
from spiders.frontier.url_batches import UrlBatches
from spiders.scope.claims import (
    AGAIN,
    LAST_TRY,
    CandidateUrl,
    ScopeClaim,
    ScopeState,
    UrlKind,
    joined,
    placed,
)
from spiders.scope.rules import FetchRole, Scope

#: How many URLs are remembered as offered, to spare the catalog a look at every link.
_RECENT = 30_000
_MAX_HOST = 253
_ROOTING = ScopeClaim.SEED | ScopeClaim.ROOT
_GIVEN = ScopeClaim.SEED | ScopeClaim.BARE | ScopeClaim.BARE_WWW


class Frontier:
    def __init__(self, ledger: FrontierCache, scope: Scope, logbook: CrawlLog, run: int) -> None:
        self.ledger = ledger
        #: The partitions whose rows this worker may write.
        self.parts: Collection[int] = ()
        #: Told of each site that has had a URL queued.
        self.on_queued: Callable[[SiteQueue], None] = lambda site: None
        self._scope, self._logbook, self._run = scope, logbook, run
        self._roots = ScopeRoots(ledger.stored, scope)
        self._offers: list[CandidateUrl] = []
        self._outbox = UrlBatches()
        self._recent: dict[str, ScopeState] = {}
        self._older: dict[str, ScopeState] = {}

    @property
    def has_changes(self) -> bool:
        return bool(self._offers or self._outbox or self.ledger.changes)

    def offer(self, offers: Iterable[CandidateUrl]) -> None:
        """They take effect at the next `merge`."""
        self._offers += offers

    def offer_links(self, via: str, links: Iterable[tuple[str, ScopeState, str]]) -> None:
        """Each with its hop. Most of a page's links were on the page before, and are dropped."""
        recent, older = self._recent, self._older
        for url, scope_state, hop in links:
            known = recent.get(url) or older.get(url)
            both = joined(known, scope_state) if known and known is not scope_state else scope_state
            recent[url] = both
            if both != known:
                self._offers.append(CandidateUrl(url, scope_state, via, hop))
        if len(recent) > _RECENT:
            self._recent, self._older = {}, recent

    def merge(self) -> None:
        while self._offers:
            offers, self._offers = self._offers, []
            ours = []
            for offer in offers:
                if len(host := host_of(offer.url)) > _MAX_HOST:
                    continue
                if partition(host) in self.parts:
                    ours.append((host, offer))
                else:
                    self._outbox.add(offer)
            self._merge(ours)

    def finish(
        self, entry: FrontierUrl, judged_as: ScopeState, found: UrlKind, target: str | None
    ) -> None:
        """A URL is done. It may have gained claims while it was being fetched."""
        self.ledger.dequeue(entry)
        latest, entry.scope_state = entry.scope_state, judged_as
        entry.found, entry.target, entry.stale = found, target, False
        if judged_as.has(ScopeClaim.SEED) and found > UrlKind.REDIRECT:
            self._roots.load([entry.host])
            if self._roots.add(entry.host, entry.url, answered=True):
                self._widen([self.ledger.sites[entry.host].domain])
        self._follow_redirect(entry)
        if latest != judged_as:
            self._reconsider(entry, joined(latest, judged_as))

    def record(self, connection: sa.Connection) -> None:
        self.ledger.record(connection)
        self._roots.record(connection)
        self._outbox.post(connection, self._run)

    def committed(self, active: dict[str, SiteQueue]) -> None:
        self.ledger.committed(active)
        self._roots.committed()
        self._outbox = UrlBatches()

    def _merge(self, offers: list[tuple[str, CandidateUrl]]) -> None:
        ledger, roots = self.ledger, self._roots
        hosts = {host for host, _ in offers}
        new_hosts = ledger.load_sites(hosts)
        ledger.load_entries({(host, o.url) for host, o in offers if host not in new_hosts})
        roots.load(hosts)
        if widened := {
            ledger.sites[host].domain
            for host, offer in offers
            if offer.scope_state.has(_ROOTING) and roots.add(host, offer.url, answered=False)
        }:
            self._widen(widened)
        for host, offer in offers:
            scope_state = placed(offer.scope_state, roots.place(host, offer.url))
            if entry := ledger.entries.get(offer.url):
                self._add_claim(entry, offer, scope_state)
            elif offer.scope_state not in (AGAIN, LAST_TRY):
                url, _, via, hop, weight = offer
                entry = FrontierUrl(host, url_hash(url), url, scope_state, via, hop, weight)
                ledger.entries[url] = entry
                self._admit(entry)

    def _add_claim(self, entry: FrontierUrl, offer: CandidateUrl, scope_state: ScopeState) -> None:
        before, scope_state = entry.scope_state, joined(entry.scope_state, scope_state)
        is_better = scope_state.depth < before.depth or self._scope.role(scope_state) != (
            self._scope.role(before)
        )
        # Some sites serve a picture only if the request names one of their own pages.
        is_better |= scope_state.has(ScopeClaim.OWN_EMBED) and not before.has(ScopeClaim.OWN_EMBED)
        if is_better and offer.via != entry.url and (offer.via or scope_state.has(_GIVEN)):
            entry.via, entry.hop = offer.via, offer.hop
        if entry.rank is not None:
            if scope_state != before or offer.weight:
                entry.scope_state, entry.weight = scope_state, entry.weight + offer.weight
                self._move(entry)
        elif offer.scope_state.has(ScopeClaim.AGAIN):
            entry.scope_state = scope_state
            site, is_last_try = self.ledger.sites[entry.host], offer.scope_state == LAST_TRY
            site.failures = 0
            if site.set_aside != Refusal.LONG_WAIT:
                site.set_aside = None
            self._admit(entry, again=not is_last_try)
        elif scope_state != before:
            self._reconsider(entry, scope_state)

    def _move(self, entry: FrontierUrl) -> None:
        site = self.ledger.change(entry)
        if isinstance(role := self._scope.role(entry.scope_state), FetchRole):
            self.ledger.move(entry, _tier(role, entry))
            self.on_queued(site)

    def _admit(self, entry: FrontierUrl, *, again: bool = False) -> None:
        role = self._scope.role(entry.scope_state)
        site = self.ledger.change(entry)
        if isinstance(role, Refusal):
            self._logbook.refuse(entry, role)
        else:
            entry.tries, tier = 0, _tier(role, entry)
            # What was lost with a file is fetched again even if the crawl has all its pages.
            self.ledger.enqueue(entry, min(tier, 1) if again else tier)
            self.on_queued(site)

    def _reconsider(self, entry: FrontierUrl, scope_state: ScopeState) -> None:
        """A URL that is done or refused has a better standing. Reopen it if that changes things."""
        before, entry.scope_state = entry.scope_state, scope_state
        self.ledger.change(entry)
        if self._reopens(entry.found, before, scope_state):
            self._admit(entry)
        elif entry.found > UrlKind.NO_ANSWER:
            self._follow_redirect(entry)
            entry.stale |= self._reaches_further(entry.found, before, scope_state)

    def _reopens(self, found: UrlKind, before: ScopeState, now: ScopeState) -> bool:
        scope, gained = self._scope, now._replace(claims=now.claims & ~before.claims)
        if gained.has(ScopeClaim.OWN_EMBED) and before.has(ScopeClaim.FORBIDDEN):
            return True
        if gained.has(ScopeClaim.ROBOTS):
            return True
        if found is UrlKind.NOT_ASKED:
            return scope.role(now) != scope.role(before) or gained.has(_GIVEN)
        if found is UrlKind.NO_ANSWER:
            return gained.has(_GIVEN)
        reason = scope.reason(now, found)
        return isinstance(reason, ScopeReason) and reason != scope.reason(before, found)

    def _reaches_further(self, found: UrlKind, before: ScopeState, now: ScopeState) -> bool:
        reason, of_link = self._scope.reason(now, found), self._scope.of_link
        if found is UrlKind.REDIRECT or not isinstance(reason, ScopeReason):
            return False
        kinds = (LinkKind.LINK, LinkKind.EMBED)
        return any(of_link(now, reason, k, True) != of_link(before, reason, k, True) for k in kinds)

    def _follow_redirect(self, entry: FrontierUrl) -> None:
        url, target = entry.url, entry.target
        if target and (scope_state := self._scope.of_redirect(url, entry.scope_state, target)):
            self._offers.append(
                CandidateUrl(target, scope_state, url, LinkKind.REFRESH.hop, entry.weight)
            )

    def _widen(self, domains: Collection[str]) -> None:
        """Look again at what these domains were refused, now that a seed has brought more in."""
        ledger = self.ledger
        ledger.hold(ledger.stored.lacking(ledger.stored.hosts(domains), ScopeClaim.INSIDE))
        affected = [e for e in ledger.entries.values() if ledger.sites[e.host].domain in domains]
        self._roots.load({entry.host for entry in affected})
        for entry in affected:
            scope_state = placed(entry.scope_state, self._roots.place(entry.host, entry.url))
            if scope_state != entry.scope_state:
                self._offers.append(CandidateUrl(entry.url, scope_state))


def _tier(role: FetchRole, entry: FrontierUrl) -> int:
    """A site's queue is in this order, whatever the crawl's own."""
    if role is FetchRole.ROBOTS:
        return 0
    if entry.is_last_try:
        # What has failed before must not have its site given up while other URLs wait.
        return 4
    if role is FetchRole.EMBED:
        return 1 if entry.scope_state.has(ScopeClaim.EMBED) else 3
    # An index may name thousands of sitemaps. Each is read only when the site's pages run out.
    return 3 if role is FetchRole.SITEMAP and entry.scope_state.level > 1 else 2
