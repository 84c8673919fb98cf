"""Replaying one page in Chromium, and noting what it requests and shows."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urldefrag

from playwright.async_api import BrowserContext, Request, Response

from archiver.model.qa import TOKEN_HEADER
from archiver.urls import normalize
from spiders.browser.chromium import Chromium
from spiders.browser.explorer import PageExplorer
from spiders.browser.visit import RenderedPage
from spiders.qa.sample import SampledPage
from spiders.qa.server import ReplayServer

#: Seconds for loading a page and acting on it, and then for reading one that took all of that.
PAGE_SECONDS, _GRACE_SECONDS = 60, 10
_MAX_FAILURES, _MAX_ROUTES = 500, 10
#: What is shown does not depend on these, and replay does not offer them.
_UNNEEDED = ("ping", "websocket", "eventsource", "cspviolationreport")
_REPLAY_PATH = re.compile(r"/web/\d{4,14}(?:-[0-9a-f]{8})?(?:[a-z]{2,4}_)?/(.+)")
_HASH_ROUTE = re.compile(r"[/!][^?]+")


@dataclass(frozen=True, slots=True)
class FailedRequest:
    """A request for which the browser got an error."""

    #: The original URL.
    url: str
    method: str
    #: None if it was for the live web, and so was never sent.
    status: int | None
    #: Whether the error is itself a capture.
    is_archived: bool = False


@dataclass(slots=True)
class ReplayedPage:
    """What a page requested and showed in replay, as far as it got."""

    loaded: set[str] = field(default_factory=set)
    failed: dict[tuple[str, str], FailedRequest] = field(default_factory=dict)
    page: RenderedPage | None = None
    screenshot: bytes | None = None
    error: str | None = None


class PageViewer:
    """A Chromium that can reach only the replay server. It starts again after a crash."""

    def __init__(self, server: ReplayServer, *, sandbox: bool, seconds: float) -> None:
        self._server, self._sandbox, self._seconds = server, sandbox, seconds
        self._origin = f"http://{server.address}"
        self._chromium: Chromium | None = None

    async def replay(self, sampled: SampledPage) -> ReplayedPage:
        """Each page has its own context, since all archived sites share one origin's storage."""
        if not (self._chromium and self._chromium.is_running):
            await self.close()
            self._chromium = await Chromium.launch(sandbox=self._sandbox)
        result, context, explorer = ReplayedPage(), None, None
        try:
            async with asyncio.timeout(self._seconds):
                context = await self._chromium.new_context(direct=self._server.address)
                await context.set_extra_http_headers({TOKEN_HEADER: self._server.token})
                context.on("response", lambda response: self._on_response(result, response))
                context.on("requestfailed", lambda request: self._on_failure(result, request))
                explorer = await PageExplorer.attach(await context.new_page())
                await self._explore(explorer, sampled, result)
        except Exception as error:  # With its driver dead, Playwright raises plain `Exception`.
            result.error = str(error).partition("\n")[0][:200] or "timeout"
            if explorer and not result.page:
                await _read_in_time(explorer, result)
        await self._close_context(context)
        self._server.check()
        return result

    async def close(self) -> None:
        if chromium := self._chromium:
            self._chromium = None
            await chromium.close()

    async def _explore(
        self, explorer: PageExplorer, sampled: SampledPage, result: ReplayedPage
    ) -> None:
        """The same steps as at capture, so that the same words are seen."""
        frame = explorer.page.main_frame
        address = await explorer.open(f"{self._origin}/web/{sampled.timestamp}mp_/{sampled.url}")
        await explorer.wait_for_load(frame)
        result.screenshot = await explorer.screenshot()
        await explorer.run_behaviours(frame)
        result.page = await explorer.read(frame)
        # A hash route is no capture of its own, so only here can its resources be checked.
        links = (urldefrag(link.url) for link in result.page.links)
        routes = [
            fragment
            for url, fragment in links
            if _HASH_ROUTE.fullmatch(fragment) and (self._original(url) or url) == sampled.url
        ]
        for fragment in routes[:_MAX_ROUTES]:
            await explorer.follow(frame, f"{address}#{fragment}")

    async def _close_context(self, context: BrowserContext | None) -> None:
        with suppress(Exception):
            if context:
                await asyncio.wait_for(context.close(), _GRACE_SECONDS)
                return
        await self.close()

    def _on_response(self, result: ReplayedPage, response: Response) -> None:
        request, status = response.request, response.status
        if not (url := self._original(request.url)):
            return
        if status >= 400:
            is_archived = "memento-datetime" in response.headers
            _note(result, request, FailedRequest(url, request.method, status, is_archived))
        elif status < 300:
            result.loaded.add(url)

    def _on_failure(self, result: ReplayedPage, request: Request) -> None:
        # A page cancels requests to replay itself, as when it seeks in a video.
        if not request.url.startswith(f"{self._origin}/") and (url := normalize(request.url)):
            _note(result, request, FailedRequest(url, request.method, None))

    def _original(self, replay_url: str) -> str | None:
        found = _REPLAY_PATH.fullmatch(replay_url.removeprefix(self._origin))
        return normalize(found[1], "http://archive.invalid/") if found else None


def _note(result: ReplayedPage, request: Request, failure: FailedRequest) -> None:
    if request.resource_type not in _UNNEEDED and len(result.failed) < _MAX_FAILURES:
        result.failed[failure.method, failure.url] = failure


async def _read_in_time(explorer: PageExplorer, result: ReplayedPage) -> None:
    with suppress(Exception):
        async with asyncio.timeout(_GRACE_SECONDS):
            result.page = await explorer.read(explorer.page.main_frame)
            result.screenshot = result.screenshot or await explorer.screenshot()
