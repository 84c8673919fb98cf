"""The public server: the portal and APIs on one origin, and replay on another."""

import re
import time
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import unquote, urlsplit
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask

from archiver.model.rules import Visitor
from archiver.settings import Settings
from archiver.view import View
from replay.common.clients import RateLimit, TrustedProxies
from replay.common.context import KEY, RequestContext
from replay.common.metrics import RequestMetrics
from replay.common.urls import PublicUrls
from replay.server import gunicorn_server
from replay.wayback.app import ReplayApp
from replay.wayback.banner import parse_banner_url

_HOST = re.compile(r"([A-Za-z0-9._-]{1,253}|\[[0-9A-Fa-f:.]{2,45}\])(?::\d+)?")


class PublicApp:
    """The WSGI application that sends a request to the portal or to replay, by its port."""

    def __init__(
        self,
        view_for: Callable[[Visitor], View],
        portal: Flask,
        metrics: RequestMetrics | None,
        settings: Settings,
        port: int,
        replay_port: int,
    ) -> None:
        self._view_for, self._settings = view_for, settings
        self._port, self._replay_port = port, replay_port
        self._proxies = TrustedProxies(settings.serve.trusted_proxies)
        self._portal_limit = RateLimit(settings.serve.requests_per_minute)
        self._replay_limit = RateLimit(settings.serve.replay_requests_per_minute)
        self._metrics = metrics
        self._crawler_mark = unquote(f"(+{settings.archive.contact})")
        self.portal = portal
        self.wayback = ReplayApp(settings.serve, portal)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        started = time.perf_counter()
        is_replay = environ["SERVER_PORT"] == str(self._replay_port)
        client = self._proxies.client_of(environ)
        links = self._links(environ)
        mount(environ, links.replay_base if is_replay else links.portal_base)
        banner_url = None if is_replay else parse_banner_url(environ)
        # A page of results has many pictures, as an archived page has many embeds.
        is_picture = environ.get("PATH_INFO") in ("/screenshot", "/thumbnail")
        is_archived = is_replay or banner_url or is_picture
        limit = self._replay_limit if is_archived else self._portal_limit
        # What this archive's crawler fetches becomes public, so it is never in a reading room.
        is_own_crawler = self._crawler_mark in unquote(environ.get("HTTP_USER_AGENT", ""))
        visitor = Visitor() if is_own_crawler else client.visitor
        context = RequestContext(
            self._view_for, self._settings, visitor, links, lambda: limit.wait(client)
        )
        environ[KEY] = context

        def start(status: str, headers: list[tuple[str, str]], *failure: Any) -> Any:
            if self._metrics:
                self._metrics.count(context.route, int(status[:3]), time.perf_counter() - started)
            if context.is_privileged:
                headers = private_headers(headers)
            return start_response(status, headers, *failure)

        if banner_url:
            return self.wayback.on_portal(environ, start, banner_url)
        return (self.wayback if is_replay else self.portal)(environ, start)

    def _links(self, environ: WSGIEnvironment) -> PublicUrls:
        settings = self._settings.serve
        if settings.portal_url and settings.replay_url:
            return PublicUrls(settings.portal_url, settings.replay_url)
        match = _HOST.fullmatch(environ.get("HTTP_HOST", ""))
        host = match[1].strip("[]").lower() if match else settings.host
        return PublicUrls(
            gunicorn_server.address(host, self._port),
            gunicorn_server.address(host, self._replay_port),
        )


def mount(environ: WSGIEnvironment, base: str) -> None:
    """Change the request as if it had been sent directly to the public URL `base`."""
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


def private_headers(headers: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Keep a reading room's reply out of caches, and from other sites that are open there."""
    dropped = ("cache-control", "etag", "access-control-allow-origin")
    kept = [(name, value) for name, value in headers if name.lower() not in dropped]
    return [*kept, ("Cache-Control", "private, no-store")]
