"""The frontier: it weighs each claim on a URL, and queues, refuses or reopens it."""

from collections.abc import Callable, Collection, Iterable

import sqlalchemy as sa

from archiver.capture import Reason
from archiver.content.links import Kind
from archiver.fetchlog import Refusal
from archiver.urls import site as host_of
from spiders.claims import AGAIN, LAST_TRY, Claim, Found, Offer, Standing, joined, placed
from spiders.frontier.ledger import Ledger
from spiders.frontier.logbook import Logbook
from spiders.frontier.mail import Outbox
from spiders.frontier.queues import Entry, Site, partition, url_hash
from spiders.frontier.roots import Roots
from spiders.scope import Role, Scope

#: How many URLs are remembered as offered, to spare the catalog a look at every link.
_RECENT = 30_000
_MAX_HOST = 253
_ROOTING = Claim.SEED | Claim.ROOT
_GIVEN = Claim.SEED | Claim.BARE | Claim.BARE_WWW


class Frontier:
    def __init__(self, ledger: Ledger, scope: Scope, logbook: Logbook, run: int) -> None:
        self.ledger = ledger
        #: The partitions whose rows this worker may write.
        self.parts: Collection[int] = ()
        #: Told of each site that has had a URL queued.
        self.on_queued: Callable[[Site], None] = lambda site: None
        self._scope, self._logbook, self._run = scope, logbook, run
        self._roots = Roots(ledger.stored, scope)
        self._offers: list[Offer] = []
        self._outbox = Outbox()
        self._recent: dict[str, Standing] = {}
        self._older: dict[str, Standing] = {}

    @property
    def has_changes(self) -> bool:
        return bool(self._offers or self._outbox or self.ledger.changes)

    def offer(self, offers: Iterable[Offer]) -> None:
        """They take effect at the next `merge`."""
        self._offers += offers

    def offer_links(self, via: str, links: Iterable[tuple[str, Standing, str]]) -> None:
        """Each with its hop. Most of a page's links were on the page before, and are dropped."""
        recent, older = self._recent, self._older
        for url, standing, hop in links:
            known = recent.get(url) or older.get(url)
            both = joined(known, standing) if known and known is not standing else standing
            recent[url] = both
            if both != known:
                self._offers.append(Offer(url, standing, via, hop))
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

    def finish(self, entry: Entry, judged_as: Standing, found: Found, target: str | None) -> None:
        """A URL is done. It may have gained claims while it was being fetched."""
        self.ledger.dequeue(entry)
        latest, entry.standing = entry.standing, judged_as
        entry.found, entry.target, entry.stale = found, target, False
        if judged_as.has(Claim.SEED) and found > Found.REDIRECT:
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

    def committed(self, active: dict[str, Site]) -> None:
        self.ledger.committed(active)
        self._roots.committed()
        self._outbox = Outbox()

    def _merge(self, offers: list[tuple[str, Offer]]) -> None:
        ledger, roots = self.ledger, self._roots
        hosts = {host for host, _ in offers}
        new_hosts = ledger.load_sites(hosts)
        ledger.load_entries({(host, o.url) for host, o in offers if host not in new_hosts})
        roots.load(hosts)
        if widened := {
            ledger.sites[host].domain
            for host, offer in offers
            if offer.standing.has(_ROOTING) and roots.add(host, offer.url, answered=False)
        }:
            self._widen(widened)
        for host, offer in offers:
            standing = placed(offer.standing, roots.place(host, offer.url))
            if entry := ledger.entries.get(offer.url):
                self._add_claim(entry, offer, standing)
            elif offer.standing not in (AGAIN, LAST_TRY):
                url, _, via, hop, weight = offer
                entry = Entry(host, url_hash(url), url, standing, via, hop, weight)
                ledger.entries[url] = entry
                self._admit(entry)

    def _add_claim(self, entry: Entry, offer: Offer, standing: Standing) -> None:
        before, standing = entry.standing, joined(entry.standing, standing)
        is_better = standing.depth < before.depth or self._scope.role(standing) != (
            self._scope.role(before)
        )
        # Some sites serve a picture only if the request names one of their own pages.
        is_better |= standing.has(Claim.OWN_EMBED) and not before.has(Claim.OWN_EMBED)
        if is_better and offer.via != entry.url and (offer.via or standing.has(_GIVEN)):
            entry.via, entry.hop = offer.via, offer.hop
        if entry.rank is not None:
            if standing != before or offer.weight:
                entry.standing, entry.weight = standing, entry.weight + offer.weight
                self._move(entry)
        elif offer.standing.has(Claim.AGAIN):
            entry.standing = standing
            site, is_last_try = self.ledger.sites[entry.host], offer.standing == LAST_TRY
            site.failures = 0
            if site.set_aside != Refusal.LONG_WAIT:
                site.set_aside = None
            self._admit(entry, again=not is_last_try)
        elif standing != before:
            self._reconsider(entry, standing)

    def _move(self, entry: Entry) -> None:
        site = self.ledger.change(entry)
        if isinstance(role := self._scope.role(entry.standing), Role):
            self.ledger.move(entry, _tier(role, entry))
            self.on_queued(site)

    def _admit(self, entry: Entry, *, again: bool = False) -> None:
        role = self._scope.role(entry.standing)
        site = self.ledger.change(entry)
        if isinstance(role, Refusal):
            self._logbook.refuse(entry, role)
        else:
            entry.tries, tier = 0, _tier(role, entry)
            # What was lost with a file is fetched again even if the crawl has all its pages.
            self.ledger.enqueue(entry, min(tier, 1) if again else tier)
            self.on_queued(site)

    def _reconsider(self, entry: Entry, standing: Standing) -> None:
        """A URL that is done or refused has a better standing. Reopen it if that changes things."""
        before, entry.standing = entry.standing, standing
        self.ledger.change(entry)
        if self._reopens(entry.found, before, standing):
            self._admit(entry)
        elif entry.found > Found.NO_ANSWER:
            self._follow_redirect(entry)
            entry.stale |= self._reaches_further(entry.found, before, standing)

    def _reopens(self, found: Found, before: Standing, now: Standing) -> bool:
        scope, gained = self._scope, now._replace(claims=now.claims & ~before.claims)
        if gained.has(Claim.OWN_EMBED) and before.has(Claim.FORBIDDEN):
            return True
        if gained.has(Claim.ROBOTS):
            return True
        if found is Found.NOT_ASKED:
            return scope.role(now) != scope.role(before) or gained.has(_GIVEN)
        if found is Found.NO_ANSWER:
            return gained.has(_GIVEN)
        reason = scope.reason(now, found)
        return isinstance(reason, Reason) and reason != scope.reason(before, found)

    def _reaches_further(self, found: Found, before: Standing, now: Standing) -> bool:
        reason, of_link = self._scope.reason(now, found), self._scope.of_link
        if found is Found.REDIRECT or not isinstance(reason, Reason):
            return False
        kinds = (Kind.LINK, Kind.EMBED)
        return any(of_link(now, reason, k, True) != of_link(before, reason, k, True) for k in kinds)

    def _follow_redirect(self, entry: Entry) -> None:
        url, target = entry.url, entry.target
        if target and (standing := self._scope.of_redirect(url, entry.standing, target)):
            self._offers.append(Offer(target, standing, url, Kind.REFRESH.hop, entry.weight))

    def _widen(self, domains: Collection[str]) -> None:
        """Look again at what these domains were refused, now that a seed has brought more in."""
        ledger = self.ledger
        ledger.hold(ledger.stored.lacking(ledger.stored.hosts(domains), Claim.INSIDE))
        affected = [e for e in ledger.entries.values() if ledger.sites[e.host].domain in domains]
        self._roots.load({entry.host for entry in affected})
        for entry in affected:
            standing = placed(entry.standing, self._roots.place(entry.host, entry.url))
            if standing != entry.standing:
                self._offers.append(Offer(entry.url, standing))


def _tier(role: Role, entry: Entry) -> int:
    """A site's queue is in this order, whatever the crawl's own."""
    if role is Role.ROBOTS:
        return 0
    if entry.is_last_try:
        # What has failed before must not have its site given up while other URLs wait.
        return 4
    if role is Role.EMBED:
        return 1 if entry.standing.has(Claim.EMBED) else 3
    # An index may name thousands of sitemaps. Each is read only when the site's pages run out.
    return 3 if role is Role.SITEMAP and entry.standing.level > 1 else 2
