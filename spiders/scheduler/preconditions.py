"""The last checks before a request is sent: exclusions, traps, budgets and robots.txt."""

import json
import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache, partial

from archiver.catalog.frontier import StoredFrontier
from archiver.model.crawl_log import Refusal
from archiver.model.erasure import ErasedUrls
from archiver.model.progress import Exclusion
from archiver.settings import Settings
from archiver.settings.sites import SiteTable
from archiver.urls import surt_key
from archiver.warc.writer import timestamp_at
from spiders.frontier.crawl_log import CrawlClock
from spiders.frontier.previous_captures import PreviousCaptures
from spiders.frontier.queues import FrontierUrl, RobotsPolicy, SiteQueue
from spiders.logins.crawl_logins import CrawlLogins
from spiders.scope.blogs import is_blog
from spiders.scope.claims import ScopeClaim
from spiders.scope.excluded import ExcludedUrls
from spiders.scope.logout import is_logout
from spiders.scope.rules import FetchRole
from spiders.scope.traps import TrapDetector, url_trap

_CHOSEN = ScopeClaim.SEED | ScopeClaim.PLANNED
#: A blog host may have this many times `max_sites_per_domain`, since it too can make up names.
_BLOGS_PER_SITE = 100


@dataclass(slots=True)
class _Budget:
    """What some sites of one registered domain have used together."""

    sites: int = 0
    pages: int = 0


class Preconditions:
    """Finds the rule, if any, that refuses a URL at the front of its queue."""

    def __init__(
        self,
        settings: Settings,
        sites: SiteTable,
        logins: CrawlLogins,
        stored: StoredFrontier,
        clock: CrawlClock,
        previous: PreviousCaptures | None,
    ) -> None:
        self._sites, self._logins, self._scope = sites, logins, settings.scope
        self._stored, self._previous = stored, previous
        self._year = time.gmtime(clock()).tm_year
        self._included = [re.compile(pattern) for pattern in settings.scope.include]
        self._domains: dict[str, tuple[_Budget, _Budget]] = {}
        self._is_blog = lru_cache(20_000)(partial(is_blog, more_hosts=settings.crawl.blog_hosts))
        self.exclude(())
        self._clock = clock
        self.erased: ErasedUrls | None = None
        self.refuses: Callable[[str, FetchRole], str | None] | None = None

    def exclude(self, exclusions: Iterable[Exclusion]) -> None:
        """Apply these, as well as the patterns in the settings."""
        self._excluded = ExcludedUrls(self._scope.exclude, exclusions)

    def before_robots(self, site: SiteQueue, entry: FrontierUrl, role: FetchRole) -> str | None:
        """The rule, if any, that refuses a URL without any request to its site."""
        url, is_chosen = entry.url, entry.scope_state.has(_CHOSEN)
        if self.erased and self.erased.covers(surt_key(url), timestamp_at(int(self._clock()))):
            return Refusal.ERASED
        if self.refuses and (reason := self.refuses(url, role)):
            return reason
        if self._excluded.by_address(url):
            return Refusal.EXCLUDED
        if role is FetchRole.ROBOTS:
            # A pattern such as `\.txt$` is not meant to shut whole sites out.
            return None
        own = self._sites.find(site.host)
        if self._excluded.by_pattern(url) or (own and own.excludes(url)):
            return Refusal.EXCLUDED
        if self._logins.find(url) and is_logout(url):
            return Refusal.LOGOUT
        if not is_chosen:
            if role is FetchRole.PAGE and self._included and not _any_in(self._included, url):
                return Refusal.NOT_INCLUDED
            if trap := url_trap(url, own or self._sites.default, self._year):
                return trap
            is_new_guess = entry.scope_state.is_guess and not entry.counted
            if is_new_guess and not self.trap_detector(site).guesses.allows(url):
                return Refusal.WRONG_GUESSES
            if self._previous and not self._previous.wants(url, role):
                return Refusal.ALREADY_ARCHIVED
        return None if entry.counted else self._over_budget(site, role, is_chosen)

    def by_robots(self, entry: FrontierUrl, role: FetchRole, policy: RobotsPolicy) -> str | None:
        mode = self._sites.crawl(entry.host).robots
        if mode == "ignore" or (mode == "ignore-for-embeds" and role is FetchRole.EMBED):
            return None
        if policy.rules is None:
            return policy.failure
        return None if policy.rules.allows(entry.url) else Refusal.ROBOTS

    def by_history(self, site: SiteQueue, entry: FrontierUrl, role: FetchRole) -> str | None:
        """The trap, if any, that the site's earlier responses show. Call once for each URL."""
        if role is not FetchRole.PAGE or entry.counted or entry.scope_state.has(_CHOSEN):
            return None
        return self.trap_detector(site).refuses(entry.url)

    def trap_detector(self, site: SiteQueue) -> TrapDetector:
        if site.trap_detector is None:
            state = json.loads(site.trap_state) if site.trap_state else None
            site.trap_detector = TrapDetector(self._sites.crawl(site.host), state)
        return site.trap_detector

    def charge(self, site: SiteQueue, role: FetchRole, amount: int = 1) -> None:
        if role is FetchRole.PAGE:
            domain = self._budgets(site)[self._is_blog(site.host)]
            domain.sites += (site.pages + amount > 0) - (site.pages > 0)
            domain.pages += amount
            site.pages += amount
        else:
            site.embeds += amount

    def committed(self, active: Iterable[SiteQueue]) -> None:
        known = self._domains
        self._domains = {site.domain: known[site.domain] for site in active if site.domain in known}

    def _over_budget(self, site: SiteQueue, role: FetchRole, is_chosen: bool) -> Refusal | None:
        limits = self._sites.crawl(site.host)
        # A sitemap is of no use once the pages that it lists would be refused.
        if role is not FetchRole.EMBED and site.pages >= limits.max_pages_per_site:
            return Refusal.SITE_BUDGET
        if role is not FetchRole.PAGE:
            return Refusal.SITE_BUDGET if site.embeds >= limits.max_embeds_per_site else None
        has_own_budget = self._is_blog(site.host)
        domain = self._budgets(site)[has_own_budget]
        if not has_own_budget and domain.pages >= limits.max_pages_per_domain:
            return Refusal.DOMAIN_BUDGET
        most = limits.max_sites_per_domain * (_BLOGS_PER_SITE if has_own_budget else 1)
        if not site.pages and not is_chosen and domain.sites >= most:
            return Refusal.TOO_MANY_SITES
        return None

    def _budgets(self, site: SiteQueue) -> tuple[_Budget, _Budget]:
        """Those of its domain's own sites, and of the blogs that the domain hosts."""
        if site.domain not in self._domains:
            budgets = self._domains[site.domain] = _Budget(), _Budget()
            for host, pages in self._stored.pages_by_site(site.domain):
                budget = budgets[self._is_blog(host)]
                budget.sites += 1
                budget.pages += pages
        return self._domains[site.domain]


def _any_in(patterns: list[re.Pattern[str]], url: str) -> bool:
    return any(pattern.search(url) for pattern in patterns)
