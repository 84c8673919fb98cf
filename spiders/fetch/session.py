"""Sessions for sites that require one, as a cookie or as an id in the URL.

Not all cookies are sent back, because a link such as `/language/en` would then change what is
archived of the rest of its site. A site's session keeps only the cookies that the site requires.
"""

import json
import re
from dataclasses import dataclass, replace
from email.message import Message
from functools import lru_cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from io import BytesIO
from posixpath import splitext
from typing import NamedTuple, Self
from urllib.request import Request
from urllib.response import addinfourl

from cachetools import FIFOCache

from archiver.http.challenges import challenge_vendor
from archiver.urls import normalize, site
from spiders.fetch.result import HttpExchange

#: Servers commonly refuse a longer header line.
_MAX_HEADER = 8000
#: What RFC 6265 asks a browser to hold for a site.
_MAX_COOKIES, _MAX_COOKIE = 50, 4096
_MAX_REMEMBERED = 10_000
_MAX_CHAIN = _MAX_EXTENSIONS = 10
_TEMPORARY = (302, 303, 307)
#: An ASP.NET application's root, and the session that follows it in the path.
_COOKIELESS = re.compile(r"([^?(]*/)\((?:[A-Z]\([\w-]+\))+\)/", re.ASCII)


class SetCookie(NamedTuple):
    """A Set-Cookie header, and the URL that sent it."""

    url: str
    header: str

    @property
    def name(self) -> str:
        return self.header.partition("=")[0].strip()


Cookies = tuple[SetCookie, ...]


@dataclass(slots=True)
class SiteSession:
    """The cookies and URL session id that one site requires."""

    cookies: Cookies = ()
    #: The start of the site's URLs, with ASP.NET's cookieless session in it.
    prefix: str = ""
    #: The file extensions of the URLs that got the prefix. ASP.NET may not serve the others.
    extensions: tuple[str, ...] = ()

    @classmethod
    def load(cls, saved: str | None) -> Self:
        if saved is None:
            return cls()
        cookies, prefix, extensions = json.loads(saved)
        return cls(tuple(SetCookie(*cookie) for cookie in cookies), prefix, tuple(extensions))

    def save(self) -> str | None:
        state = self.cookies, self.prefix, self.extensions
        return json.dumps(state) if any(state) else None

    def url_with_session(self, url: str) -> str:
        found = _COOKIELESS.match(self.prefix)
        if found and url.startswith(found[1]) and _extension(url) in self.extensions:
            return self.prefix + url.removeprefix(found[1])
        return url


class SessionRequest(NamedTuple):
    """The URL and cookies to send, from the site's session and the redirects that led here."""

    #: With any session id.
    spelled: str
    cookies: Cookies = ()
    #: The URLs that redirected here, in order.
    chain: tuple[str, ...] = ()

    @property
    def cookie_header(self) -> str | None:
        if not self.cookies:
            return None
        request = Request(self.spelled)
        _jar(self.cookies).add_cookie_header(request)
        header = request.get_header("Cookie")
        return header and header[:_MAX_HEADER]


class Sessions:
    """Carries cookies and session ids along redirects, and detects sites that require them."""

    def __init__(self) -> None:
        #: For the targets of recent redirects.
        self._redirects: FIFOCache[str, SessionRequest] = FIFOCache(_MAX_REMEMBERED)
        #: For each host, the first and the last response that set cookies.
        self._cookies_set: FIFOCache[str, dict[str, Cookies]] = FIFOCache(_MAX_REMEMBERED)

    def request(self, url: str, session: SiteSession) -> SessionRequest:
        if (redirect := self._redirects.get(url)) is None:
            return SessionRequest(session.url_with_session(url), session.cookies)
        spelled = session.url_with_session(url) if redirect.spelled == url else redirect.spelled
        return SessionRequest(spelled, _merged(session.cookies, redirect.cookies), redirect.chain)

    def learn(
        self,
        exchange: HttpExchange,
        request: SessionRequest,
        session: SiteSession,
        *,
        is_first: bool,
    ) -> HttpExchange:
        """Update `session`, and mark in the exchange which URL to fetch again.

        `is_first` says that the site has served no page yet, so every visitor gets these redirects.
        """
        url, location = exchange.url, exchange.head.redirect(request.spelled)
        headers = exchange.head.get_all("set-cookie")
        received = tuple(SetCookie(url, h) for h in headers if len(h) <= _MAX_COOKIE)
        if exchange.status >= 400 or (received and challenge_vendor(exchange.head)):
            # To return a bot challenge's cookies would be trying to pass it.
            return exchange
        self._redirects.pop(url, None)
        if is_first and request.cookies:
            session.cookies = request.cookies
        if received:
            self._note_cookies(url, received)
            # A site may renew the cookies that it requires.
            required = {cookie.name for cookie in session.cookies}
            session.cookies = _merged(
                session.cookies, tuple(c for c in received if c.name in required)
            )
        if not location or not (target := normalize(location)):
            return exchange

        location, cookies = location.partition("#")[0], _merged(request.cookies, received)
        if site(target) == site(url) and (found := _COOKIELESS.match(location)):
            extensions = dict.fromkeys((*session.extensions, _extension(target)))
            session.prefix, session.extensions = found[0], tuple(extensions)[-_MAX_EXTENSIONS:]
        chain = (*request.chain, url)[-_MAX_CHAIN:]
        if cookies or location != target or exchange.status in _TEMPORARY:
            self._note_redirect(target, SessionRequest(location, cookies, chain))
        if target == url:
            session.cookies = cookies
            # A server that only ever sends new values would be fetched for ever.
            is_new = _names(cookies) > _names(request.cookies) or len(location) != len(
                request.spelled
            )
            is_renewed = url not in request.chain and (location, cookies) != request[:2]
            return replace(exchange, ask_again=is_new or is_renewed)
        if url in request.chain:
            return exchange
        if target in request.chain and (cookies or location != target):
            session.cookies = cookies
            return replace(exchange, reopen=target)
        if request.chain and _names(received) - _names(request.cookies):
            # The page that led here may have done so only because it lacked these cookies.
            self._note_redirect(chain[0], SessionRequest(chain[0], cookies, chain))
            return replace(exchange, reopen=chain[0])
        if exchange.status in _TEMPORARY:
            # Redirected back to a page whose cookies the request did not have.
            missing = self._cookies_set.get(site(target), {}).get(target, ())
            if _names(missing) - _names(request.cookies) and _applies(missing, url):
                session.cookies = _merged(cookies, missing)
                return replace(exchange, ask_again=True)
        return exchange

    def _note_redirect(self, url: str, request: SessionRequest) -> None:
        self._redirects[url] = request

    def _note_cookies(self, url: str, cookies: Cookies) -> None:
        by_url = self._cookies_set.pop(site(url), {})
        if len(by_url) > 1 and url not in by_url:
            by_url.popitem()
        self._cookies_set[site(url)] = by_url | {url: cookies[:_MAX_COOKIES]}


def _extension(url: str) -> str:
    return splitext(url.partition("?")[0])[1].lower()


def _names(cookies: Cookies) -> set[str]:
    return {cookie.name for cookie in cookies}


def _applies(cookies: Cookies, url: str) -> bool:
    return SessionRequest(url, cookies).cookie_header is not None


def _merged(old: Cookies, new: Cookies) -> Cookies:
    if not new:
        return old
    latest = {(site(cookie.url), cookie.name): cookie for cookie in (*old, *new)}
    return tuple(latest.values())[-_MAX_COOKIES:]


@lru_cache(maxsize=4000)
def _jar(cookies: Cookies) -> CookieJar:
    """The library applies each cookie's domain, path, expiry and `Secure`."""
    jar = CookieJar(DefaultCookiePolicy(strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain))
    for url, header in cookies:
        headers = Message()
        headers["Set-Cookie"] = header
        jar.extract_cookies(addinfourl(BytesIO(), headers, url), Request(url))  # type: ignore[arg-type]
    return jar
