"""Fetching each site's robots.txt before its other URLs, and caching the result.

A robots.txt is a URL in the frontier like any other. So one that redirects to another site waits
its turn there, whichever worker has that site, and its result is shared through the catalog.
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
from spiders.frontier.queues import FrontierUrl, RobotsPolicy, SiteQueue, url_hash
from spiders.robots import rules as robots
from spiders.robots.rules import RobotsRules
from spiders.scope import claims
from spiders.scope.claims import CandidateUrl, ScopeClaim

#: Heritrix's batch for a prerequisite.
_HOP = "P"
_ROBOTS_AGAIN = claims.joined(claims.ROBOTS, claims.AGAIN)


class RobotsResponse(NamedTuple):
    """The result of fetching a robots.txt: rules, a redirect target or a failure."""

    #: Seconds for which it holds; once it is saved, the time at which it ends.
    expires: float
    rules: str | None = None
    target: str | None = None
    failure: str | None = None


class RobotsCache:
    """Each origin's robots.txt rules. It queues the file when they are missing or old."""

    def __init__(self, frontier: Frontier) -> None:
        #: Called with each site whose awaited robots.txt has arrived.
        self.on_response: Callable[[SiteQueue], None] = lambda site: None
        self._frontier = frontier
        self._uncommitted: dict[str, RobotsResponse] = {}
        self._awaited: dict[str, set[SiteQueue]] = {}

    def policy(self, site: SiteQueue, entry: FrontierUrl, now: float) -> RobotsPolicy | None:
        """The policy for a URL. None if it is not known yet: its robots.txt is then queued."""
        url = robots.robots_url(entry.url)
        policy = site.robots_policies.get(url)
        if policy is None or policy.expires <= now:
            if (policy := self._resolve(site, url, entry.url, now)) is None:
                return None
            site.robots_policies[url] = policy
        if policy.rules and policy.rules.sitemaps and entry.scope_state.has(ScopeClaim.INSIDE):
            self._offer_sitemaps(url, policy.rules)
        return policy

    def add(self, site: SiteQueue, url: str, response: RobotsResponse) -> None:
        # RFC 9309, 2.4: rules that have expired still serve while the file cannot be reached.
        if response.failure and (old := self._lookup(url)) and old.rules is not None:
            response = old._replace(expires=response.expires)
        # Counted from the site's next turn, or a long delay would allow only robots.txt fetches.
        start = max(time.time(), site.not_before)
        self._uncommitted[url] = response._replace(expires=start + response.expires)
        for waiting in self._awaited.pop(url, ()):
            self.on_response(waiting)

    def record(self, connection: sa.Connection) -> None:
        rows = [(host_of(url), url_hash(url), *rest) for url, rest in self._uncommitted.items()]
        self._frontier.cache.stored.save(connection, crawl_schema.robots, rows)

    def committed(self) -> None:
        # Sites that are still waiting will ask again.
        self._uncommitted, self._awaited = {}, {}

    def _resolve(self, site: SiteQueue, url: str, via: str, now: float) -> RobotsPolicy | None:
        expires, hop = float("inf"), _HOP
        for _ in range(robots.MAX_REDIRECTS + 1):
            response = self._lookup(url)
            if response is None or response.expires <= now:
                self._frontier.offer(
                    [CandidateUrl(url, _ROBOTS_AGAIN if response else claims.ROBOTS, via, hop)]
                )
                self._awaited.setdefault(url, set()).add(site)
                return None
            expires = min(expires, response.expires)
            if response.target is None:
                rules = None if response.rules is None else _rules(response.rules)
                return RobotsPolicy(expires, rules, response.failure)
            url, via, hop = response.target, url, LinkKind.REFRESH.hop
        return RobotsPolicy(expires, robots.ALLOW_ALL, None)

    def _lookup(self, url: str) -> RobotsResponse | None:
        if response := self._uncommitted.get(url):
            return response
        row = self._frontier.cache.stored.robots(host_of(url), url_hash(url))
        return RobotsResponse(*row[2:]) if row else None

    def _offer_sitemaps(self, url: str, rules: RobotsRules) -> None:
        found = filter(None, (normalize(sitemap, url) for sitemap in rules.sitemaps))
        self._frontier.offer_links(
            url, [(each, claims.SITEMAP, LinkKind.SITEMAP.hop) for each in found]
        )
        rules.sitemaps = ()


def _rules(text: str) -> RobotsRules:
    return robots.ALLOW_ALL if text == robots.ALLOW_ALL.text else RobotsRules(text)
