"""Parses the exclusions that an operator types, and refuses those that can match nothing."""

import mimetypes
import re
from collections.abc import Collection

from archiver.errors import UsageError
from archiver.model.progress import Exclusion
from archiver.urls import Match, site, typed_url
from spiders.scope.rules import path_of

_SCHEME = re.compile(r"https?://", re.I)
_ANY_HOST = r"[^/]+"
_HOST = re.compile(r"[a-z0-9_.-]+|\[.*\]")
_LOOKS_LIKE_A_REGEX = re.compile(r"\\|\.[*+]|^\^|\$$")
_SCRIPT_SUFFIXES = ("php", "asp", "aspx", "jsp", "js", "gz")
_PATTERN_ADVICE = "give it as a regular expression (--pattern)"


def parse_pattern(text: str) -> Exclusion:
    try:
        re.compile(text)
    except re.error as error:
        raise UsageError(f"{text!r} is not a regular expression: {error}.") from None
    if "|" not in text and re.match(r"\^(?!h)[\w/](?![?*])", text):
        raise UsageError(
            f"{text!r} would match nothing: a pattern is tried on the whole URL, which starts "
            "with http. Leave out the ^."
        )
    if not text.isascii() and not re.search(r"[|\[]", text):
        raise UsageError(
            f"{text!r} would match nothing: URLs are compared in ASCII, with %C3%A9 for é and "
            "xn-- host names. Write it so, or give it as an address."
        )
    return Exclusion(text, None)


def parse_address(text: str, match: Match | None, tlds: Collection[str]) -> Exclusion:
    """An address, a path on every site such as `/images/`, or either with `*` for anything.

    `tlds` are those that may be excluded whole, as `*.com`.
    """
    text = text.strip()
    if _LOOKS_LIKE_A_REGEX.search(text.removesuffix(".*")):
        raise UsageError(f"{text!r} is not an address. To match it in URLs, {_PATTERN_ADVICE}.")
    if text.startswith(("/", "*/")) and not text.startswith("//"):
        if match in (Match.HOST, Match.DOMAIN):
            raise UsageError(f"{text!r} is a path, and names no {match}. Write one like guia.pt.")
        is_anywhere = text.startswith("*")
        return _wildcard(_ANY_HOST + ".*" * is_anywhere, text.removeprefix("*"), match)
    scheme = found[0] if (found := _SCHEME.match(text)) else ""
    address = text.removeprefix(scheme)
    has_subdomains = address.startswith(("*.", "."))
    address = address.removeprefix("*").removeprefix(".") if has_subdomains else address
    is_open_ended = address.endswith("*")
    url = typed_url(scheme + address.rstrip("*"))
    _check_host(text, site(url), tlds, is_known_host=bool(scheme) or match is Match.DOMAIN)
    path = url[url.find("/", 8) :]
    if has_subdomains and path == "/":
        if match is Match.EXACT:
            raise UsageError(f"{text!r} stands for a whole domain, not for one page.")
        return Exclusion(url, Match.DOMAIN)
    if match in (Match.HOST, Match.DOMAIN):
        return Exclusion(url, Match.DOMAIN if has_subdomains else match)
    if has_subdomains or "*" in path:
        name = site(url) if has_subdomains else site(url).removeprefix("www.")
        subdomains = r"(?:[^/]+\.)?" if has_subdomains else r"(?:www\.)?"
        return _wildcard(
            rf"{subdomains}{re.escape(name)}(?::\d+)?", path + "*" * is_open_ended, match
        )
    if is_open_ended:
        return Exclusion(url, Match.PREFIX)
    is_site = path_of(url) == "/" and "?" not in url
    return Exclusion(url, match or (Match.HOST if is_site else Match.PREFIX))


def _wildcard(host_pattern: str, path: str, match: Match | None) -> Exclusion:
    encoded = typed_url(f"http://host{path}").removeprefix("http://host")
    if not encoded.strip("/*") and match is not Match.EXACT:
        raise UsageError("That would exclude every URL. Name a site or a folder.")
    first, *others = map(re.escape, encoded.rstrip("*").split("*"))
    # Each piece but the last is taken where it first fits, so that no URL makes matching slow.
    rest = "".join(f"(?>.*?{piece})" for piece in others[:-1]) + "".join(
        f".*{piece}" for piece in others[-1:]
    )
    end = "$" if match is Match.EXACT and not encoded.endswith("*") else ""
    return Exclusion(f"(?i)^https?://{host_pattern}{first}{rest}{end}", None)


def _check_host(text: str, host: str, tlds: Collection[str], *, is_known_host: bool) -> None:
    if not _HOST.fullmatch(host):
        raise UsageError(
            f"{text!r} would match nothing: in a site's name, * can only stand for the "
            f"subdomains, as in *.guia.pt. For anything else, {_PATTERN_ADVICE}."
        )
    suffix = host.rpartition(".")[2]
    if is_known_host or host == "localhost" or host.startswith("["):
        return
    if suffix in tlds and ("." in host or text.startswith(("*.", "."))):
        return
    # Python's own table, not the system's, which lists .com and .org. Two letters are a country.
    file_suffixes = mimetypes.MimeTypes().types_map[True]
    is_file = suffix in _SCRIPT_SUFFIXES or (len(suffix) > 2 and f".{suffix}" in file_suffixes)
    if is_file or "." not in host:
        raise UsageError(
            f"{text!r} names no site, so it would match nothing. Write guia.pt/images/ for a "
            "folder of one site, /images/ for that folder on every site, or /*.pdf for a kind of "
            "file. For a whole TLD, choose the match domain (--match domain)."
        )
