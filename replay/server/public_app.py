"""The public server: the portal and APIs on one origin, and replay on another."""

import re
import time
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import unquote, urlsplit
from wsgiref.types import StartResponse, WSGIEnvironment

from archiver.archive import Archive
from replay.common.clients import RateLimit, TrustedProxies
from replay.common.context import KEY, RequestContext
from replay.common.metrics import Meter
from replay.common.urls import PublicUrls
from replay.server import gunicorn_server
from replay.server.portal_app import create_app
from replay.wayback.app import ReplayApp, banner_address

_HOST = re.compile(r"([A-Za-z0-9._-]{1,253}|\[[0-9A-Fa-f:.]{2,45}\])(?::\d+)?")


def serve(archive: Archive, port: int, replay_port: int, on_ready: Callable[[], None]) -> None:
    """Check that the archive can be read, then serve it until a signal ends the process."""
    archive.rulebook.rules()
    archive.unrestricted.check_store()
    archive.close()
    # The workers are forked with all this loaded, but each must open its own connections.
    public = PublicApp(
        Archive(archive.root, archive.settings, archive.overrides), port, replay_port
    )
    settings = archive.settings.serve
    gunicorn_server.run(
        lambda: public,
        host=settings.host,
        ports=[port, replay_port],
        workers=settings.workers,
        threads=settings.threads,
        on_ready=on_ready,
    )


class PublicApp:
    """A WSGI application that tells the two origins apart by the port that was reached."""

    def __init__(self, archive: Archive, port: int, replay_port: int) -> None:
        settings = archive.settings.serve
        self._archive = archive
        self._port, self._replay_port = port, replay_port
        self._proxies = TrustedProxies(settings.trusted_proxies)
        self._portal_limit = RateLimit(settings.requests_per_minute)
        self._replay_limit = RateLimit(settings.replay_requests_per_minute)
        self._meter = Meter(archive)
        self.portal = create_app(archive)
        self.wayback = ReplayApp(settings, self.portal)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        started = time.perf_counter()
        is_replay = environ["SERVER_PORT"] == str(self._replay_port)
        client = self._proxies.client_of(environ)
        links = self._links(environ)
        _mount(environ, links.replay_base if is_replay else links.portal_base)
        framed = None if is_replay else banner_address(environ)
        limit = self._replay_limit if is_replay or framed else self._portal_limit
        visit = RequestContext(self._archive, client.visitor, links, lambda: limit.wait(client))
        environ[KEY] = visit

        def start(status: str, headers: list[tuple[str, str]], *failure: Any) -> Any:
            self._meter.count(visit.route, int(status[:3]), time.perf_counter() - started)
            if visit.is_privileged:
                headers = _for_this_reader_only(headers)
            return start_response(status, headers, *failure)

        if framed:
            return self.wayback.on_portal(environ, start, framed)
        return (self.wayback if is_replay else self.portal)(environ, start)

    def _links(self, environ: WSGIEnvironment) -> PublicUrls:
        settings = self._archive.settings.serve
        if settings.portal_url and settings.replay_url:
            return PublicUrls(settings.portal_url, settings.replay_url)
        named = _HOST.fullmatch(environ.get("HTTP_HOST", ""))
        host = named[1].strip("[]").lower() if named else settings.host
        return PublicUrls(
            gunicorn_server.address(host, self._port),
            gunicorn_server.address(host, self._replay_port),
        )


def _mount(environ: WSGIEnvironment, base: str) -> None:
    """Make the request read as if it had come straight to the public address `base`."""
    scheme, host, folder, _, _ = urlsplit(base)
    environ["wsgi.url_scheme"], environ["HTTP_HOST"] = scheme, host
    environ["SCRIPT_NAME"] = unquote(folder, "latin-1")
    target = environ["RAW_URI"]
    if not target.startswith("/"):
        target = "/" + target.partition("://")[2].partition("/")[2]
    if folder and (target + "/").startswith((folder + "/", folder + "?")):
        target = "/" + target.removeprefix(folder).removeprefix("/")
        environ["PATH_INFO"] = environ["PATH_INFO"].removeprefix(environ["SCRIPT_NAME"]) or "/"
    environ["RAW_URI"] = target


def _for_this_reader_only(headers: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """No cache may keep a reading room's reply, and no other site open there may read it."""
    dropped = ("cache-control", "etag", "access-control-allow-origin")
    kept = [(name, value) for name, value in headers if name.lower() not in dropped]
    return [*kept, ("Cache-Control", "private, no-store")]
