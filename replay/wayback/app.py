"""The WSGI application for `/web/`. Only the pages that it makes itself go through Flask."""

import zlib
from collections.abc import Callable, Iterable
from functools import partial
from html import escape
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask
from werkzeug.exceptions import Forbidden, MethodNotAllowed, NotFound

from archiver import __version__
from archiver.access.view import LookupPurpose
from archiver.model.capture import Capture
from archiver.model.versions import variant_of
from archiver.settings.serving import ServeSettings
from archiver.urls import typed_url
from replay.common.context import KEY, RequestContext
from replay.common.errors import ErrorResponse
from replay.server.portal_app import PAGE_POLICY, problem_page
from replay.wayback import assets, banner, memento
from replay.wayback.address import EMBEDS, IDENTITY, LINK, MAIN, ReplayUrl, named_url
from replay.wayback.choice import choose, destination, leads_on, linked_date
from replay.wayback.content import ContentLoader
from replay.wayback.reply import Reply
from replay.wayback.rewrite.dispatch import RewriteContext

_WEB = "/web/"
_TIMEMAP = "/web/timemap/link/"
#: What a path can start with, the most exact first.
ROUTES = (assets.FOLDER, _TIMEMAP, _WEB)
#: The banner's styles, and what a balancer or a crawler asks of any origin.
_THE_PORTALS = ("/static/", "/healthz", "/robots.txt")
_METHODS = ("GET", "HEAD", "POST", "OPTIONS")
_PAGES = ("text/html", "application/xhtml+xml")
_CONTENT_VARIES = "X-Pywb-Requested-With, Sec-Fetch-Dest"
_NO_SNIFFING = ("X-Content-Type-Options", "nosniff")
_PROBLEM_HEADERS = [banner.HTML, ("Content-Security-Policy", PAGE_POLICY), banner.VARY]
_BOTH_ORIGINS = [
    # A new rule must hold at once, so a cache has to ask again each time.
    ("Cache-Control", "no-cache"),
    ("X-DNS-Prefetch-Control", "off"),
    ("Referrer-Policy", "same-origin"),
]
_EVERY_REPLY = [
    *_BOTH_ORIGINS,
    ("Access-Control-Allow-Origin", "*"),
    ("Access-Control-Expose-Headers", "*"),
]


class ReplayApp:
    """Answers on replay's origin, and gives the portal's origin its pages with the banner."""

    def __init__(self, settings: ServeSettings, portal_app: Flask) -> None:
        self._contents = ContentLoader(settings)
        self._portal = portal_app

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        visit: RequestContext = environ[KEY]
        target: str = environ["RAW_URI"]
        visit.route = next((route for route in ROUTES if target.startswith(route)), "other")
        address = ReplayUrl.parse(target.removeprefix(_WEB)) if visit.route == _WEB else None
        if target.startswith(_THE_PORTALS) and not _page_of(environ):
            return self._portal(environ, start_response)
        try:
            if visit.route == assets.FOLDER:
                return assets.reply(target).send(environ, start_response)
            visit.check_rate()
            reply = self._answer(environ, visit, target, address)
        except Exception as error:
            reply = self._explain(environ, ErrorResponse.of(error), address)
        return reply.with_headers(_EVERY_REPLY).send(environ, start_response)

    def on_portal(
        self, environ: WSGIEnvironment, start_response: StartResponse, address: ReplayUrl
    ) -> Iterable[bytes]:
        """Answer for an address that `banner_address` gave. No archived byte is sent from here."""
        visit: RequestContext = environ[KEY]
        visit.route = _WEB
        try:
            visit.check_rate()
            reply = self._on_portal(environ, visit, address)
        except Exception as error:
            reply = self._explain(
                environ, ErrorResponse.of(error), ReplayUrl(address.url, address.timestamp)
            )
        return reply.with_headers(_BOTH_ORIGINS).send(environ, start_response)

    def _on_portal(
        self, environ: WSGIEnvironment, visit: RequestContext, address: ReplayUrl
    ) -> Reply:
        view, links = visit.view, visit.links
        if address.mode == LINK:
            return _redirect(links.banner(address.url, linked_date(view, address)))
        capture = choose(view, address)
        if leads_on(capture):
            return _redirect(links.banner(*destination(view, address, capture)))
        if better := _right_base(address, capture):
            return _redirect(links.banner(*better))
        return self._framed(environ, visit, address, capture, is_on_portal=True)

    def _answer(
        self,
        environ: WSGIEnvironment,
        visit: RequestContext,
        target: str,
        address: ReplayUrl | None,
    ) -> Reply:
        method = environ["REQUEST_METHOD"]
        if method not in _METHODS:
            raise MethodNotAllowed(_METHODS)
        if method == "OPTIONS":
            return Reply(204, [("Access-Control-Allow-Headers", "*")])
        if "HTTP_SERVICE_WORKER" in environ:
            # It would outlive its page, and could answer for any other without asking the gate.
            raise Forbidden("Service workers are not replayed.")
        if visit.route == _TIMEMAP:
            return memento.timemap(visit, named_url(target.removeprefix(_TIMEMAP)))
        if address is None or not address.url:
            return _stray(environ, visit, target)
        if address.mode == "*":
            return _redirect(visit.links.portal("/history", url=address.url))
        if not address.timestamp:
            return memento.timegate(visit, address, environ.get("HTTP_ACCEPT_DATETIME"))
        links = visit.links
        if banner.belongs_on_portal(environ, address):
            to_portal = links.banner(address.url, address.at, address.mode)
            return _redirect(to_portal, 303).with_headers([banner.VARY])
        if address.mode == MAIN and _has_left_its_frame(environ):
            return _redirect(links.banner(address.url, address.at, LINK), 303)
        capture = choose(visit.view, address, method, _purpose(environ, address))
        is_sent_form = method == capture.method == "POST" and banner.is_navigation(environ)
        if is_sent_form and address.mode == MAIN and not leads_on(capture):
            # The banner loads its frame by GET, so the reply needs an address of its own.
            named = f"{capture.timestamp}-{variant_of(capture)}"
            return _redirect(links.replay(capture.url, named, MAIN), 303)
        return self._memento(environ, visit, address, capture)

    def _memento(
        self, environ: WSGIEnvironment, visit: RequestContext, address: ReplayUrl, capture: Capture
    ) -> Reply:
        links, mode = visit.links, address.mode
        headers = memento.headers(links, capture, mode)
        if leads_on(capture):
            onward = links.replay(*destination(visit.view, address, capture), mode)
            headers.append(("Location", onward))
        elif better := _right_base(address, capture):
            return _redirect(links.replay(*better, mode))
        elif not mode and (capture.mime in _PAGES or "text/html" in environ.get("HTTP_ACCEPT", "")):
            return self._framed(environ, visit, address, capture, is_on_portal=False)
        return self._content(environ, visit, address, capture).with_headers(headers)

    def _framed(
        self,
        environ: WSGIEnvironment,
        visit: RequestContext,
        address: ReplayUrl,
        capture: Capture,
        *,
        is_on_portal: bool,
    ) -> Reply:
        links = visit.links
        page = banner.page(links, address, capture, partial(self._page, environ))
        headers = memento.headers(links, capture, "")
        headers += banner.headers(links, is_on_portal=is_on_portal)
        status = capture.status if 400 <= (capture.status or 0) < 600 else None
        return Reply(status or 200, headers, page)

    def _content(
        self, environ: WSGIEnvironment, visit: RequestContext, address: ReplayUrl, capture: Capture
    ) -> Reply:
        is_fetched = "HTTP_X_PYWB_REQUESTED_WITH" in environ
        version = f"{__version__} {capture.file} {capture.offset} {is_fetched}"
        version += assets.path("page.js") + visit.links.portal_base
        etag = f'"{capture.digest}-{zlib.crc32(version.encode()):x}"'
        headers = [("ETag", etag), ("Accept-Ranges", "bytes"), ("Vary", _CONTENT_VARIES)]
        if capture.status == 200 and etag in environ.get("HTTP_IF_NONE_MATCH", ""):
            return Reply(304, headers)
        folder = urlsplit(visit.links.replay_base).path
        occasion = RewriteContext(address, folder, is_fetched, visit.links.portal_origin)
        reply = self._contents.reply(visit.view, capture, occasion).with_headers(headers)
        if "HTTP_RANGE" in environ and environ.get("HTTP_IF_RANGE", etag) == etag:
            return reply.part(environ["HTTP_RANGE"])
        return reply

    def _explain(
        self, environ: WSGIEnvironment, problem: ErrorResponse, address: ReplayUrl | None
    ) -> Reply:
        if problem.status == 429 or (address and address.mode in EMBEDS):
            plain = [("Content-Type", "text/plain; charset=utf-8"), _NO_SNIFFING]
            return Reply(problem.status, [*plain, *problem.headers], problem.message.encode())
        url, at = (address.url, address.timestamp or None) if address else (None, None)
        page = self._page(environ, lambda: problem_page(problem, url, at))
        if address and address.mode == MAIN:
            page = page.replace(b"</head>", _announcement(environ).encode() + b"</head>", 1)
        return Reply(problem.status, [*_PROBLEM_HEADERS, *problem.headers], page)

    def _page(self, environ: WSGIEnvironment, render: Callable[[], str]) -> bytes:
        with self._portal.request_context(environ):
            return render().encode()


def banner_address(environ: WSGIEnvironment) -> ReplayUrl | None:
    """The address in a request to the portal, if it is a browser's for a page with the banner."""
    target: str = environ["RAW_URI"]
    if not target.startswith(_WEB) or environ["REQUEST_METHOD"] not in ("GET", "HEAD"):
        return None
    address = ReplayUrl.parse(target.removeprefix(_WEB))
    return address if banner.belongs_on_portal(environ, address) else None


def _purpose(environ: WSGIEnvironment, address: ReplayUrl) -> LookupPurpose:
    """A relative link keeps its page's mode, so the mode alone does not tell an embed."""
    if address.mode in EMBEDS:
        return LookupPurpose.EMBED
    if environ.get("HTTP_SEC_FETCH_SITE") == "same-origin" or _page_of(environ):
        return LookupPurpose.LINK if banner.is_navigation(environ) else LookupPurpose.EMBED
    return LookupPurpose.DIRECT if address.mode in ("", MAIN, IDENTITY) else LookupPurpose.LINK


def _announcement(environ: WSGIEnvironment) -> str:
    src = escape(environ["SCRIPT_NAME"] + assets.path("problem.js"))
    return f'<script src="{src}" data-portal="{escape(environ[KEY].links.portal_origin)}"></script>'


def _stray(environ: WSGIEnvironment, visit: RequestContext, target: str) -> Reply:
    """A path with no `/web/`, which an archived script may have meant for its own site."""
    if page := _page_of(environ):
        url = "/".join(typed_url(page.url).split("/")[:3]) + named_url(target)
        return _redirect(visit.links.replay(url, page.timestamp, MAIN))
    if target in ("/", "/web", "/web/"):
        return _redirect(visit.links.portal())
    raise NotFound("An archived page's address is /web/TIMESTAMP/URL.")


def _page_of(environ: WSGIEnvironment) -> ReplayUrl | None:
    """The archived page, style sheet or script that led to this request."""
    referrer, prefix = environ.get("HTTP_REFERER", ""), environ[KEY].links.replay_base + _WEB
    address = (
        ReplayUrl.parse(referrer.removeprefix(prefix)) if referrer.startswith(prefix) else None
    )
    return address if address and address.mode else None


def _has_left_its_frame(environ: WSGIEnvironment) -> bool:
    """Whether a link in an archived page was opened as a whole window, which needs a banner."""
    fetched = environ.get("HTTP_SEC_FETCH_DEST"), environ.get("HTTP_SEC_FETCH_SITE")
    return fetched == ("document", "same-origin")


def _right_base(address: ReplayUrl, capture: Capture) -> tuple[str, str] | None:
    """A better address, if relative links would go astray from this one.

    A key joins /a with /a/, and a bare host with its home page. A browser does not.
    """
    if address.mode == IDENTITY or (address.url == capture.url and address.url.count("/") > 2):
        return None
    asked, captured = typed_url(address.url), typed_url(capture.url)
    if _is_folder(asked) != _is_folder(captured):
        return captured, capture.at
    if address.mode and _is_folder(asked) and not _is_folder(address.url):
        return asked, address.at
    return None


def _is_folder(url: str) -> bool:
    return url.partition("?")[0].endswith("/")


def _redirect(location: str, status: int = 307) -> Reply:
    return Reply(status, [("Location", location)])
