"""A login in use: it adds its secrets to a request, and takes them out of the exchange."""

import re
import time
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import replace
from email.message import Message
from email.utils import formatdate
from http.cookiejar import Cookie, CookieJar, DefaultCookiePolicy
from io import BytesIO
from urllib.request import Request
from urllib.response import addinfourl

from cachetools import LRUCache

from archiver.model.logins import Login, LoginCookie, LoginKind
from spiders.fetch.request import RequestTarget, header_value, with_headers, without_header_lines
from spiders.fetch.result import HttpExchange
from spiders.fetch.withheld import spellings, without_secrets
from spiders.seeds.passwords import SiteCredential

_MAX_COOKIES, _MAX_COOKIE = 150, 4096
_MAX_SPELLINGS = 500
#: Only these are taken out of a response. A word, a number or an address may also be the page's
#: own text or link, which must not be changed.
_PASSWORD = re.compile(r"(?=.{6})(?=.*[A-Za-z])(?=.*[^A-Za-z ])")
_TOKEN = re.compile(r"(?!.*(?://|%2F%2F|@))(?=\S{8})(?=.*[A-Za-z])(?=.*\d)|[\w+/=-]{16,}$")
_SESSION_NAME = re.compile(r"sess|auth|token|sid|login|logged|jwt|remember|key", re.I)


def seed_logins(credentials: Iterable[SiteCredential]) -> dict[tuple[str, str, int], Login]:
    """By scheme, host and port. A password for http also applies to that host's https."""
    logins = {}
    for each in credentials:
        site = RequestTarget.of(each.url)
        is_http = site.scheme == "http"
        login = Login(username=each.username, password=each.password, allow_http=is_http)
        logins[site.scheme, site.host, site.port] = login
        if (site.scheme, site.port) == ("http", 80):
            logins.setdefault(("https", site.host, 443), login)
    return logins


class LoginSession:
    """One login's headers and cookies. They are held in memory only, and no browser gets them."""

    def __init__(self, login: Login, cookies: Iterable[LoginCookie] = ()) -> None:
        """`cookies` are those that its form gave."""
        #: Whether it may be sent over TLS that was not verified, which is no safer than http.
        self.allows_unverified = bool(login.allow_http)
        self._headers = dict(login.headers)
        if login.kind is LoginKind.BASIC:
            pair = f"{login.username}:{login.password}".encode(errors="surrogateescape")
            self._headers["Authorization"] = f"Basic {b64encode(pair).decode()}"
        strict = DefaultCookiePolicy.DomainStrictNonDomain
        self._jar = CookieJar(DefaultCookiePolicy(strict_ns_domain=strict))
        for cookie in (*login.cookies, *cookies):
            self._set_cookie(f"https://{cookie.domain.lstrip('.')}/", _set_cookie_header(cookie))
        self._has_served_page = False
        self._secrets = LRUCache[bytes, None](_MAX_SPELLINGS)
        # The last word of a header's value is its token, as after `Bearer`.
        words = ((name.lower(), v.split(" ")[-1]) for name, v in self._headers.items() if v)
        self._fixed_secrets = [
            *(w for n, w in words if _TOKEN.match(w) or (n == "authorization" and len(w) > 7)),
            *filter(_PASSWORD.match, [login.password]),
        ]
        self._note_secrets()

    @property
    def has_cookies(self) -> bool:
        return any(not cookie.is_expired(int(time.time())) for cookie in self._jar)

    def add_to(self, request: bytes, target: RequestTarget) -> tuple[bytes, tuple[str, ...]]:
        """The request to send, and the names of the headers that were added or changed."""
        # A page's script may send a token of its own.
        headers = {n: v for n, v in self._headers.items() if header_value(request, n) is None}
        with_cookies = Request(target.origin + target.path)
        self._jar.add_cookie_header(with_cookies)
        if cookies := with_cookies.get_header("Cookie"):
            ours = {pair.partition("=")[0] for pair in cookies.split("; ")}
            given = (header_value(request, "Cookie") or "").split("; ")
            others = [pair for pair in given if pair and pair.partition("=")[0] not in ours]
            headers["Cookie"] = "; ".join([cookies, *others])
        return with_headers(request, headers), tuple(headers)

    def withhold(self, exchange: HttpExchange, added: tuple[str, ...]) -> HttpExchange:
        """Take the response's cookies, and return the exchange as it may be stored."""
        request, ask_again = exchange.request, self._take_cookies(exchange)
        names = dict.fromkeys((*self._headers, "Authorization"))
        if own := [name for name in names if header_value(request, name) is not None]:
            request = without_header_lines(request, {name.lower().encode() for name in own})
        return replace(
            without_secrets(exchange, list(self._secrets)),
            request=request,
            withheld_from_request=(*added, *own),
            has_login=True,
            ask_again=ask_again,
        )

    def _take_cookies(self, exchange: HttpExchange) -> bool:
        """Returns whether a redirect gave a new cookie, with which its URL may not redirect.

        Later pages only renew cookies, or a link such as /language/en would change all the rest.
        """
        before = {cookie.name for cookie in self._jar}
        target = exchange.head.redirect(exchange.url)
        takes_new = (not self._has_served_page or target == exchange.url) and exchange.status < 400
        for header in exchange.head.get_all("set-cookie")[:_MAX_COOKIES]:
            is_known = header.partition("=")[0].strip() in before
            has_room = takes_new and len(self._jar) < _MAX_COOKIES
            if len(header) <= _MAX_COOKIE and (is_known or has_room):
                self._set_cookie(exchange.url, header)
                self._note_secrets()
        is_page = exchange.status == 200 and exchange.head.mime == "text/html"
        self._has_served_page |= is_page and not exchange.url.endswith("/robots.txt")
        return bool(target) and any(cookie.name not in before for cookie in self._jar)

    def _set_cookie(self, url: str, header: str) -> None:
        headers = Message()
        headers["Set-Cookie"] = header
        self._jar.extract_cookies(addinfourl(BytesIO(), headers, url), Request(url))  # type: ignore[arg-type]

    def _note_secrets(self) -> None:
        values = (c.value or "" for c in self._jar if len(self._jar) == 1 or _is_session(c))
        tokens = filter(_TOKEN.match, (value.strip('"') for value in values))
        for secret in (*tokens, *self._fixed_secrets):
            self._secrets.update(dict.fromkeys(spellings(secret)))


def _is_session(cookie: Cookie) -> bool:
    is_http_only = any(map(cookie.has_nonstandard_attr, ("HttpOnly", "httponly", "HTTPOnly")))
    return is_http_only or bool(_SESSION_NAME.search(cookie.name))


def _set_cookie_header(cookie: LoginCookie) -> str:
    parts = [
        f"{cookie.name}={cookie.value}".encode().decode("latin-1"),
        f"Path={cookie.path}",
        f"Domain={cookie.domain}" if cookie.domain.startswith(".") else "",
        f"Expires={formatdate(cookie.expires, usegmt=True)}" if cookie.expires else "",
        "Secure" * cookie.is_secure,
        "HttpOnly" * cookie.is_http_only,
    ]
    return "; ".join(filter(None, parts))
