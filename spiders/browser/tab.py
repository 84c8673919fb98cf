"""One browser context with its proxy and its page, reused from visit to visit."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, MutableMapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Self

from playwright.async_api import Page

from archiver.urls import normalize
from spiders.browser.chromium import Chromium
from spiders.browser.explorer import REQUEST_SECONDS, PageExplorer
from spiders.browser.proxy import RecordingProxy
from spiders.browser.recording import Recording
from spiders.browser.visit import PageVisit, RenderedPage, RenderedRoute, VisitOutcome

#: Seconds after the time limit in which a page must let itself be read, and then be stopped.
GRACE_SECONDS = 5
_MAX_HASH_ROUTES, _MAX_HISTORY_ROUTES = 300, 10
#: After this many ordinary links in a row, the page is taken to have no history routes.
_MAX_ORDINARY_LINKS = 3
_MAX_ROUTE_CHARACTERS, _MAX_ROUTE_LINKS = 2_000_000, 10_000


@dataclass(slots=True)
class _Progress:
    """What a visit has seen so far. It survives a timeout or a crash."""

    is_open: bool = False
    outcome: VisitOutcome = VisitOutcome.COMPLETE
    detail: str = ""
    screenshot: bytes | None = None
    page: RenderedPage | None = None
    routes: list[RenderedRoute] = field(default_factory=list)


class BrowserTab:
    """Visits one page at a time. Each visit starts with no cookies, as a new visitor does."""

    def __init__(self, chromium: Chromium, proxy: RecordingProxy, explorer: PageExplorer) -> None:
        #: The site of the last visit, whose files and renderer the tab still holds.
        self.site = ""
        self.visits = 0
        #: False once a visit has ended badly, and may have left the page stuck.
        self.is_reusable = True
        self._chromium, self._proxy, self._explorer = chromium, proxy, explorer
        self._page = explorer.page
        self._has_crashed = False
        self._timeout: asyncio.Timeout | None = None
        self._page.on("crash", self._on_crash)
        self._page.on("close", self._on_crash)

    @classmethod
    async def open(cls, chromium: Chromium, locale: str | None) -> Self:
        proxy = RecordingProxy()
        try:
            context = await chromium.new_context(await proxy.start(), locale=locale)
            return cls(chromium, proxy, await PageExplorer.attach(await context.new_page()))
        except BaseException:
            await proxy.close()
            raise

    async def visit(
        self, url: str, recording: Recording, seconds: float, followed: MutableMapping[str, bool]
    ) -> PageVisit:
        """`followed` has the links that earlier visits tried, and whether each was a route."""
        progress, deadline = _Progress(), time.monotonic() + seconds
        self.visits += 1
        self._proxy.recording = recording
        try:
            async with self._bounded(progress, seconds):
                await self._explore(url, progress, followed)
            if progress.is_open and progress.page is None and not self._has_crashed:
                async with self._bounded(progress, GRACE_SECONDS):
                    progress.page = await self._explorer.read(self._page.main_frame)
                    progress.screenshot = progress.screenshot or await self._explorer.screenshot()
            if self.is_reusable:
                async with self._bounded(_Progress(), GRACE_SECONDS):
                    await self._stop_page()
        finally:
            self._proxy.recording = None
        await recording.finish(REQUEST_SECONDS, deadline)
        seen = filter(None, map(normalize, self._explorer.requested))
        return PageVisit(
            outcome=progress.outcome,
            detail=progress.detail,
            exchanges=tuple(recording.exchanges),
            reloaded=recording.reloaded,
            outage=recording.outage,
            requested=tuple(recording.requested | dict.fromkeys(seen)),
            page=progress.page,
            routes=tuple(progress.routes),
            screenshot=progress.screenshot,
        )

    async def close(self) -> bool:
        """Returns whether the browser responded."""
        await self._proxy.close()
        with suppress(Exception):
            await asyncio.wait_for(self._page.context.close(), 2 * GRACE_SECONDS)
            return True
        return False

    async def _explore(
        self, url: str, progress: _Progress, followed: MutableMapping[str, bool]
    ) -> None:
        explorer, frame = self._explorer, self._page.main_frame
        await explorer.open(url)
        progress.is_open = True
        await explorer.wait_for_load(frame)
        progress.screenshot = await explorer.screenshot()
        await explorer.run_behaviours(frame)
        progress.page = await explorer.read(frame)
        await self._follow_routes(progress.routes, followed)

    async def _follow_routes(
        self, routes: list[RenderedRoute], followed: MutableMapping[str, bool]
    ) -> None:
        """A history route is also crawled as a page, but may request other files when clicked."""
        explorer, frame = self._explorer, self._page.main_frame
        queue = deque(await explorer.routes(frame))
        hash_routes = history_routes = ordinary = characters = links = 0
        while queue and characters < _MAX_ROUTE_CHARACTERS and links < _MAX_ROUTE_LINKS:
            url = queue.popleft()
            if is_hash := "#" in url:
                if (hash_routes := hash_routes + 1) > _MAX_HASH_ROUTES:
                    return
            elif history_routes == _MAX_HISTORY_ROUTES or ordinary == _MAX_ORDINARY_LINKS:
                continue
            elif url in followed:
                ordinary = 0 if followed[url] else ordinary + 1
                continue
            route = await explorer.follow(frame, url)
            if not is_hash:
                followed[url] = route is not None
                history_routes, ordinary = (
                    (history_routes + 1, 0) if route else (history_routes, ordinary + 1)
                )
            if route:
                routes.append(route)
                characters, links = characters + len(route.text), links + len(route.links)
                if is_hash and route.links:
                    queue += await explorer.routes(frame)

    async def _stop_page(self) -> None:
        """Or its later requests would be taken for those of the next page."""
        await self._explorer.leave(self._page.main_frame)
        await self._page.context.clear_cookies()

    @asynccontextmanager
    async def _bounded(self, progress: _Progress, seconds: float) -> AsyncIterator[None]:
        """End the block after `seconds` or at a crash, and note the first thing that goes wrong."""
        try:
            async with asyncio.timeout(seconds) as self._timeout:
                yield
        except Exception as error:  # With its driver dead, Playwright raises plain `Exception`.
            self.is_reusable = False
            if progress.outcome is VisitOutcome.COMPLETE:
                progress.outcome = self._outcome(error)
                progress.detail = str(error).partition("\n")[0][:200]
        finally:
            self._timeout = None

    def _outcome(self, error: Exception) -> VisitOutcome:
        if self._has_crashed or "crashed" in str(error) or not self._chromium.is_running:
            return VisitOutcome.CRASHED
        return VisitOutcome.TIMEOUT if isinstance(error, TimeoutError) else VisitOutcome.FAILED

    def _on_crash(self, _page: Page) -> None:
        self._has_crashed, self.is_reusable = True, False
        if self._timeout and not self._timeout.expired():
            self._timeout.reschedule(0)
