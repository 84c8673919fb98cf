"""When to serve the page with the banner, and its headers.

Browsers get it from the portal's origin, so that the archived page in its frame cannot change it.
"""

from wsgiref.types import WSGIEnvironment

from replay.common.urls import PublicUrls
from replay.portal.theme import PAGE_POLICY
from replay.wayback.navigation import is_navigation
from replay.wayback.replay_url import LINK_MODE, PREFIX, ReplayUrl
from replay.wayback.reply import Headers

#: The request headers that choose between the banner, a redirect to it, and the file itself.
VARY = ("Vary", "Accept, Accept-Language, Cookie, Sec-Fetch-Mode, Upgrade-Insecure-Requests")
HTML = ("Content-Type", "text/html; charset=utf-8")


def belongs_on_portal(environ: WSGIEnvironment, address: ReplayUrl) -> bool:
    has_banner = address.mode in ("", LINK_MODE) and bool(address.url and address.timestamp)
    return has_banner and is_navigation(environ)


def headers(links: PublicUrls, *, is_on_portal: bool) -> Headers:
    # The frame cannot navigate to the live web or to the portal.
    policy = f"{PAGE_POLICY}; frame-src {links.replay_frame_source}"
    if not is_on_portal:
        # Memento clients get this copy. The sandbox gives it its own origin if a browser shows it.
        policy += "; sandbox allow-top-navigation-by-user-activation"
    return [HTML, ("Content-Security-Policy", policy), VARY]


def parse_banner_url(environ: WSGIEnvironment) -> ReplayUrl | None:
    """The replay URL in a request to the portal, if a browser wants the page with the banner."""
    target: str = environ["RAW_URI"]
    if not target.startswith(PREFIX) or environ["REQUEST_METHOD"] not in ("GET", "HEAD"):
        return None
    address = ReplayUrl.parse(target.removeprefix(PREFIX))
    return address if belongs_on_portal(environ, address) else None
