"""Finding, launching and stopping Chromium.

Playwright's driver reads a pipe from this process, and Chromium reads one from the driver. Each
exits when its pipe closes, so neither outlives this process, even after SIGKILL.
"""

import asyncio
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil
from playwright.async_api import Browser, BrowserContext, Playwright, async_playwright
from playwright.async_api import Error as PlaywrightError

from spiders.browser.certificate import proxy_certificate
from spiders.browser.errors import NO_SANDBOX, BrowserUnavailable, check_sandbox
from spiders.browser.window import SMALL_SCREEN_SWITCH, VIEWPORT

__all__ = ["NO_NETWORK", "BrowserUnavailable", "Chromium"]

#: A proxy that cannot be reached. Chromium's own requests, such as update checks, are sent here.
NO_NETWORK = "http://no-network.invalid"

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome-stable", "google-chrome")
_CLOSE_SECONDS = 10
_SHARED_MEMORY_BYTES = 4 * 2**30
#: Playwright sets the same switch, and only the last counts, so those of its own that matter to a
#: capture are repeated here.
_DISABLED_FEATURES = (
    # These change what a page requests or shows.
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "PaintHolding", "Prerender2"),
    "AvoidUnnecessaryBeforeUnloadCheckSync",
    # These call Google's services.
    *("AutofillServerCommunication", "OptimizationHints", "NetworkTimeServiceQuerying"),
    *("AimEnabled", "PreconnectToSearch", "Translate", "MediaRouter", "LensOverlay"),
    # These cost CPU or memory for a user interface that nobody sees.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "InitialWebUI"),
    *("WebUIReloadButton", "PreloadTopChromeWebUI", "SpareRendererForSitePerProcess"),
    "RenderDocument",
)
_ENABLED_FEATURES = (
    # Playwright's own.
    *("CDPScreenshotNewSurface", "SkipListAccountsWithoutGaiaCookies"),
    # It talks only to our proxy, and on Linux its own process has no sandbox.
    "NetworkServiceInProcess2",
)
_SWITCHES = (
    # Nothing may go round the proxy.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--no-pings",
    f"--disable-features={','.join(_DISABLED_FEATURES)}",
    f"--enable-features={','.join(_ENABLED_FEATURES)}",
    "--autoplay-policy=no-user-gesture-required",
    # Lazy pictures and frames load at once, with no scrolling.
    "--blink-settings=lazyLoadEnabled=false",
    "--js-flags=--max-old-space-size=512",
    "--disable-gpu",
    "--kiosk",
    SMALL_SCREEN_SWITCH,
    # Of the window's own animations, not of the page's.
    "--animation-duration-scale=0",
)


class Chromium:
    """A running Chromium, which reaches the network only through the proxy of a context."""

    def __init__(self, playwright: Playwright, browser: Browser, process: psutil.Process) -> None:
        self._playwright, self._browser, self._process = playwright, browser, process

    @classmethod
    async def launch(cls, *, sandbox: bool = True) -> Self:
        """Start the machine's Chromium or Playwright's. Raises `BrowserUnavailable`."""
        check_sandbox(sandbox)
        playwright = await async_playwright().start()
        try:
            browser = await _start(playwright, _find(playwright), sandbox)
            session = await browser.new_browser_cdp_session()
            processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
            pid = next(process["id"] for process in processes if process["type"] == "browser")
            return cls(playwright, browser, psutil.Process(pid))
        except BaseException:
            await playwright.stop()
            raise

    @property
    def is_running(self) -> bool:
        return self._browser.is_connected() and self._process.is_running()

    async def new_context(
        self, proxy: str = NO_NETWORK, *, direct: str | None = None, locale: str | None = None
    ) -> BrowserContext:
        """A context whose requests go to `proxy`, apart from those for the `direct` address.

        Both must be on 127.0.0.1. `direct` is written like `127.0.0.1:8080`.
        """
        bypass = f"<-loopback>,{direct}" if direct else "<-loopback>"
        return await self._browser.new_context(
            proxy={"server": proxy, "bypass": bypass},
            viewport=VIEWPORT,
            locale=locale,
            accept_downloads=False,
            # A service worker would answer requests that replay must find in the archive.
            service_workers="block",
        )

    def memory(self) -> int:
        """Bytes held by Chromium's processes, without the program files that they share."""
        return sum(self._memory_by_process().values())

    def kill_largest_process(self) -> None:
        """End the process that holds the most memory. If it is a renderer, its tab crashes."""
        if sizes := self._memory_by_process():
            with suppress(psutil.Error):
                max(sizes, key=sizes.__getitem__).kill()

    async def close(self) -> None:
        processes = self._processes()
        try:
            with suppress(Exception):  # With its driver dead, Playwright raises plain `Exception`.
                await asyncio.wait_for(self._browser.close(), _CLOSE_SECONDS)
        finally:
            for process in processes:
                with suppress(psutil.Error):
                    process.kill()
        with suppress(Exception):
            await asyncio.wait_for(self._playwright.stop(), _CLOSE_SECONDS)

    def _processes(self) -> list[psutil.Process]:
        try:
            return [self._process, *self._process.children(recursive=True)]
        except psutil.Error:
            return []

    def _memory_by_process(self) -> dict[psutil.Process, int]:
        sizes = {}
        for process in self._processes():
            with suppress(psutil.Error):
                info = process.memory_info()
                sizes[process] = info.rss - getattr(info, "shared", 0)
        return sizes


def _find(playwright: Playwright) -> str:
    names = (*_PROGRAMS, playwright.chromium.executable_path)
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    raise BrowserUnavailable(
        "No Chromium was found. "
        "Install your system's chromium package, or run: playwright install chromium"
    )


def _has_shared_memory() -> bool:
    """Whether /dev/shm has room. If not, as in many containers, Chromium uses slower disk files."""
    try:
        return shutil.disk_usage("/dev/shm").free >= _SHARED_MEMORY_BYTES
    except OSError:
        return False


async def _start(playwright: Playwright, program: str, sandbox: bool) -> Browser:
    trusted_key = f"--ignore-certificate-errors-spki-list={proxy_certificate().fingerprint}"
    try:
        return await playwright.chromium.launch(
            executable_path=Path(program),
            args=[*_SWITCHES, trusted_key],
            ignore_default_args=["--disable-dev-shm-usage"] if _has_shared_memory() else [],
            chromium_sandbox=sandbox,
            proxy={"server": NO_NETWORK, "bypass": "<-loopback>"},
            # The crawl decides when to stop.
            handle_sigint=False,
            handle_sigterm=False,
            handle_sighup=False,
        )
    except PlaywrightError as error:
        if not sandbox:
            reason = error.message.partition("\n")[0]
            raise BrowserUnavailable(
                f"{program} does not start: {reason}. Run it by hand to see why."
            ) from error
    # Chromium's messages vary with the cause, so see whether it starts without the sandbox.
    await (await _start(playwright, program, sandbox=False)).close()
    raise BrowserUnavailable(NO_SANDBOX)
