"""The frontier: it merges the scope claims on each URL, and queues, refuses or reopens it."""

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

#: How many URLs are remembered as offered, to avoid a catalog lookup for every link.
_RECENT = 30_000
_MAX_HOST = 253
_ROOTING = ScopeClaim.SEED | ScopeClaim.ROOT
_GIVEN = ScopeClaim.SEED | ScopeClaim.BARE | ScopeClaim.BARE_WWW
#: These are parsed in ways of their own, so a visit's request cannot stand for their fetch.
_READ_ON_FETCH = ScopeClaim.SEED | ScopeClaim.ROBOTS | ScopeClaim.SITEMAP


class Frontier:
    """One worker's part of the frontier. URLs of other partitions go out in batches."""

    def __init__(self, cache: FrontierCache, scope: Scope, crawl_log: CrawlLog, run: int) -> None:
        self.cache = cache
        #: The partitions whose rows this worker may write.
        self.parts: Collection[int] = ()
        #: Called with each site that has had a URL queued.
        self.on_queued: Callable[[SiteQueue], None] = lambda site: None
        self._scope, self._crawl_log, self._run = scope, crawl_log, run
        self._roots = ScopeRoots(cache.stored, scope)
        self._candidates: list[CandidateUrl] = []
        self._batches = UrlBatches()
        self._recent: dict[str, ScopeState] = {}
        self._older: dict[str, ScopeState] = {}

    @property
    def has_changes(self) -> bool:
        return bool(self._candidates or self._batches or self.cache.changes)

    def offer(self, candidates: Iterable[CandidateUrl]) -> None:
        """Add candidates. They take effect at the next `merge`."""
        self._candidates += candidates

    def offer_links(self, via: str, links: Iterable[tuple[str, ScopeState, str]]) -> None:
        """Add links, each with its hop. Most were seen on a recent page, and are skipped."""
        recent, older = self._recent, self._older
        for url, scope_state, hop in links:
            known = recent.get(url) or older.get(url)
            both = joined(known, scope_state) if known and known is not scope_state else scope_state
            recent[url] = both
            if both != known:
                self._candidates.append(CandidateUrl(url, scope_state, via, hop))
        if len(recent) > _RECENT:
            self._recent, self._older = {}, recent

    def merge(self) -> None:
        while self._candidates:
            candidates, self._candidates = self._candidates, []
            ours = []
            for candidate in candidates:
                if len(host := host_of(candidate.url)) > _MAX_HOST:
                    continue
                if partition(host) in self.parts:
                    ours.append((host, candidate))
                else:
                    self._batches.add(candidate)
            self._merge(ours)

    def known(self, url: str) -> FrontierUrl | None:
        """The entry of a URL, if it is in this worker's part and has been merged."""
        host = host_of(url)
        if partition(host) not in self.parts:
            return None
        self.cache.load_entries([(host, url)])
        return self.cache.entries.get(url)

    def placed(self, url: str, scope_state: ScopeState) -> ScopeState:
        """The state with the claims that follow from where the URL lies."""
        host = host_of(url)
        self._roots.load([host])
        return placed(scope_state, self._roots.place(host, url))

    def finish(
        self, entry: FrontierUrl, judged_as: ScopeState, found: UrlKind, target: str | None
    ) -> None:
        """Mark a URL done. It may have gained claims while it was being fetched."""
        if entry.rank is not None:
            self.cache.dequeue(entry)
        latest, entry.scope_state = entry.scope_state, judged_as
        entry.found, entry.target, entry.stale = found, target, False
        self._add_root(entry)
        self._follow_redirect(entry)
        if latest != judged_as:
            self._reconsider(entry, joined(latest, judged_as))

    def record(self, connection: sa.Connection) -> None:
        self.cache.record(connection)
        self._roots.record(connection)
        self._batches.post(connection, self._run)

    def committed(self, active: dict[str, SiteQueue]) -> None:
        self.cache.committed(active)
        self._roots.committed()
        self._batches = UrlBatches()

    def _merge(self, candidates: list[tuple[str, CandidateUrl]]) -> None:
        cache, roots = self.cache, self._roots
        hosts = {host for host, _ in candidates}
        new_hosts = cache.load_sites(hosts)
        cache.load_entries({(host, o.url) for host, o in candidates if host not in new_hosts})
        roots.load(hosts)
        if widened := {
            cache.sites[host].domain
            for host, candidate in candidates
            if candidate.scope_state.has(_ROOTING)
            and roots.add(host, candidate.url, candidate.scope_state, answered=False)
        }:
            self._widen(widened)
        for host, candidate in candidates:
            scope_state = placed(candidate.scope_state, roots.place(host, candidate.url))
            if candidate.fetched and self._add_fetched(host, candidate, scope_state):
                continue
            if entry := cache.entries.get(candidate.url):
                self._add_claim(entry, candidate, scope_state)
            elif candidate.scope_state not in (AGAIN, LAST_TRY):
                url, _, via, hop, weight, _ = candidate
                entry = FrontierUrl(host, url_hash(url), url, scope_state, via, hop, weight)
                cache.entries[url] = entry
                self._admit(entry)

    def _add_fetched(self, host: str, candidate: CandidateUrl, scope_state: ScopeState) -> bool:
        """Mark done a URL that a visit has stored, unless it has a fetch of its own."""
        assert candidate.fetched
        (url, _, via, hop, _, _), (found, target) = candidate, candidate.fetched
        new = FrontierUrl(host, url_hash(url), url, scope_state, via, hop)
        entry = self.cache.entries.setdefault(url, new)
        site = self.cache.change(entry)
        is_needed = site.is_in_flight(entry) or entry.scope_state.has(_READ_ON_FETCH)
        if is_needed or entry.found > UrlKind.NO_ANSWER:
            return False
        site.embeds += not entry.counted
        entry.counted, entry.scope_state = True, joined(entry.scope_state, scope_state)
        self.finish(entry, scope_state, UrlKind(found), target)
        return True

    def _add_claim(
        self, entry: FrontierUrl, candidate: CandidateUrl, scope_state: ScopeState
    ) -> None:
        before, scope_state = entry.scope_state, joined(entry.scope_state, scope_state)
        role = self._scope.at(entry.host).role
        is_better = scope_state.depth < before.depth or role(scope_state) != role(before)
        # Some sites serve a picture only if the request names one of their own pages.
        is_better |= scope_state.has(ScopeClaim.OWN_EMBED) and not before.has(ScopeClaim.OWN_EMBED)
        is_better |= before.is_guess and not scope_state.is_guess
        if is_better and candidate.via != entry.url and (candidate.via or scope_state.has(_GIVEN)):
            entry.via, entry.hop = candidate.via, candidate.hop
        if entry.rank is not None:
            if scope_state != before or candidate.weight:
                entry.scope_state, entry.weight = scope_state, entry.weight + candidate.weight
                self._move(entry)
        elif candidate.scope_state.has(ScopeClaim.AGAIN):
            entry.scope_state = scope_state
            site, is_last_try = self.cache.sites[entry.host], candidate.scope_state == LAST_TRY
            site.failures = 0
            if site.set_aside != Refusal.LONG_WAIT:
                site.set_aside = None
            self._admit(entry, again=not is_last_try)
        elif scope_state != before:
            self._reconsider(entry, scope_state)

    def _move(self, entry: FrontierUrl) -> None:
        site = self.cache.change(entry)
        if isinstance(role := self._scope.at(entry.host).role(entry.scope_state), FetchRole):
            self.cache.move(entry, _tier(role, entry))
            self.on_queued(site)

    def _admit(self, entry: FrontierUrl, *, again: bool = False) -> None:
        role = self._scope.at(entry.host).role(entry.scope_state)
        site = self.cache.change(entry)
        if isinstance(role, Refusal):
            self._crawl_log.refuse(entry, role)
        else:
            entry.tries, tier = 0, _tier(role, entry)
            # A URL lost with a file is fetched again even if the page limit has been reached.
            self.cache.enqueue(entry, min(tier, 1) if again else tier)
            self.on_queued(site)

    def _reconsider(self, entry: FrontierUrl, scope_state: ScopeState) -> None:
        """Give a done or refused URL new claims, and reopen it if they change the decision."""
        before, entry.scope_state = entry.scope_state, scope_state
        self.cache.change(entry)
        if self._reopens(entry, before, scope_state):
            self._admit(entry)
        elif entry.found > UrlKind.NO_ANSWER:
            self._add_root(entry)
            self._follow_redirect(entry)
            entry.stale |= self._reaches_further(entry, before, scope_state)

    def _reopens(self, entry: FrontierUrl, before: ScopeState, now: ScopeState) -> bool:
        scope, found = self._scope.at(entry.host), entry.found
        gained = now._replace(claims=now.claims & ~before.claims)
        if gained.has(ScopeClaim.OWN_EMBED) and before.has(ScopeClaim.FORBIDDEN):
            return True
        if gained.has(ScopeClaim.ROBOTS):
            return True
        if found is UrlKind.NOT_ASKED:
            is_confirmed = before.is_guess and not now.is_guess
            return scope.role(now) != scope.role(before) or gained.has(_GIVEN) or is_confirmed
        if found is UrlKind.NO_ANSWER:
            return gained.has(_GIVEN)
        reason = scope.reason(now, found)
        return isinstance(reason, ScopeReason) and reason != scope.reason(before, found)

    def _reaches_further(self, entry: FrontierUrl, before: ScopeState, now: ScopeState) -> bool:
        scope, found = self._scope.at(entry.host), entry.found
        reason, of_link = scope.reason(now, found), scope.of_link
        if found is UrlKind.REDIRECT or not isinstance(reason, ScopeReason):
            return False
        kinds = (LinkKind.LINK, LinkKind.EMBED)
        return any(of_link(now, reason, k, True) != of_link(before, reason, k, True) for k in kinds)

    def _follow_redirect(self, entry: FrontierUrl) -> None:
        url, target = entry.url, entry.target
        if target and (
            scope_state := self._scope.at(entry.host).of_redirect(url, entry.scope_state, target)
        ):
            self._candidates.append(
                CandidateUrl(target, scope_state, url, LinkKind.REFRESH.hop, entry.weight)
            )

    def _add_root(self, entry: FrontierUrl) -> None:
        """Put a seed's folder in scope, once its response shows that it is no redirect."""
        if entry.scope_state.has(ScopeClaim.SEED) and entry.found > UrlKind.REDIRECT:
            self._roots.load([entry.host])
            if self._roots.add(entry.host, entry.url, entry.scope_state, answered=True):
                self._widen([self.cache.sites[entry.host].domain])

    def _widen(self, domains: Collection[str]) -> None:
        """Reconsider these domains' refused URLs, now that a seed has widened the scope."""
        cache = self.cache
        cache.hold(cache.stored.lacking(cache.stored.hosts(domains), ScopeClaim.INSIDE))
        affected = [e for e in cache.entries.values() if cache.sites[e.host].domain in domains]
        self._roots.load({entry.host for entry in affected})
        for entry in affected:
            scope_state = placed(entry.scope_state, self._roots.place(entry.host, entry.url))
            if scope_state != entry.scope_state:
                self._candidates.append(CandidateUrl(entry.url, scope_state))


def _tier(role: FetchRole, entry: FrontierUrl) -> int:
    """A site's queue is sorted by tier first, and then by the crawl order."""
    if role is FetchRole.ROBOTS:
        return 0
    if entry.is_last_try:
        # Last, so that its failure cannot suspend the site while other URLs wait.
        return 4
    if role is FetchRole.EMBED:
        return 1 if entry.scope_state.has(ScopeClaim.EMBED) else 3
    # An index may name thousands of sitemaps. Each is read only when the site's pages run out.
    return 3 if role is FetchRole.SITEMAP and entry.scope_state.level > 1 else 2
