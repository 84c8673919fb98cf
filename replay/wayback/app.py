"""The WSGI application for `/web/`. Flask is used only to render the banner and error pages."""

import zlib
from collections.abc import Callable, Iterable
from html import escape
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask
from werkzeug.exceptions import Forbidden, MethodNotAllowed, NotFound, RequestEntityTooLarge

from archiver import __version__
from archiver.model.capture import Capture
from archiver.model.versions import variant_of
from archiver.settings.serving import ServeSettings
from archiver.urls import typed_url
from replay.common.context import KEY, RequestContext
from replay.common.errors import ErrorResponse
from replay.portal.error_pages import error_page, missing_frame_page
from replay.portal.frame import frame_page
from replay.portal.theme import PAGE_POLICY
from replay.wayback import assets, banner, memento, streams
from replay.wayback.content import ContentLoader
from replay.wayback.fuzzy import RequestBody
from replay.wayback.navigation import (
    has_left_its_frame,
    is_navigation,
    lookup_purpose,
    referring_page,
)
from replay.wayback.replay_url import (
    EMBED_MODES,
    FRAME_MODES,
    LINK_MODE,
    MAIN_MODE,
    PREFIX,
    ReplayUrl,
    url_from_path,
)
from replay.wayback.reply import Reply
from replay.wayback.rewrite.dispatch import RewriteContext
from replay.wayback.selection import (
    corrected_base,
    is_redirect,
    link_timestamp,
    redirect_target,
    select_capture,
    select_response,
)

_TIMEMAP = "/web/timemap/link/"
#: Path prefixes, the longest match first.
ROUTES = (assets.FOLDER, _TIMEMAP, PREFIX)
#: The banner's styles, and the paths that load balancers and crawlers request on any origin.
_PORTAL_PATHS = ("/static/", "/healthz", "/robots.txt")
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_MAX_REQUEST_BYTES = 8 << 20
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_CONTENT_VARY = "X-Pywb-Requested-With, Sec-Fetch-Dest"
_FETCHED = "HTTP_X_PYWB_REQUESTED_WITH"
_NO_SNIFFING = ("X-Content-Type-Options", "nosniff")
_ERROR_HEADERS = [banner.HTML, ("Content-Security-Policy", PAGE_POLICY), banner.VARY]
_COMMON_HEADERS = [
    # A new access rule applies at once, so caches must revalidate every time.
    ("Cache-Control", "no-cache"),
    ("X-DNS-Prefetch-Control", "off"),
    ("Referrer-Policy", "same-origin"),
]
_REPLAY_HEADERS = [
    *_COMMON_HEADERS,
    ("Access-Control-Allow-Origin", "*"),
    ("Access-Control-Expose-Headers", "*"),
]


class ReplayApp:
    """Serves replay's origin, and the pages with the banner on the portal's origin."""

    def __init__(self, settings: ServeSettings, portal_app: Flask) -> None:
        self._contents = ContentLoader(settings)
        self._portal = portal_app

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        context: RequestContext = environ[KEY]
        target: str = environ["RAW_URI"]
        context.route = next((route for route in ROUTES if target.startswith(route)), "other")
        address = ReplayUrl.parse(target.removeprefix(PREFIX)) if context.route == PREFIX else None
        if target.startswith(_PORTAL_PATHS) and not referring_page(environ):
            return self._portal(environ, start_response)
        try:
            if context.route == assets.FOLDER:
                return assets.reply(target).send(environ, start_response)
            context.check_rate()
            reply = self._dispatch(environ, context, target, address)
        except Exception as error:
            reply = self._error_reply(environ, ErrorResponse.of(error), address)
        return reply.with_headers(_REPLAY_HEADERS).send(environ, start_response)

    def on_portal(
        self, environ: WSGIEnvironment, start_response: StartResponse, address: ReplayUrl
    ) -> Iterable[bytes]:
        """Serve a URL that `parse_banner_url` returned. No archived content is sent from here."""
        context: RequestContext = environ[KEY]
        context.route = PREFIX
        try:
            context.check_rate()
            reply = self._portal_reply(environ, context, address)
        except Exception as error:
            reply = self._error_reply(
                environ, ErrorResponse.of(error), ReplayUrl(address.url, address.timestamp)
            )
        return reply.with_headers(_COMMON_HEADERS).send(environ, start_response)

    def _portal_reply(
        self, environ: WSGIEnvironment, context: RequestContext, address: ReplayUrl
    ) -> Reply:
        view, links = context.view, context.links
        if address.mode == LINK_MODE:
            return _redirect(links.banner(address.url, link_timestamp(view, address)))
        capture = select_capture(view, address)
        if is_redirect(capture):
            return _redirect(links.banner(*redirect_target(view, address, capture)))
        if corrected := corrected_base(address, capture):
            return _redirect(links.banner(*corrected))
        return self._banner_page(environ, context, address, capture, is_on_portal=True)

    def _dispatch(
        self,
        environ: WSGIEnvironment,
        context: RequestContext,
        target: str,
        address: ReplayUrl | None,
    ) -> Reply:
        method = environ["REQUEST_METHOD"]
        if method not in _METHODS:
            raise MethodNotAllowed(_METHODS)
        if method == "OPTIONS":
            return Reply(204, [("Access-Control-Allow-Headers", "*")])
        if "HTTP_SERVICE_WORKER" in environ:
            # It would outlive its page, and could serve other pages with no access check.
            raise Forbidden("Service workers are not replayed.")
        if context.route == _TIMEMAP:
            return memento.timemap(context, url_from_path(target.removeprefix(_TIMEMAP)))
        if address is None or not address.url:
            return _unprefixed_path(environ, context, target)
        if address.mode == "*":
            return _redirect(context.links.portal("/history", url=address.url))
        if not address.timestamp:
            return memento.timegate(context, address, environ.get("HTTP_ACCEPT_DATETIME"))
        links = context.links
        if banner.belongs_on_portal(environ, address):
            to_portal = links.banner(address.url, address.at, address.mode)
            return _redirect(to_portal, 303).with_headers([banner.VARY])
        if address.mode == MAIN_MODE and has_left_its_frame(environ):
            return _redirect(links.banner(address.url, address.at, LINK_MODE), 303)
        if method in ("GET", "HEAD"):
            capture = select_capture(context.view, address, lookup_purpose(environ, address))
        else:
            body, is_form = _request_body(environ), is_navigation(environ)
            capture = select_response(context.view, address, body, is_navigation=is_form)
        is_form_post = method == capture.method == "POST" and is_navigation(environ)
        if is_form_post and address.mode == MAIN_MODE and not is_redirect(capture):
            # The banner loads its frame by GET, so the reply needs an address of its own.
            at = f"{capture.timestamp}-{variant_of(capture)}"
            return _redirect(links.replay(capture.url, at, MAIN_MODE), 303)
        return self._memento(environ, context, address, capture)

    def _memento(
        self,
        environ: WSGIEnvironment,
        context: RequestContext,
        address: ReplayUrl,
        capture: Capture,
    ) -> Reply:
        links, mode = context.links, address.mode
        headers = memento.headers(links, capture, mode)
        if is_redirect(capture):
            location = links.replay(*redirect_target(context.view, address, capture), mode)
            headers.append(("Location", location))
        elif corrected := corrected_base(address, capture):
            return _redirect(links.replay(*corrected, mode))
        elif not mode and (
            capture.mime in _HTML_TYPES or "text/html" in environ.get("HTTP_ACCEPT", "")
        ):
            return self._banner_page(environ, context, address, capture, is_on_portal=False)
        return self._content(environ, context, address, capture).with_headers(headers)

    def _banner_page(
        self,
        environ: WSGIEnvironment,
        context: RequestContext,
        address: ReplayUrl,
        capture: Capture,
        *,
        is_on_portal: bool,
    ) -> Reply:
        links = context.links
        src = links.replay(typed_url(address.url), address.at, MAIN_MODE)
        page = self._render(environ, lambda: frame_page(capture, src))
        headers = memento.headers(links, capture, "")
        headers += banner.headers(links, is_on_portal=is_on_portal)
        status = capture.status if 400 <= (capture.status or 0) < 600 else None
        return Reply(status or 200, headers, page)

    def _content(
        self,
        environ: WSGIEnvironment,
        context: RequestContext,
        address: ReplayUrl,
        capture: Capture,
    ) -> Reply:
        is_fetched = _FETCHED in environ
        version = f"{__version__} {capture.file} {capture.offset} {is_fetched}"
        version += assets.path("page.js") + context.links.portal_base
        etag = f'"{capture.digest}-{zlib.crc32(version.encode()):x}"'
        headers = [("ETag", etag), ("Accept-Ranges", "bytes"), ("Vary", _CONTENT_VARY)]
        is_known = etag in environ.get("HTTP_IF_NONE_MATCH", "")
        if is_known and capture.status == 200 and not streams.is_playlist(capture):
            return Reply(304, headers)
        folder = urlsplit(context.links.replay_base).path
        rewrite_context = RewriteContext(address, folder, is_fetched, context.links.portal_origin)
        if "HTTP_RANGE" in environ and environ.get("HTTP_IF_RANGE", etag) == etag:
            reply = self._contents.part(
                context.view, capture, rewrite_context, environ["HTTP_RANGE"]
            )
        else:
            reply = self._contents.reply(context.view, capture, rewrite_context)
        return reply.with_headers(headers)

    def _error_reply(
        self, environ: WSGIEnvironment, failure: ErrorResponse, address: ReplayUrl | None
    ) -> Reply:
        is_embed = address and (address.mode in EMBED_MODES or _FETCHED in environ)
        if failure.status == 429 or is_embed:
            plain = [("Content-Type", "text/plain; charset=utf-8"), _NO_SNIFFING]
            return Reply(failure.status, [*plain, *failure.headers], failure.message.encode())
        url, at = (address.url, address.timestamp or None) if address else (None, None)
        if address and address.mode in FRAME_MODES:
            page = self._render(environ, lambda: missing_frame_page(failure, address.url))
        else:
            page = self._render(environ, lambda: error_page(failure, url, at))
        if address and address.mode == MAIN_MODE:
            page = page.replace(b"</head>", _error_script(environ).encode() + b"</head>", 1)
        return Reply(failure.status, [*_ERROR_HEADERS, *failure.headers], page)

    def _render(self, environ: WSGIEnvironment, render: Callable[[], str]) -> bytes:
        with self._portal.request_context(environ):
            return render().encode()


def _request_body(environ: WSGIEnvironment) -> RequestBody:
    data = environ["wsgi.input"].read(_MAX_REQUEST_BYTES + 1)
    if len(data) > _MAX_REQUEST_BYTES:
        raise RequestEntityTooLarge(f"Replay reads at most {_MAX_REQUEST_BYTES:,} bytes of a body.")
    return RequestBody(environ["REQUEST_METHOD"], environ.get("CONTENT_TYPE", ""), data)


def _error_script(environ: WSGIEnvironment) -> str:
    src = escape(environ["SCRIPT_NAME"] + assets.path("problem.js"))
    return f'<script src="{src}" data-portal="{escape(environ[KEY].links.portal_origin)}"></script>'


def _unprefixed_path(environ: WSGIEnvironment, context: RequestContext, target: str) -> Reply:
    """Handle a path with no `/web/`, which an archived script may have meant for its own site."""
    if page := referring_page(environ):
        url = "/".join(typed_url(page.url).split("/")[:3]) + url_from_path(target)
        return _redirect(context.links.replay(url, page.timestamp, MAIN_MODE))
    if target in ("/", "/web", "/web/"):
        return _redirect(context.links.portal())
    raise NotFound("An archived page's address is /web/TIMESTAMP/URL.")


def _redirect(location: str, status: int = 307) -> Reply:
    return Reply(status, [("Location", location)])
