"""Trying a site's login outside any crawl. Nothing is archived."""

from pathlib import Path
from tempfile import TemporaryDirectory

from archiver.errors import ArchiverError
from archiver.model.logins import Login, LoginKind
from archiver.settings import Settings
from archiver.settings.sites import SiteTable
from archiver.urls import normalize
from spiders.fetch import guard
from spiders.fetch.client import HttpClient
from spiders.fetch.request import RequestTarget
from spiders.fetch.result import FailedFetch, Fetch
from spiders.logins.signed_out import asks_for_login, shows_signed_out_text
from spiders.logins.site_login import LoginContext, SiteLogin

_MAX_REDIRECTS = 10


async def check_login(
    settings: Settings, sites: SiteTable, site: str, login: Login, url: str | None
) -> None:
    """Sign in, and fetch `url` or else the home page. Raises with the cause if either fails."""
    opened = SiteLogin(site, lambda: login, is_stored=False)
    with TemporaryDirectory() as scratch:
        client = HttpClient(
            settings.crawl,
            settings.archive.contact,
            Path(scratch),
            languages=settings.scope.languages,
            sites=sites,
            logins=lambda target: opened.session_for(target) if opened.covers(target) else None,
        )
        try:
            await _follow(LoginContext(client, settings, Path(scratch)), opened, login, url)
        finally:
            await client.close()


async def _follow(context: LoginContext, opened: SiteLogin, login: Login, url: str | None) -> None:
    if url is None and login.kind is LoginKind.FORM:
        if problem := await opened.open(context, RequestTarget.of(f"https://{opened.site}/")):
            raise ArchiverError(problem)
        return
    failures = []
    for start in [url] if url else _home_pages(opened.site, login):
        if not isinstance(fetch := await _fetch(context, opened, start), FailedFetch):
            return
        failures.append(f"{fetch.url} cannot be reached ({fetch.failure}).")
    raise ArchiverError(failures[0])


async def _fetch(context: LoginContext, opened: SiteLogin, url: str) -> Fetch:
    named = guard.endpoint(url) if guard.names_private_address(url) else None
    for _ in range(_MAX_REDIRECTS):
        if not opened.covers(target := RequestTarget.of(url)):
            raise ArchiverError(f"The page leads to {target.host}, which is another site.")
        if problem := await opened.open(context, target):
            raise ArchiverError(problem)
        is_named = guard.endpoint(url) == named
        fetch = await context.client.fetch(url, private_ok=is_named, will_retry=True)
        if isinstance(fetch, FailedFetch):
            return fetch
        try:
            if asks_for_login(opened.login, fetch) or shows_signed_out_text(opened.login, fetch):
                raise ArchiverError(opened.refusal_text(fetch))
        finally:
            fetch.close()
        if fetch.status >= 400:
            raise ArchiverError(f"{url} answered {fetch.status}.")
        if not (url := normalize(fetch.head.redirect(url) or "") or ""):
            return fetch
    raise ArchiverError("The page redirects without end.")


def _home_pages(site: str, login: Login) -> list[str]:
    schemes = ("https",) if login.allow_http is False else ("https", "http")
    hosts = (site,) if site.startswith("www.") else (site, f"www.{site}")
    return [f"{scheme}://{host}/" for scheme in schemes for host in hosts]
