"""A worker's rules for the browser: which pages it loads, and which of their requests are sent."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from archiver.errors import ArchiverError
from archiver.extract.links import LinkKind
from archiver.model.capture import ScopeReason
from archiver.model.crawl import CrawlKind
from archiver.model.crawl_log import Refusal
from archiver.model.renderings import PAGE_TYPES
from archiver.settings.crawling import CrawlSettings
from archiver.urls import site as host_of
from spiders.browser.errors import BrowserUnavailable
from spiders.browser.request import Admission
from spiders.fetch.result import HttpExchange
from spiders.fetch.session import SessionRequest, SiteSession
from spiders.frontier.plan import is_among_endpoints
from spiders.frontier.queues import FrontierUrl, SiteQueue, url_hash
from spiders.scheduler import browser_use
from spiders.scheduler.scheduler import CrawlRequest
from spiders.scope.claims import ANY_EMBED, ScopeClaim, ScopeState
from spiders.scope.rules import FetchRole
from spiders.worker.worker import CrawlWorker

#: Seconds between a request's checks, while it waits for a robots.txt or for a busy site. After
#: the last it is left for the frontier.
_WAITS = (0.01, 0.02, 0.05, 0.1, 0.1, 0.2, 0.2, *[0.5] * 40)
_KEPT_PAGES = (ScopeReason.CORE, ScopeReason.SEED, ScopeReason.LINKED)
#: With PLANNED, a refresh does not refuse it as already archived: the page cannot do without it.
_EMBED = ScopeState(ScopeClaim.EMBED | ScopeClaim.PLANNED, 0, 1)


class CrawlVisits:
    """The `VisitRules` of a `CrawlWorker`."""

    def __init__(
        self, worker: CrawlWorker, settings: CrawlSettings, wake_engine: Callable[[], None]
    ) -> None:
        self._worker, self._memory, self._settings = worker, worker.memory, settings
        self._sites, self._wake_engine = worker.sites.table, wake_engine
        self._is_on = settings.max_embed_depth > 0
        # A save always wants the browser, but does without one.
        is_save = worker.spool.crawl.kind is CrawlKind.SAVE
        self._needs_browser = settings.browser == "always" and not is_save

    async def check_browser(self) -> None:
        """A crawl that must have a browser fails before its first request if there is none."""
        if self._needs_browser:
            from spiders.browser.chromium import Chromium

            try:
                await (await Chromium.launch(sandbox=self._settings.browser_sandbox)).close()
            except BrowserUnavailable as error:
                self.do_without(error)

    def do_without(self, error: BrowserUnavailable) -> None:
        if self._needs_browser:
            raise BrowserUnavailable(f"crawl.browser is always, but there is no browser. {error}")
        if self._is_on:
            self._is_on = False
            self._worker.options.say_once(
                f"The crawl goes on with no browser, so it may miss what scripts load. {error}"
            )

    def begin(self, request: CrawlRequest, exchange: HttpExchange) -> bool:
        if not self._is_on or self._sites.crawl(request.site.host).browser == "never":
            return False
        if exchange.head.mime not in PAGE_TYPES or exchange.status != 200:
            return False
        if exchange.truncated or exchange.ask_again or not self._is_page(request):
            return False
        try:
            if not self._is_wanted(request, exchange):
                return False
        except (OSError, ArchiverError):
            raise
        except Exception:
            # The spider's parser will fail in the same way, and logs it.
            return False
        self._memory.scheduler.begin_visit(request)
        self._wake_engine()
        return True

    async def admit(self, page: CrawlRequest, url: str) -> Admission | None:
        """The checks of the scheduler, but for the delay: embeds go together, as a visitor's do."""
        memory, preconditions = self._memory, self._memory.preconditions
        host, via = host_of(url), page.entry.url
        entry = FrontierUrl(host, url_hash(url), url, _EMBED, via, LinkKind.EMBED.hop)
        for wait in _WAITS:
            site, now = self._site(host), time.time()
            if site.set_aside or site.failures >= self._sites.crawl(host).max_failures:
                return None
            if preconditions.before_robots(site, entry, FetchRole.EMBED):
                return None
            policy = memory.scheduler.robots.policy(site, entry, now)
            if policy and preconditions.by_robots(entry, FetchRole.EMBED, policy):
                return None
            if policy and not self._has_asked_to_wait(site, now):
                return self._admission(site, entry)
            self._wake_engine()
            await asyncio.sleep(wait)
        return None

    def _is_page(self, request: CrawlRequest) -> bool:
        """Whether it is crawled as a page, even if a frame or a script names it too."""
        if request.role is not FetchRole.EMBED:
            return request.role is FetchRole.PAGE
        state = request.entry.scope_state
        as_link = state._replace(claims=state.claims & ~ANY_EMBED)
        return self._memory.scope.at(request.site.host).role(as_link) is FetchRole.PAGE

    def _is_wanted(self, request: CrawlRequest, exchange: HttpExchange) -> bool:
        settings, parser = self._sites.crawl(request.site.host), self._memory.parser
        if not browser_use.may_visit(settings, request.site):
            return False
        request.parsed = page = parser.parse_body(exchange, request.entry.scope_state)
        if not browser_use.is_worth_a_visit(settings, request.site, page):
            return False
        reason = parser.judge_page(request, exchange, page)
        if reason is Refusal.LANGUAGE:
            # Only the browser can show the language of a page whose scripts write its text.
            return len(page.text) < browser_use.SHORT_TEXT
        return reason in _KEPT_PAGES

    def _site(self, host: str) -> SiteQueue:
        """Not to be kept across a wait: a commit drops the sites that are not active."""
        cache = self._memory.frontier.cache
        cache.load_sites([host])
        return cache.sites[host]

    def _has_asked_to_wait(self, site: SiteQueue, now: float) -> bool:
        settings = self._sites.crawl(site.host)
        usual = max(settings.max_delay, settings.min_delay, site.delay)
        return site.not_before > now + (0 if site.backoff_steps else usual)

    def _admission(self, site: SiteQueue, entry: FrontierUrl) -> Admission:
        request = CrawlRequest(site, entry, FetchRole.EMBED, holds_page=False)
        session = SiteSession.load(site.saved_session)
        return Admission(
            private_ok=is_among_endpoints(entry.url, self._worker.run.config.private_seeds),
            longest_body=partial(self._memory.parser.longest_body, request),
            cookies=SessionRequest(entry.url, session.cookies).cookie_header,
        )
