"""Showing a page at a desktop's size, while Chromium draws as little of its window as it can.

Headless Chromium still draws a window, in software, with a toolbar and a loading animation. A
full-screen window has no toolbar, and on a small screen only a corner of the page is drawn. The
page is laid out at its emulated size, and a screenshot shows all of it. Some of it must be drawn:
in a window that is minimized, or has no room for it, a page gets very few animation frames.
"""

from playwright.async_api import CDPSession, ViewportSize

VIEWPORT: ViewportSize = {"width": 1280, "height": 800}
#: Chromium's narrowest window, and a little more than the height of its toolbar.
SMALL_SCREEN_SWITCH = "--screen-info={500x100}"


async def shrink_window(session: CDPSession) -> None:
    """Fit the window of the session's page to the small screen."""
    window = await session.send("Browser.getWindowForTarget")
    bounds = {"windowId": window["windowId"], "bounds": {"windowState": "fullscreen"}}
    await session.send("Browser.setWindowBounds", bounds)
    screen = {"screenWidth": VIEWPORT["width"], "screenHeight": VIEWPORT["height"]}
    metrics = {**VIEWPORT, **screen, "deviceScaleFactor": 1, "mobile": False}
    await session.send("Emulation.setDeviceMetricsOverride", metrics)
