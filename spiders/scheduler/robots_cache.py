"""Getting each site's robots.txt before anything else of it, and keeping the answer.

A robots.txt is a URL in the frontier like any other. So one that redirects to another site waits
its turn there, whichever worker has that site, and its answer is shared through the catalog.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

import sqlalchemy as sa

from archiver.catalog import crawl_schema
from archiver.extract.links import LinkKind
from archiver.urls import normalize
from archiver.urls import site as host_of
from spiders.frontier.frontier import Frontier
from spiders.frontier.queues import FrontierUrl, SiteQueue, url_hash
from spiders.robots import rules as robots
from spiders.robots.rules import RobotsRules
from spiders.scope import claims
from spiders.scope.claims import CandidateUrl, ScopeClaim

#: Heritrix's letter for a prerequisite.
_HOP = "P"
_ROBOTS_AGAIN = claims.joined(claims.ROBOTS, claims.AGAIN)


class RobotsResponse(NamedTuple):
    """What one URL answered when it was asked for as a robots.txt: one of three things."""

    #: Seconds for which it holds; once it is saved, the time at which it ends.
    expires: float
    rules: str | None = None
    target: str | None = None
    failure: str | None = None


class RobotsPolicy(NamedTuple):
    """What holds for an origin, after redirects. It has no rules if they could not be had."""

    expires: float
    rules: RobotsRules | None
    failure: str | None


class RobotsCache:
    def __init__(self, frontier: Frontier) -> None:
        #: Told of each site for which a ruling has come.
        self.on_ruling: Callable[[SiteQueue], None] = lambda site: None
        self._frontier = frontier
        self._uncommitted: dict[str, RobotsResponse] = {}
        self._awaited: dict[str, set[SiteQueue]] = {}

    def permit(self, site: SiteQueue, entry: FrontierUrl, now: float) -> RobotsPolicy | None:
        """None if it is not known yet. It has then been sent for."""
        url = robots.robots_url(entry.url)
        permit = site.permits.get(url)
        if permit is None or permit.expires <= now:
            if (permit := self._resolve(site, url, entry.url, now)) is None:
                return None
            site.permits[url] = permit
        if permit.rules and permit.rules.sitemaps and entry.scope_state.has(ScopeClaim.INSIDE):
            self._offer_sitemaps(url, permit.rules)
        return permit

    def rule(self, site: SiteQueue, url: str, ruling: RobotsResponse) -> None:
        # RFC 9309, 2.4: rules that have expired still serve while the file cannot be reached.
        if ruling.failure and (old := self._ruling(url)) and old.rules is not None:
            ruling = old._replace(expires=ruling.expires)
        # Counted from the site's next turn, or a long delay would let nothing but robots.txt by.
        start = max(time.time(), site.not_before)
        self._uncommitted[url] = ruling._replace(expires=start + ruling.expires)
        for waiting in self._awaited.pop(url, ()):
            self.on_ruling(waiting)

    def record(self, connection: sa.Connection) -> None:
        rows = [(host_of(url), url_hash(url), *rest) for url, rest in self._uncommitted.items()]
        self._frontier.ledger.stored.save(connection, crawl_schema.robots, rows)

    def committed(self) -> None:
        # Those who still wait will ask again.
        self._uncommitted, self._awaited = {}, {}

    def _resolve(self, site: SiteQueue, url: str, via: str, now: float) -> RobotsPolicy | None:
        expires, hop = float("inf"), _HOP
        for _ in range(robots.MAX_REDIRECTS + 1):
            ruling = self._ruling(url)
            if ruling is None or ruling.expires <= now:
                self._frontier.offer(
                    [CandidateUrl(url, _ROBOTS_AGAIN if ruling else claims.ROBOTS, via, hop)]
                )
                self._awaited.setdefault(url, set()).add(site)
                return None
            expires = min(expires, ruling.expires)
            if ruling.target is None:
                rules = None if ruling.rules is None else _rules(ruling.rules)
                return RobotsPolicy(expires, rules, ruling.failure)
            url, via, hop = ruling.target, url, LinkKind.REFRESH.hop
        return RobotsPolicy(expires, robots.ALLOW_ALL, None)

    def _ruling(self, url: str) -> RobotsResponse | None:
        if ruling := self._uncommitted.get(url):
            return ruling
        row = self._frontier.ledger.stored.robots(host_of(url), url_hash(url))
        return RobotsResponse(*row[2:]) if row else None

    def _offer_sitemaps(self, url: str, rules: RobotsRules) -> None:
        found = filter(None, (normalize(sitemap, url) for sitemap in rules.sitemaps))
        self._frontier.offer_links(
            url, [(each, claims.SITEMAP, LinkKind.SITEMAP.hop) for each in found]
        )
        rules.sitemaps = ()


def _rules(text: str) -> RobotsRules:
    return robots.ALLOW_ALL if text == robots.ALLOW_ALL.text else RobotsRules(text)
