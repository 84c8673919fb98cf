"""Visiting pages in Chromium and recording their requests, with bounded time and memory."""

import asyncio
from pathlib import Path

from cachetools import LRUCache

from archiver.settings import Settings
from archiver.urls import site
from spiders.browser.chromium import Chromium
from spiders.browser.errors import BrowserUnavailable
from spiders.browser.recording import Recording, Upstream
from spiders.browser.request import RequestPolicy
from spiders.browser.tab import BrowserTab
from spiders.browser.visit import PageVisit
from spiders.fetch.client import HttpClient
from spiders.fetch.request import standard_headers, user_agent
from spiders.fetch.result import HttpExchange

_MEMORY_CHECK_SECONDS = 2
_OPEN_TAB_SECONDS = 60
_REMEMBERED_LINKS = 20_000
#: Chromium and Playwright both grow with use, so tabs and the browser are replaced.
_VISITS_PER_TAB, _VISITS_PER_BROWSER = 100, 500
#: A browser that takes more is replaced once its visits have ended. At one and a half times as
#: much, its largest process is killed at once.
_BROWSER_BYTES, _TAB_BYTES = 200 * 2**20, 225 * 2**20


class BrowserRecorder:
    """Records visits for one worker. Chromium is started when it is first needed."""

    def __init__(self, client: HttpClient, settings: Settings, scratch: Path) -> None:
        self._settings, self._languages = settings.crawl, settings.scope.languages
        agent = user_agent(settings.crawl.user_agent, settings.archive.contact)
        lines = standard_headers(agent, self._languages).splitlines()
        headers = tuple((name, value) for name, _, value in (x.partition(": ") for x in lines))
        self._upstream = Upstream(client, headers, scratch)
        self._unavailable: BrowserUnavailable | None = None
        self._chromium: Chromium | None = None
        self._memory_check: asyncio.TimerHandle | None = None
        self._idle_tabs: list[BrowserTab] = []
        self._active = self._visits = 0
        self._needs_restart = False
        self._tab_released = asyncio.Event()
        self._lock = asyncio.Lock()
        self._followed = LRUCache[str, bool](_REMEMBERED_LINKS)

    async def visit(
        self, document: HttpExchange, policy: RequestPolicy, seconds: float | None = None
    ) -> PageVisit:
        """Load a page that has been fetched, once a tab is free.

        Nothing that a page does raises. `BrowserUnavailable`, a local disk error and an error in
        `policy` do.
        """
        tab = await self._take_tab(site(document.url))
        recording = Recording(self._upstream, policy, document)
        seconds = seconds or self._settings.browser_timeout
        try:
            visit = await tab.visit(document.url, recording, seconds, self._followed)
            if recording.error:
                raise recording.error
            if not tab.is_reusable or tab.visits >= _VISITS_PER_TAB:
                self._needs_restart |= not await tab.close()
            else:
                self._idle_tabs.append(tab)
            return visit
        except BaseException:
            await recording.cancel()
            for exchange in recording.exchanges:
                exchange.close()
            self._needs_restart = True
            await tab.close()
            raise
        finally:
            self._active -= 1
            self._tab_released.set()

    async def close(self) -> None:
        """Stop Chromium, once all visits have ended or been cancelled. A visit starts it again."""
        async with self._lock:
            await self._stop_browser()

    async def _take_tab(self, host: str) -> BrowserTab:
        async with self._lock:
            while self._active >= (1 if self._is_restart_due else self._settings.browser_tabs):
                self._tab_released.clear()
                await self._tab_released.wait()
            if self._is_restart_due:
                await self._stop_browser()
            tab = await self._idle_tab(host) or await self._new_tab()
            tab.site = host
            self._active, self._visits = self._active + 1, self._visits + 1
            return tab

    async def _idle_tab(self, host: str) -> BrowserTab | None:
        self._idle_tabs.sort(key=lambda tab: tab.site == host)
        while self._idle_tabs:
            if (tab := self._idle_tabs.pop()).is_reusable:
                return tab
            await tab.close()
        return None

    async def _new_tab(self, *, may_restart: bool = True) -> BrowserTab:
        chromium, locale = await self._running_browser(), next(iter(self._languages), None)
        try:
            return await asyncio.wait_for(BrowserTab.open(chromium, locale), _OPEN_TAB_SECONDS)
        except Exception as error:
            await self._stop_browser()
            if not may_restart:
                raise BrowserUnavailable(f"Chromium cannot open a tab: {error!r}") from error
        return await self._new_tab(may_restart=False)

    @property
    def _is_restart_due(self) -> bool:
        if self._chromium is None:
            return False
        is_due = self._needs_restart or self._visits >= _VISITS_PER_BROWSER
        return is_due or not self._chromium.is_running

    async def _running_browser(self) -> Chromium:
        if self._chromium is None:
            # Other visits were waiting for the attempt that failed.
            if self._unavailable:
                raise self._unavailable
            try:
                self._chromium = await Chromium.launch(sandbox=self._settings.browser_sandbox)
            except BrowserUnavailable as error:
                self._unavailable = error
                raise
            self._visits, self._needs_restart = 0, False
            self._check_memory(self._chromium)
        return self._chromium

    async def _stop_browser(self) -> None:
        chromium, tabs, self._chromium, self._idle_tabs = self._chromium, self._idle_tabs, None, []
        if self._memory_check:
            self._memory_check.cancel()
        if chromium:
            await chromium.close()
        for tab in tabs:
            await tab.close()

    def _check_memory(self, chromium: Chromium) -> None:
        memory = chromium.memory() if self._active else 0
        limit = _BROWSER_BYTES + _TAB_BYTES * self._settings.browser_tabs
        if memory > 1.5 * limit:
            chromium.kill_largest_process()
        self._needs_restart |= memory > limit
        self._memory_check = asyncio.get_running_loop().call_later(
            _MEMORY_CHECK_SECONDS, self._check_memory, chromium
        )
