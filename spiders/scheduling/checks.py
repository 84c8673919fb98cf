"""The last checks before a request goes out: exclusions, traps, budgets and robots.txt."""

import json
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass

from archiver.catalog.frontier import StoredFrontier
from archiver.fetchlog import Refusal
from archiver.progress import Exclusion
from archiver.settings import Settings
from archiver.urls import KeyRange, key_ranges, surt_key
from spiders.claims import Claim
from spiders.frontier.logbook import Clock
from spiders.frontier.queues import Entry, Site
from spiders.recall import Recall
from spiders.scheduling.permissions import Permit
from spiders.scope import Role
from spiders.traps import SiteWatch, url_trap

_CHOSEN = Claim.SEED | Claim.PLANNED


@dataclass(slots=True)
class _Domain:
    sites: int
    pages: int


class Checks:
    def __init__(
        self, settings: Settings, stored: StoredFrontier, clock: Clock, recall: Recall | None
    ) -> None:
        self._limits, self._scope = settings.crawl, settings.scope
        self._stored, self._recall = stored, recall
        self._year = time.gmtime(clock()).tm_year
        self._included = [re.compile(pattern) for pattern in settings.scope.include]
        self._domains: dict[str, _Domain] = {}
        self.exclude(())

    def exclude(self, exclusions: Iterable[Exclusion]) -> None:
        """Go by these, besides the patterns in the settings."""
        self._patterns = [re.compile(pattern) for pattern in self._scope.exclude]
        self._ranges: list[KeyRange] = []
        for exclusion in exclusions:
            if exclusion.match is None:
                self._patterns.append(re.compile(exclusion.text))
            else:
                self._ranges += key_ranges(exclusion.text, exclusion.match)

    def before_robots(self, site: Site, entry: Entry, role: Role) -> str | None:
        """The rule, if any, that refuses a URL without its site being asked anything."""
        url, is_chosen = entry.url, entry.standing.has(_CHOSEN)
        if self._ranges and _lies_in(self._ranges, surt_key(url)):
            return Refusal.EXCLUDED
        if role is Role.ROBOTS:
            # A pattern such as `\.txt$` is not meant to shut whole sites out.
            return None
        if self._patterns and _any_in(self._patterns, url):
            return Refusal.EXCLUDED
        if not is_chosen:
            if role is Role.PAGE and self._included and not _any_in(self._included, url):
                return Refusal.NOT_INCLUDED
            if trap := url_trap(url, self._limits, self._year):
                return trap
            if self._recall and not self._recall.wants(url, role):
                return Refusal.ALREADY_ARCHIVED
        if site.failures >= self._limits.max_failures:
            return Refusal.SITE_DOWN
        return None if entry.counted else self._over_budget(site, role, is_chosen)

    def by_robots(self, entry: Entry, role: Role, permit: Permit) -> str | None:
        policy = self._limits.robots
        if policy == "ignore" or (policy == "ignore-for-embeds" and role is Role.EMBED):
            return None
        if permit.rules is None:
            return permit.failure
        return None if permit.rules.allows(entry.url) else Refusal.ROBOTS

    def by_history(self, site: Site, entry: Entry, role: Role) -> str | None:
        """What the site's earlier answers show to be a trap. Ask it once for each URL."""
        if role is not Role.PAGE or entry.counted or entry.standing.has(_CHOSEN):
            return None
        return self.watch(site).refuses(entry.url)

    def watch(self, site: Site) -> SiteWatch:
        if site.watch is None:
            state = json.loads(site.saved_watch) if site.saved_watch else None
            site.watch = SiteWatch(self._limits, state)
        return site.watch

    def charge(self, site: Site, role: Role, amount: int = 1) -> None:
        if role is Role.PAGE:
            domain = self._domain(site)
            domain.sites += (site.pages + amount > 0) - (site.pages > 0)
            domain.pages += amount
            site.pages += amount
        else:
            site.embeds += amount

    def committed(self, active: Iterable[Site]) -> None:
        known = self._domains
        self._domains = {site.domain: known[site.domain] for site in active if site.domain in known}

    def _over_budget(self, site: Site, role: Role, is_chosen: bool) -> Refusal | None:
        limits = self._limits
        # A sitemap is of no use once the pages that it lists would be refused.
        if role is not Role.EMBED and site.pages >= limits.max_pages_per_site:
            return Refusal.SITE_BUDGET
        if role is not Role.PAGE:
            return Refusal.SITE_BUDGET if site.embeds >= limits.max_embeds_per_site else None
        domain = self._domain(site)
        if domain.pages >= limits.max_pages_per_domain:
            return Refusal.DOMAIN_BUDGET
        if not site.pages and not is_chosen and domain.sites >= limits.max_sites_per_domain:
            return Refusal.TOO_MANY_SITES
        return None

    def _domain(self, site: Site) -> _Domain:
        if site.domain not in self._domains:
            self._domains[site.domain] = _Domain(*self._stored.domain_budget(site.domain))
        return self._domains[site.domain]


def _lies_in(ranges: list[KeyRange], key: str) -> bool:
    return any(key in keys for keys in ranges)


def _any_in(patterns: list[re.Pattern[str]], url: str) -> bool:
    return any(pattern.search(url) for pattern in patterns)
