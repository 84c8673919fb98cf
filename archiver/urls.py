"""URL normal forms, which identify a URL, and SURT keys, by which captures are looked up."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import ada_url

from archiver.errors import UsageError

if TYPE_CHECKING:
    from tldextract import TLDExtract

# PostgreSQL refuses an index entry over 2,704 bytes.
MAX_KEY_LENGTH = 2000

_WEB = ("http://", "https://")
_SCHEME = re.compile(r"(https?):/*", re.I)
_OTHER_SCHEME = re.compile(r"[a-z][a-z0-9+-]*:(?!\d+(?:[/?#]|$))", re.I)
_SITE = re.compile(r"[^/]*//(?:[^/?#]*@)?(\[[^\]]*\]|[^/:?#]*)")
_USERINFO = re.compile(r"\A((?:urn:\w+:)?[a-z][a-z0-9+.-]*://)[^/?#]*@", re.I)
_SESSION_HINT = re.compile(r"sess|sid=|cftoken=|aspxauto|/\(", re.I)
# ASP.NET without cookies writes /(X(1)S(session)A(visitor)F(ticket))/, or some of those parts.
_SESSION_IN_PATH = re.compile(
    r";(?:jsessionid|phpsessid)=[^/;]*"
    r"|/\((?:(?:(?-i:[AFSX])\([\w-]+\)|x\(1\)|[a-z]\([0-9a-z]{24}\))+|[0-9a-z]{24})\)(?=/)",
    re.I,
)
# `sid` and `sessionid` also name stories and conference sessions, so only a long token counts, and
# not one that reads as a record's id: 24 hex digits as in MongoDB, a number, or a run of words.
_SESSION_IN_QUERY = re.compile(
    r"(?:jsessionid|phpsessid|aspsessionid[a-z]*|oscsid|zenid|cfid|cftoken)=.*"
    r"|aspxautodetectcookiesupport=.*"
    r"|(?:sid|sessid|session_?id)="
    r"(?:[0-9a-z]{32}|(?!(?:[0-9a-f]{24}|[0-9]+|[a-z]+)\Z)[0-9a-z]{24,})",
    re.I,
)
#: A host, a path and a query in which the surt library would decode, resolve or remove nothing.
_PLAIN = re.compile(
    r"https?://((?:[a-z0-9-]+\.)+[a-z]+)((?:/[A-Za-z0-9_~-][A-Za-z0-9_.~-]*)*)/?"
    r"(?:\?(?!(?i:.*(?:sid=|sessionid|cfid=)))([A-Za-z0-9_.~=&+,:/-]+))?"
)
_WWW = re.compile(r"www(\d*)\.(.+\..+)")
_KEY_HOST = re.compile(r"[^):]*(?=(?::\d+)?\))")


def normalize(link: str, base: str | None = None) -> str | None:
    """The WHATWG form, with no password, fragment or session id; None if not an http(s) URL."""
    try:
        url = ada_url.join_url(base, link) if base else ada_url.normalize_url(link)
    except ValueError:
        return None
    if not url.startswith(_WEB):
        return None
    url = without_userinfo(url.partition("#")[0])
    return _without_session(url) if _SESSION_HINT.search(url) else url


def without_userinfo(url: str) -> str:
    """`url` without its `user:password@`, and otherwise as it is written."""
    return _USERINFO.sub(r"\1", url) if "@" in url else url


def _without_session(url: str) -> str:
    path, mark, query = url.partition("?")
    kept = [pair for pair in query.split("&") if not _SESSION_IN_QUERY.fullmatch(pair)]
    return _SESSION_IN_PATH.sub("", path) + (mark + "&".join(kept) if kept else "")


def typed_url(text: str) -> str:
    """The URL for a user's input, which may lack its scheme. Any password is removed."""
    return without_userinfo(typed_url_with_userinfo(text))


def typed_url_with_userinfo(text: str) -> str:
    """As `typed_url`, for the caller that needs the user name and the password."""
    url = text.strip()
    if scheme := _SCHEME.match(url):
        url = f"{scheme[1]}://{url[scheme.end() :]}"
    elif not _OTHER_SCHEME.match(url):
        url = "http://" + url.removeprefix("//")
    try:
        url = ada_url.normalize_url(url).partition("#")[0]
    except ValueError:
        url = ""
    if not url.startswith(_WEB):
        raise UsageError(f"{text!r} is not a web address. Write it like https://example.pt/page.")
    return url


def site(url: str) -> str:
    """The host name of an absolute URL, without its port or a final dot."""
    found = _SITE.match(url)
    return found[1].lower().rstrip(".") if found else ""


@cache
def _suffix_list() -> "TLDExtract":
    from tldextract import TLDExtract

    # Use only the bundled list: by default tldextract downloads one.
    return TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)


@lru_cache(maxsize=20_000)
def registered_domain(host: str) -> str:
    """The registered domain: `a.com.pt` for `www.a.com.pt`; `a.blogspot.com` for itself."""
    parts = _suffix_list()(host)
    if parts.suffix or not parts.subdomain:
        return parts.top_domain_under_public_suffix or host
    return ".".join(host.split(".")[-2:])


def has_public_suffix(host: str) -> bool:
    """Whether the host ends in a real top-level domain, as `a.pt` does and `node.js` does not."""
    return bool(_suffix_list()(host).suffix)


def without_www(host: str) -> str:
    """`a.pt` for `www.a.pt` and `www2.a.pt`. In `www.pt` and `www24.com.pt` it names the site."""
    found = _WWW.fullmatch(host)
    # A public suffix that has a site of its own, as gov.uk does, serves it at plain `www`.
    return host if not found or (found[1] and is_public_suffix(found[2])) else found[2]


@lru_cache(maxsize=20_000)
def is_public_suffix(host: str) -> bool:
    return _suffix_list()(host).suffix == host


def surt_key(url: str) -> str:
    """The URL's key in the archive: pywb's, but with a `www` label kept where it names the site.

    A very long key is truncated and ends in a hash. A change to any key needs a migration.
    """
    if plain := _PLAIN.fullmatch(url):
        # The common case, which avoids the surt library's import and most of its time.
        key = f"{_key_host(plain[1])}){plain[2].lower() or '/'}"
        if query := plain[3]:
            key += "?" + "&".join(sorted(query.lower().split("&"), key=lambda a: a.split("=", 1)))
    else:
        key = _library_key(url, drop_www=False)
        if found := _KEY_HOST.match(key):
            key = _key_host(".".join(reversed(found[0].split(",")))) + key[found.end() :]
    if len(key) > MAX_KEY_LENGTH:
        return key[: MAX_KEY_LENGTH - 41] + "#" + hashlib.sha1(key.encode()).hexdigest()
    return key


def pywb_key(url: str) -> str:
    """The key under which pywb looks for this URL, for the indexes that other tools read."""
    return _library_key(url, drop_www=True)


@lru_cache(maxsize=1000)
def _key_host(host: str) -> str:
    return ",".join(reversed(without_www(host).split(".")))


def _library_key(url: str, *, drop_www: bool) -> str:
    from urllib.parse import quote

    import surt

    raw = without_userinfo(url).encode("utf-8", "surrogateescape")
    try:
        key: bytes = surt.surt(raw, host_massage=drop_www)
    except (ValueError, AttributeError, TypeError):
        # Old collections hold URLs that nothing can parse. They still need a key.
        key = raw.lower()
    return quote(key, safe=bytes(range(0x21, 0x7F)))


class Match(StrEnum):
    """The match type of a URL query, as in the CDX API."""

    EXACT = "exact"
    PREFIX = "prefix"
    HOST = "host"
    DOMAIN = "domain"


@dataclass(frozen=True, slots=True)
class KeyRange:
    """The SURT keys from `low`, included, to `high`, excluded. Keys are printable ASCII."""

    low: str
    high: str

    @classmethod
    def exactly(cls, key: str) -> "KeyRange":
        return cls(key, key + " ")

    @classmethod
    def starting(cls, prefix: str) -> "KeyRange":
        return cls(prefix, prefix + "\x7f")

    def __contains__(self, key: str) -> bool:
        return self.low <= key < self.high

    def overlaps(self, other: "KeyRange") -> bool:
        return self.low < other.high and other.low < self.high


def join_ranges(ranges: Iterable[KeyRange]) -> tuple[KeyRange, ...]:
    """Sort the ranges, and merge those that overlap."""
    joined: list[KeyRange] = []
    for keys in sorted(ranges, key=lambda keys: keys.low):
        if joined and joined[-1].overlaps(keys):
            joined[-1] = KeyRange(joined[-1].low, max(joined[-1].high, keys.high))
        else:
            joined.append(keys)
    return tuple(joined)


def expand_wildcard(text: str, match: Match | None = None) -> tuple[str, Match]:
    """Read `*.a.pt` as a domain and `a.pt/news/*` as a prefix, as the CDX APIs do."""
    text = text.strip()
    if text.startswith("*.") and match in (None, Match.DOMAIN):
        return text[2:].rstrip("/*"), Match.DOMAIN
    if text.endswith("*") and match in (None, Match.PREFIX):
        return text[:-1], Match.PREFIX
    return text, match or Match.EXACT


def key_ranges(text: str, match: Match = Match.EXACT) -> tuple[KeyRange, ...]:
    """The key ranges that a user's URL matches, in ascending order."""
    url = typed_url(text.strip().lstrip(".") if match is Match.DOMAIN else text)
    key = surt_key(url)
    if match is Match.EXACT:
        return (KeyRange.exactly(key),)
    if match is Match.PREFIX:
        if url.endswith("/") and not key.endswith("/"):
            # SURT drops a final slash, but /news/ must not cover /newsletter.
            return KeyRange.exactly(key), KeyRange.starting(key + "/"), KeyRange.starting(key + "?")
        return (KeyRange.starting(key),)
    host = re.sub(r":\d+$", "", key.partition(")")[0])
    starts = [host + ")", host + ":"]
    if match is Match.DOMAIN:
        name = site(url)
        # www.com.pt has the key of com.pt, but the other sites under com.pt are not its own.
        is_registered = without_www(name) != name and is_public_suffix(without_www(name))
        starts.append(host + (",www," if is_registered else ","))
    return tuple(map(KeyRange.starting, sorted(starts)))
