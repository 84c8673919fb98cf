"""The logins of one worker: those of the sites, and the passwords in its seeds."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from archiver.access.rulebook import Rulebook
from archiver.catalog import crawls
from archiver.errors import ArchiverError
from archiver.model.crawl import Crawl
from archiver.model.crawl_log import SIGNED_OUT, FetchFailure
from archiver.model.logins import LOGIN_RULE_REASON
from archiver.ops.sites.editing import record_check
from archiver.ops.sites.profiles import SiteProfile
from archiver.settings.sites import sites_above
from archiver.storage.storage import Storage
from archiver.urls import Match
from spiders.fetch.credentials import LoginSession, seed_logins
from spiders.fetch.request import RequestTarget
from spiders.fetch.result import FailedFetch, Fetch, HttpExchange
from spiders.logins.signed_out import asks_for_login, shows_signed_out_text
from spiders.logins.site_login import LoginContext, SiteLogin
from spiders.seeds.passwords import SiteCredential


class CrawlLogins:
    """Finds the login for a URL, and has its captures hidden before its first request is sent."""

    def __init__(
        self,
        storage: Storage,
        crawl: Crawl,
        credentials: Iterable[SiteCredential],
        say_once: Callable[[str], None],
    ) -> None:
        self._storage, self._crawl, self._say = storage, crawl, say_once
        self._rulebook = Rulebook(storage.catalog, storage.writable_stores)
        self._by_site: dict[str, SiteLogin] = {}
        self._by_origin = {
            origin: SiteLogin(_as_in_a_url(origin[1]), partial(replace, login), is_stored=False)
            for origin, login in seed_logins(credentials).items()
        }
        self.is_empty = not self._by_origin

    def change(self, profile: SiteProfile) -> None:
        """Take up a site's login, in place of any that it had."""
        self._by_site.pop(site := profile.site, None)
        if profile.login_kind:
            read = partial(profile.login, self._storage.root)
            self._by_site[site], self.is_empty = SiteLogin(site, read, is_stored=True), False

    def find(self, url: str) -> SiteLogin | None:
        if not self.is_empty:
            # The download handler logs an invalid URL as failed.
            with suppress(ValueError):
                return self._find(RequestTarget.of(url))
        return None

    def session_for(self, target: RequestTarget) -> LoginSession | None:
        """What the HTTP client adds to a request."""
        login = None if self.is_empty else self._find(target)
        return login.session_for(target) if login else None

    async def open(self, context: LoginContext, login: SiteLogin, url: str) -> FailedFetch | None:
        """Call it before each request. If the login fails, the request goes without it."""
        hide = partial(asyncio.to_thread, self._hide, login)
        try:
            problem = await login.open(context, RequestTarget.of(url), hide)
        except ArchiverError as error:
            self._say(f"{error}\nThe login for {login.site} is not used until that is mended.")
            return _failure(url, "its captures could not be hidden")
        if problem:
            await self._report(login, problem)
        return None

    async def fetch(
        self,
        context: LoginContext,
        login: SiteLogin,
        url: str,
        send: Callable[[], Awaitable[Fetch]],
    ) -> Fetch:
        """Fetch with the login. If the site has ended the session, sign in and ask again."""
        for may_renew in (True, False):
            if failure := await self.open(context, login, url):
                return failure
            session, fetch = login.session, await send()
            if not isinstance(fetch, HttpExchange):
                return fetch
            login.note_response(RequestTarget.of(url))
            # Many sites answer 401 for a robots.txt that they do not have.
            if url.endswith("/robots.txt"):
                return fetch
            is_refused = asks_for_login(login.login, fetch)
            if not (is_refused or shows_signed_out_text(login.login, fetch)):
                if not fetch.has_login:
                    return fetch if session else _noted(fetch)
                if not may_renew:
                    login.renewal_helped()
                await self._accept(login, fetch)
                return fetch
            if not (may_renew and session and fetch.has_login and login.renew(session)):
                break
            fetch.close()
        assert isinstance(fetch, HttpExchange)
        if session:
            await self._report(login, login.refusal_text(fetch))
        if not is_refused:
            return _noted(fetch)
        # As a failure it does not become the page's latest version, and `patch` asks again.
        fetch.close()
        return _failure(url, f"the site answered {fetch.status}", fetch)

    def _find(self, target: RequestTarget) -> SiteLogin | None:
        if login := self._by_origin.get((target.scheme, target.host, target.port)):
            return login
        return next(filter(None, map(self._by_site.get, sites_above(target.host))), None)

    def _hide(self, login: SiteLogin) -> None:
        with self._storage.catalog.read() as connection:
            # Read again, since it may have been renamed.
            name = next(x.name for x in crawls.every(connection) if x.uid == self._crawl.uid)
        match = Match.DOMAIN if login.is_stored else Match.HOST
        rule = self._rulebook.block(login.site, match=match, crawl=name, reason=LOGIN_RULE_REASON)
        self._say(
            f"{login.site} is crawled with a login, so its captures are not public. "
            f"To publish them: archiver unblock {rule.id}"
        )

    async def _accept(self, login: SiteLogin, fetch: HttpExchange) -> None:
        if fetch.status == 200 and not (login.was_accepted or login.problem):
            login.was_accepted = True
            await self._record(login, None)

    async def _report(self, login: SiteLogin, problem: str) -> None:
        if login.problem is None:
            login.problem = problem
            self._say(f"The login for {login.site} failed. {problem}")
            await self._record(login, problem)

    async def _record(self, login: SiteLogin, problem: str | None) -> None:
        if login.is_stored and self._by_site.get(login.site) is login:
            # The crawl goes on while the store is down.
            with suppress(ArchiverError):
                await asyncio.to_thread(record_check, self._storage, login.site, problem)


def _as_in_a_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _noted(exchange: HttpExchange) -> HttpExchange:
    return replace(exchange, notes=(*exchange.notes, SIGNED_OUT))


def _failure(url: str, detail: str, answer: HttpExchange | None = None) -> FailedFetch:
    return FailedFetch(
        url=url,
        started=answer.started if answer else time.time(),
        duration=answer.duration if answer else 0,
        failure=FetchFailure.LOGIN,
        detail=detail,
        address=answer.address if answer else None,
    )
