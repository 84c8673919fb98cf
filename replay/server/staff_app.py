"""Staff replay: every capture, on an origin that is neither the console's nor the public's."""

import re
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask

from archiver.model.capture import Capture
from archiver.model.rules import UNRESTRICTED, Visitor
from archiver.model.staff import CONSOLE_PASSWORD, Author, Role
from archiver.settings import Settings
from archiver.storage.accounts import Accounts
from archiver.storage.audit import audit
from archiver.storage.ranges import SeekableResponse
from archiver.storage.responses import ArchivedResponse
from archiver.urls import site
from archiver.view import View, ViewFactory
from replay.common.clients import TrustedProxies
from replay.common.context import KEY, RequestContext
from replay.common.passes import ReplayPass, ReplayPasses
from replay.server.public_app import mount, private_headers
from replay.wayback.app import ReplayApp

_EMBED_TYPES = ("image/", "font/", "text/css", "text/javascript", "application/javascript")
_NO_PASS = b"This address has expired, or is not yours. Open the page from the console again.\n"


class AuditedView(View):
    """Shows everything. Before it opens what the public may not see, it logs who asked."""

    def __init__(self, views: ViewFactory, replay_pass: ReplayPass, *, is_embed: bool) -> None:
        super().__init__(views.storage, UNRESTRICTED, views.search_index)
        self._public = views.rulebook().access_filter(Visitor())
        self._pass, self._is_embed = replay_pass, is_embed

    def open(self, capture: Capture) -> AbstractContextManager[ArchivedResponse]:
        self._log(capture)
        return super().open(capture)

    def open_seekable(self, capture: Capture) -> SeekableResponse | None:
        self._log(capture)
        return super().open_seekable(capture)

    def _log(self, capture: Capture) -> None:
        if self._public.admits(capture):
            return
        subject = f"{capture.at} {capture.url}"
        if self._is_embed and capture.mime.startswith(_EMBED_TYPES):
            # A page has hundreds, which would bury the pages in the log.
            subject = f"pictures, styles and scripts of {site(capture.url)}"
        if subject not in self._pass.logged:
            who, address = self._pass.holder.author, self._pass.holder.address
            audit(self._storage, "view restricted", subject, author=who, address=address)
            self._pass.logged.add(subject)


class StaffReplayApp:
    """Serves `/TOKEN/web/…` to the holder of a pass."""

    def __init__(
        self, views: ViewFactory, passes: ReplayPasses, portal: Flask, settings: Settings
    ) -> None:
        self._views, self._passes, self._settings = views, passes, settings
        self._proxies = TrustedProxies(settings.serve.trusted_proxies)
        # A reply from a cache would not be logged.
        self._wayback = ReplayApp(settings.serve.model_copy(update={"cache_bytes": 0}), portal)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        replay_pass = self._pass_of(environ)
        if not (replay_pass and self._is_curator(replay_pass.holder.author)):
            start_response("403 Forbidden", private_headers([("Content-Type", "text/plain")]))
            return [_NO_PASS]
        links = replay_pass.links
        is_embed = environ.get("HTTP_REFERER", "").startswith(links.replay_base)
        mount(environ, links.replay_base)

        def view_for(_visitor: Visitor) -> View:
            return AuditedView(self._views, replay_pass, is_embed=is_embed)

        def start(status: str, headers: list[tuple[str, str]], *failure: Any) -> Any:
            return start_response(status, private_headers(headers), *failure)

        environ[KEY] = RequestContext(view_for, self._settings, Visitor(), links, lambda: 0)
        return self._wayback(environ, start)

    def beside(self, console: WSGIApplication) -> Callable[..., Iterable[bytes]]:
        """One application for both of the console's ports."""

        def by_port(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
            is_replay = environ["SERVER_PORT"] == str(self._passes.port)
            return (self if is_replay else console)(environ, start_response)

        return by_port

    def _is_curator(self, author: Author) -> bool:
        """An account may have been disabled, or given another role, since it got its pass."""
        if author.via == CONSOLE_PASSWORD:
            return True
        account = Accounts(self._views.storage).find(author.name)
        return bool(account and not account.disabled and account.role.includes(Role.CURATOR))

    def _pass_of(self, environ: WSGIEnvironment) -> ReplayPass | None:
        """A script may ask for a path of its own site. The pass is then in the Referer."""
        address = str(self._proxies.client_of(environ).address)
        referrer = environ.get("HTTP_REFERER", "").partition("://")[2].partition("/")[2]
        for path in (environ["RAW_URI"].removeprefix("/"), referrer):
            if found := self._passes.find(path.partition("/")[0], address):
                # Under the console's host name, archived scripts could set its cookies.
                console_host = urlsplit(found.holder.console_base).netloc
                is_apart = _without_port(environ.get("HTTP_HOST", "")) != _without_port(
                    console_host
                )
                return found if is_apart else None
        return None


def _without_port(host: str) -> str:
    return re.sub(r":\d+$", "", host).lower()
