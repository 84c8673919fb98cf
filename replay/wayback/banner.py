"""The page with the banner. Browsers get it from the portal's origin, out of the frame's reach."""

from collections.abc import Callable
from wsgiref.types import WSGIEnvironment

from archiver.model.capture import Capture
from archiver.urls import typed_url
from replay import portal
from replay.common.urls import PublicUrls
from replay.server.portal_app import PAGE_POLICY
from replay.wayback.address import LINK, MAIN, ReplayUrl
from replay.wayback.reply import Headers

#: Renders a page of the portal for the request in hand.
Render = Callable[[Callable[[], str]], bytes]

#: What decides between the page with the banner, a redirect to it, and the file itself.
VARY = ("Vary", "Accept, Accept-Language, Cookie, Sec-Fetch-Mode, Upgrade-Insecure-Requests")
HTML = ("Content-Type", "text/html; charset=utf-8")


def is_navigation(environ: WSGIEnvironment) -> bool:
    """Whether a browser will show the reply. Over plain HTTP it sends only the second header."""
    is_marked = environ.get("HTTP_SEC_FETCH_MODE") == "navigate"
    return is_marked or "HTTP_UPGRADE_INSECURE_REQUESTS" in environ


def belongs_on_portal(environ: WSGIEnvironment, address: ReplayUrl) -> bool:
    has_banner = address.mode in ("", LINK) and bool(address.url and address.timestamp)
    return has_banner and is_navigation(environ)


def page(links: PublicUrls, address: ReplayUrl, capture: Capture, render: Render) -> bytes:
    src = links.replay(typed_url(address.url), address.at, MAIN)
    return render(lambda: portal.frame_page(capture, src))


def headers(links: PublicUrls, *, is_on_portal: bool) -> Headers:
    # The frame cannot be led to the live web, nor to the portal.
    policy = f"{PAGE_POLICY}; frame-src {links.replay_frame_source}"
    if not is_on_portal:
        # Memento clients get this copy. Should a browser show it, it has an origin of its own.
        policy += "; sandbox allow-top-navigation-by-user-activation"
    return [HTML, ("Content-Security-Policy", policy), VARY]
