"""Doing on a loaded page what a visitor would, and reading what it then shows.

The behaviours are in `scripts/`. They act one step at a time, and the waiting between steps is
done here, where the page cannot prolong it. A call still never returns if the page's own script
loops, so callers keep a deadline.
"""

import asyncio
import json
import time
from base64 import b64decode
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any, Self
from urllib.parse import urldefrag

from playwright.async_api import CDPSession, Frame, Page, Request
from playwright.async_api import Error as PlaywrightError
from pydantic import TypeAdapter

from spiders.browser.visit import MAX_REQUESTS, RenderedPage, RenderedRoute
from spiders.browser.window import shrink_window

_JPEG_QUALITY = 60
#: Seconds for which a request is waited for. A long poll may never be answered.
REQUEST_SECONDS = 10
#: How many times a wait is renewed because the page has made further requests.
_ROUNDS = 10
#: Milliseconds. Timers up to this long are waited for after loading, and after a step.
_LOAD_TIMERS, _STEP_TIMERS = 3000, 400
_MAX_STEPS, _MAX_FRAMES = 250, 10
#: These may stay open for as long as the page does.
_OPEN_ENDED = ("media", "eventsource", "websocket", "ping")
_DOCUMENT_REPLACED = "context was destroyed", "target navigated", "Cannot find default execution"
_SCRIPTS = "labels", "observe", "read", "consent", "behaviours", "routes", "leave"


_URLS = TypeAdapter(list[str])


@cache
def _script() -> str:
    folder = files("spiders.browser") / "scripts"
    source = "\n".join((folder / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    names = "idle, read, leave, acceptConsent, step, playMedia, routes, follow, readRoute"
    export = f'Object.defineProperty(window, "__archiver", {{value: {{{names}}}}});'
    return f'(() => {{"use strict";\n{source}\n{export}\n}})();'


class PageExplorer:
    """Explores the documents that are loaded in one tab. It works in replay too."""

    def __init__(self, page: Page, session: CDPSession) -> None:
        self.page, self.session = page, session
        #: The URLs of the document's GET requests, with those that Chromium had cached.
        self.requested: dict[str, None] = {}
        self._pending: dict[Request, float] = {}
        self._requests = 0
        self._changed = asyncio.Event()
        self._has_consented = self._is_stopped = self._has_crashed = False
        page.on("crash", self._on_crash)
        page.on("request", self._on_request)
        page.on("requestfinished", self._on_end)
        page.on("requestfailed", self._on_end)

    @classmethod
    async def attach(cls, page: Page) -> Self:
        """Call it before anything is loaded in `page`."""
        await page.add_init_script(_script())
        session = await page.context.new_cdp_session(page)
        await shrink_window(session)
        return cls(page, session)

    async def open(self, url: str) -> str:
        """Start to load `url`. Once its document has come, return its URL after HTTP redirects."""
        if self._is_stopped:
            await self._set_stopped(False)
            if urldefrag(self.page.url).url == urldefrag(url).url:
                # Chromium would take it for a reload, and restore the scroll position and state.
                await self._unload()
        self._pending.clear()
        self.requested = {}
        self._has_consented = False
        response = await self.page.goto(url, wait_until="commit", timeout=0)
        return response.url if response else url

    async def wait_for_load(self, frame: Frame) -> None:
        """Wait until the page has loaded, and accept its consent dialog."""
        with suppress(PlaywrightError):
            await frame.wait_for_load_state(timeout=2000 * REQUEST_SECONDS)
        await self._settle(frame, _LOAD_TIMERS)
        await self._accept_consent(frame)

    async def screenshot(self) -> bytes:
        """A JPEG of what is in view."""
        options = {"format": "jpeg", "quality": _JPEG_QUALITY, "optimizeForSpeed": True}
        return b64decode((await self.session.send("Page.captureScreenshot", options))["data"])

    async def run_behaviours(self, frame: Frame) -> None:
        """Scroll, load more, open collapsed parts and start media, while there is any to do."""
        steps = 0
        while steps < _MAX_STEPS and await self._call(frame, "step"):
            await self._settle(frame)
            steps += 1
        # Some dialogs appear only after scrolling.
        if steps and await self._accept_consent(frame):
            await self.run_behaviours(frame)
        for child in _descendants(frame):
            if await self._call_in_child(child, "playMedia"):
                await self._settle(frame)

    async def read(self, frame: Frame) -> RenderedPage:
        return RenderedPage.model_validate(await self._call(frame, "read"))

    async def routes(self, frame: Frame) -> list[str]:
        """The links that may lead to a route, and that this method has not yet given."""
        return _URLS.validate_python(await self._call(frame, "routes"))

    async def follow(self, frame: Frame, url: str) -> RenderedRoute | None:
        """Follow one of `routes`. Returns None if it is an ordinary link, which is not followed."""
        if not await self._call(frame, "follow", url):
            return None
        await self._settle(frame)
        if "#" in url:
            # It will not be crawled as a page of its own.
            await self.run_behaviours(frame)
        route = await self._call(frame, "readRoute", url)
        return RenderedRoute.model_validate(route)

    async def leave(self, frame: Frame) -> None:
        """Stop the page for good, and forget what it has stored."""
        await self._set_stopped(True)
        if not await self._evaluate(frame, "window.__archiver.leave()"):
            await self._unload()

    async def _set_stopped(self, is_stopped: bool) -> None:
        self._is_stopped = is_stopped
        await self.session.send("Emulation.setScriptExecutionDisabled", {"value": is_stopped})

    async def _unload(self) -> None:
        """From within the page, and not by `goto`, so that the tab keeps its renderer process."""
        frame = self.page.main_frame
        await self._evaluate(frame, "location.replace('about:blank')")
        await frame.wait_for_url("about:blank", wait_until="commit", timeout=0)

    async def _accept_consent(self, frame: Frame) -> bool:
        if self._has_consented:
            return False
        self._has_consented = bool(await self._call(frame, "acceptConsent", False))
        for child in _descendants(frame):
            if not self._has_consented:
                self._has_consented = await self._call_in_child(child, "acceptConsent", True)
        if self._has_consented:
            await self._settle(frame, _LOAD_TIMERS)
        return self._has_consented

    async def _settle(self, frame: Frame, timers: int = _STEP_TIMERS) -> None:
        """Wait for the page's requests and short timers, and for those that they lead to."""
        for _ in range(_ROUNDS):
            await self._wait_for_requests()
            before = self._requests
            has_timers = await self._call(frame, "idle", timers)
            if self._requests == before and not has_timers:
                return
            timers = _STEP_TIMERS

    async def _wait_for_requests(self) -> None:
        """Only for those under way now, so that a page that never goes quiet cannot hold us up."""
        waiting = set(self._pending)
        while waiting := waiting & self._pending.keys():
            self._changed.clear()
            # The requests of a large page wait for their turn, so the time runs from the last end.
            left = max(map(self._pending.__getitem__, waiting)) - time.monotonic()
            count = len(waiting)
            try:
                await asyncio.wait_for(self._changed.wait(), max(left, 0))
            except TimeoutError:
                for request in waiting:
                    self._pending.pop(request, None)
            if len(rest := waiting & self._pending.keys()) < count:
                self._pending.update(dict.fromkeys(rest, time.monotonic() + REQUEST_SECONDS))

    async def _call(self, frame: Frame, name: str, *arguments: object) -> Any:
        source = f"window.__archiver.{name}(...{json.dumps(arguments)})"
        try:
            return await self._evaluate(frame, source)
        except PlaywrightError as error:
            if not any(message in error.message for message in _DOCUMENT_REPLACED):
                raise
        # The page has reloaded itself, as many do after consent.
        await frame.wait_for_load_state(timeout=0)
        return await self._evaluate(frame, source)

    async def _evaluate(self, frame: Frame, source: str) -> Any:
        """Through the session, because Playwright converts a large result slowly."""
        # The session does not reach a frame in another process, and would wait for a crashed one.
        if frame is not self.page.main_frame or self._has_crashed:
            return await frame.evaluate(source)
        options = {"awaitPromise": True, "returnByValue": True, "userGesture": True}
        reply = await self.session.send("Runtime.evaluate", {"expression": source, **options})
        if details := reply.get("exceptionDetails"):
            raise PlaywrightError(reply["result"].get("description") or details["text"])
        return reply["result"].get("value")

    async def _call_in_child(self, frame: Frame, name: str, *arguments: object) -> bool:
        """A frame that is broken, gone or never loads must not end the visit."""
        with suppress(PlaywrightError, TimeoutError):
            return bool(await asyncio.wait_for(self._call(frame, name, *arguments), 5))
        return False

    def _on_crash(self, _page: Page) -> None:
        self._has_crashed = True

    def _on_request(self, request: Request) -> None:
        if request.method == "GET" and len(self.requested) < MAX_REQUESTS:
            self.requested[request.url] = None
        if request.resource_type not in _OPEN_ENDED:
            self._requests += 1
            self._pending[request] = time.monotonic() + REQUEST_SECONDS

    def _on_end(self, request: Request) -> None:
        if self._pending.pop(request, None):
            self._changed.set()


def _descendants(frame: Frame) -> list[Frame]:
    frames = list(frame.child_frames)
    for child in frames:
        frames += child.child_frames
    return [child for child in frames if child.url.startswith("http")][:_MAX_FRAMES]
