"""The WSGI application on replay's origin. Only the pages that it makes itself go through Flask."""

import zlib
from collections.abc import Callable, Iterable
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask
from werkzeug.exceptions import Forbidden, MethodNotAllowed, NotFound

from archiver import __version__
from archiver.capture import Capture
from archiver.settings.serving import ServeSettings
from archiver.urls import typed_url
from replay import portal
from replay.app import PAGE_POLICY, problem_page
from replay.problems import Problem
from replay.visit import KEY, Visit
from replay.wayback import assets, memento
from replay.wayback.address import IDENTITY, MAIN, Address, named_url
from replay.wayback.choice import choose, destination, leads_on
from replay.wayback.content import Contents
from replay.wayback.reply import Reply
from replay.wayback.rewriting import Occasion

_WEB = "/web/"
_TIMEMAP = "/web/timemap/link/"
#: What a path can start with, the most exact first.
ROUTES = (assets.FOLDER, _TIMEMAP, _WEB)
#: The banner's styles, and what a balancer or a crawler asks of any origin.
_THE_PORTALS = ("/static/", "/healthz", "/robots.txt")
_METHODS = ("GET", "HEAD", "POST", "OPTIONS")
#: Modes that no person reads, so that a plain line will do for an error.
_EMBEDS = ("im_", "cs_", "js_", "oe_", "wkr_", "wkrf_")
_PAGES = ("text/html", "application/xhtml+xml")
_CONTENT_VARIES = "X-Pywb-Requested-With, Sec-Fetch-Dest"
_NO_SNIFFING = ("X-Content-Type-Options", "nosniff")
_PAGE_HEADERS = [
    ("Content-Type", "text/html; charset=utf-8"),
    # Among other things, this stops the frame from being led to the live web.
    ("Content-Security-Policy", PAGE_POLICY),
    ("Vary", "Accept, Accept-Language, Cookie"),
]
_EVERY_REPLY = [
    # A new rule must hold at once, so a cache has to ask again each time.
    ("Cache-Control", "no-cache"),
    ("Access-Control-Allow-Origin", "*"),
    ("Access-Control-Expose-Headers", "*"),
    ("X-DNS-Prefetch-Control", "off"),
    ("Referrer-Policy", "same-origin"),
]


class Wayback:
    def __init__(self, settings: ServeSettings, portal_app: Flask) -> None:
        self._contents = Contents(settings)
        self._portal = portal_app

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        visit: Visit = environ[KEY]
        target: str = environ["RAW_URI"]
        visit.route = next((route for route in ROUTES if target.startswith(route)), "other")
        address = Address.parse(target.removeprefix(_WEB)) if visit.route == _WEB else None
        if target.startswith(_THE_PORTALS) and not _page_of(environ):
            return self._portal(environ, start_response)
        try:
            if visit.route == assets.FOLDER:
                return assets.reply(target).send(environ, start_response)
            visit.check_rate()
            reply = self._answer(environ, visit, target, address)
        except Exception as error:
            reply = self._explain(environ, Problem.of(error), address)
        return reply.with_headers(_EVERY_REPLY).send(environ, start_response)

    def _answer(
        self, environ: WSGIEnvironment, visit: Visit, target: str, address: Address | None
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
        if address.mode == MAIN and _has_left_its_frame(environ):
            return _redirect(visit.links.replay(address.url, address.timestamp))
        return self._memento(environ, visit, address, choose(visit.view, address, method))

    def _memento(
        self, environ: WSGIEnvironment, visit: Visit, address: Address, capture: Capture
    ) -> Reply:
        links, mode = visit.links, address.mode
        headers = memento.headers(links, capture, mode)
        if leads_on(capture):
            onward = links.replay(*destination(visit.view, address, capture), mode)
            headers.append(("Location", onward))
        elif better := _right_base(address, capture):
            return _redirect(links.replay(*better, mode))
        elif not mode and (capture.mime in _PAGES or "text/html" in environ.get("HTTP_ACCEPT", "")):
            src = links.replay(typed_url(address.url), address.timestamp, MAIN)
            script = environ["SCRIPT_NAME"] + assets.path("frame.js")
            frame = self._page(environ, lambda: portal.frame_page(capture, src, script))
            status = capture.status if 400 <= (capture.status or 0) < 600 else None
            return Reply(status or 200, headers + _PAGE_HEADERS, frame)
        return self._content(environ, visit, address, capture).with_headers(headers)

    def _content(
        self, environ: WSGIEnvironment, visit: Visit, address: Address, capture: Capture
    ) -> Reply:
        is_fetched = "HTTP_X_PYWB_REQUESTED_WITH" in environ
        version = f"{__version__} {capture.file} {capture.offset} {is_fetched}"
        etag = f'"{capture.digest}-{zlib.crc32(version.encode()):x}"'
        headers = [("ETag", etag), ("Accept-Ranges", "bytes"), ("Vary", _CONTENT_VARIES)]
        if capture.status == 200 and etag in environ.get("HTTP_IF_NONE_MATCH", ""):
            return Reply(304, headers)
        occasion = Occasion(address, urlsplit(visit.links.replay_base).path, is_fetched)
        reply = self._contents.reply(visit.view, capture, occasion).with_headers(headers)
        if "HTTP_RANGE" in environ and environ.get("HTTP_IF_RANGE", etag) == etag:
            return reply.part(environ["HTTP_RANGE"])
        return reply

    def _explain(
        self, environ: WSGIEnvironment, problem: Problem, address: Address | None
    ) -> Reply:
        if problem.status == 429 or (address and address.mode in _EMBEDS):
            plain = [("Content-Type", "text/plain; charset=utf-8"), _NO_SNIFFING]
            return Reply(problem.status, [*plain, *problem.headers], problem.message.encode())
        url, at = (address.url, address.timestamp or None) if address else (None, None)
        page = self._page(environ, lambda: problem_page(problem, url, at))
        return Reply(problem.status, [*_PAGE_HEADERS, *problem.headers], page)

    def _page(self, environ: WSGIEnvironment, render: Callable[[], str]) -> bytes:
        with self._portal.request_context(environ):
            return render().encode()


def _stray(environ: WSGIEnvironment, visit: Visit, target: str) -> Reply:
    """A path with no `/web/`, which an archived script may have meant for its own site."""
    if page := _page_of(environ):
        url = "/".join(typed_url(page.url).split("/")[:3]) + named_url(target)
        return _redirect(visit.links.replay(url, page.timestamp, MAIN))
    if target in ("/", "/web", "/web/"):
        return _redirect(visit.links.portal())
    raise NotFound("An archived page's address is /web/TIMESTAMP/URL.")


def _page_of(environ: WSGIEnvironment) -> Address | None:
    """The archived page, style sheet or script that led to this request."""
    referrer, prefix = environ.get("HTTP_REFERER", ""), environ[KEY].links.replay_base + _WEB
    address = Address.parse(referrer.removeprefix(prefix)) if referrer.startswith(prefix) else None
    return address if address and address.mode else None


def _has_left_its_frame(environ: WSGIEnvironment) -> bool:
    """Whether a link in an archived page was opened as a whole window, which needs a banner."""
    fetched = environ.get("HTTP_SEC_FETCH_DEST"), environ.get("HTTP_SEC_FETCH_SITE")
    return fetched == ("document", "same-origin")


def _right_base(address: Address, capture: Capture) -> tuple[str, str] | None:
    """A better address, if relative links would go astray from this one.

    A key joins /a with /a/, and a bare host with its home page. A browser does not.
    """
    if address.mode == IDENTITY or (address.url == capture.url and address.url.count("/") > 2):
        return None
    asked, captured = typed_url(address.url), typed_url(capture.url)
    if _is_folder(asked) != _is_folder(captured):
        return captured, capture.timestamp
    if address.mode and _is_folder(asked) and not _is_folder(address.url):
        return asked, address.timestamp
    return None


def _is_folder(url: str) -> bool:
    return url.partition("?")[0].endswith("/")


def _redirect(location: str) -> Reply:
    return Reply(307, [("Location", location)])
