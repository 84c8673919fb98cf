"""One site's login during a crawl: opening its session, and renewing it when it has expired."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from archiver.errors import ArchiverError
from archiver.model.crawl_log import FetchFailure
from archiver.model.logins import Login, LoginKind, is_under
from archiver.settings import Settings
from spiders.fetch.client import HttpClient
from spiders.fetch.credentials import LoginSession
from spiders.fetch.forwarded import ForwardedRequest
from spiders.fetch.request import RequestTarget, user_agent
from spiders.fetch.result import FailedFetch, HttpExchange

#: The least seconds between sign-ins that gained nothing, since sites lock an account after many.
_RETRY_SECONDS = 600
_PROBE_BYTES = 4096


@dataclass(frozen=True, slots=True)
class LoginContext:
    """What a login needs in order to sign in."""

    client: HttpClient
    settings: Settings
    scratch: Path


async def open_session(context: LoginContext, site: str, login: Login) -> LoginSession:
    """Raises an `ArchiverError` that says why if the login cannot work."""
    if login.kind is LoginKind.FORM:
        # Importing Playwright takes time that a crawl with no form should not pay.
        from spiders.logins.form import sign_in

        cookies = await sign_in(context.client, context.settings, context.scratch, site, login)
        return LoginSession(login, cookies)
    session = LoginSession(login)
    if login.kind is LoginKind.COOKIES and not (session.has_cookies or login.headers):
        raise ArchiverError("Its cookies have expired.")
    return session


class SiteLogin:
    """A login that is opened when the crawl first needs it."""

    def __init__(self, site: str, read: Callable[[], Login], *, is_stored: bool) -> None:
        """`is_stored` is false for a seed's password, of which the store knows nothing."""
        self.site, self.is_stored = site, is_stored
        self.login = Login()
        self.session: LoginSession | None = None
        #: The first thing that went wrong in this crawl.
        self.problem: str | None = None
        #: Whether the site has served a page with the present session.
        self.was_accepted = False
        self._read, self._lock = read, asyncio.Lock()
        self._next_try = self._next_renewal = 0.0
        self._has_https: dict[str, bool] = {}

    def covers(self, target: RequestTarget) -> bool:
        return is_under(target.host, self.site)

    def session_for(self, target: RequestTarget) -> LoginSession | None:
        if target.scheme == "https" or (allowed := self.login.allow_http):
            return self.session
        return (
            self.session if allowed is None and self._has_https.get(target.host) is False else None
        )

    async def open(
        self,
        context: LoginContext,
        target: RequestTarget,
        hide: Callable[[], Awaitable[None]] | None = None,
    ) -> str | None:
        """Make ready for a request. Returns the problem if it has just failed.

        `hide` is awaited before the session can be used. Its errors are passed on.
        """
        async with self._lock:
            if self.session is None and time.monotonic() >= self._next_try:
                try:
                    self.login = self._read()
                    session = await open_session(context, self.site, self.login)
                except ArchiverError as error:
                    self._next_try = time.monotonic() + _RETRY_SECONDS
                    return str(error)
                if hide and not self.login.is_public:
                    await hide()
                self.session, self.was_accepted = session, False
            is_undecided = self.login.allow_http is None and target.host not in self._has_https
            if self.session and target.scheme == "http" and is_undecided:
                await self._look_for_https(context, target.host)
        return None

    @staticmethod
    def refusal_text(exchange: HttpExchange) -> str:
        """Why the site treated this request as one from a visitor who is not signed in."""
        if exchange.has_login:
            return (
                f"The site did not accept it at {exchange.url}. It may be wrong, or have expired."
            )
        if exchange.url.startswith("https:"):
            return f"It is not sent to {exchange.url}, whose certificate or TLS is not valid."
        return f"It is not sent over http, as {exchange.url} is. Crawl the site by https."

    def renew(self, expired: LoginSession) -> bool:
        """Have the next `open` sign in again. Returns whether a request is worth repeating."""
        if self.login.kind is not LoginKind.FORM:
            return False
        if self.session is expired:
            if time.monotonic() < self._next_renewal:
                return False
            self.session, self._next_renewal = None, time.monotonic() + _RETRY_SECONDS
        return True

    def renewal_helped(self) -> None:
        self._next_renewal = 0

    def note_response(self, target: RequestTarget) -> None:
        if target.scheme == "https":
            self._has_https[target.host] = True

    async def _look_for_https(self, context: LoginContext, host: str) -> None:
        agent = user_agent(context.settings.crawl.user_agent, context.settings.archive.contact)
        fetch = await context.client.send(
            ForwardedRequest("GET", f"https://{host}/robots.txt", [("User-Agent", agent)]),
            longest_body=lambda _: _PROBE_BYTES,
            uses_login=False,
            will_retry=True,
        )
        if not isinstance(fetch, FailedFetch):
            fetch.close()
            self._has_https[host] = True
        elif not (fetch.failure.is_outage or fetch.failure is FetchFailure.DNS):
            self._has_https.setdefault(host, False)
