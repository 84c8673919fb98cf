"""Finds the archived URL inside one of this archive's replay or portal URLs."""

import re
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import parse_qs, unquote, urlsplit

from archiver.errors import UsageError
from archiver.settings.serving import ServeSettings
from archiver.urls import Match, site, typed_url

_REPLAY = re.compile(r"/web/(?:timemap/\w+/)?(?:(\d{0,17})(?:\*|[a-z]{2,4}_)?/)?(.+)", re.S)
_ESCAPED = re.compile(r"https?%3A", re.I)
_LOOPBACK = re.compile(r"localhost|127(?:\.\d+){3}|\[::1?\]|0\.0\.0\.0")
_LISTING_ROUTES = ("search", "history", "sites", "trends")
#: The parameter that names the page, on the portal's routes that do not call it `url`.
_PARAMETERS = {"search": "q", "site": "host", "textextracted": "m", "textsearch": "versionHistory"}


def page_shown(
    text: str, serve: ServeSettings, is_archived: Callable[[str, Match], bool]
) -> tuple[str, Match | None] | None:
    """The URL that `text` shows, with `Match.HOST` for a site's page on the portal.

    None if `text` is an ordinary URL. Raises if it is a portal URL that shows no single page.
    """
    text = text.strip()
    try:
        url = typed_url(f"localhost{text}" if re.match("/[^/]", text) else text)
    except UsageError:
        return None
    bases = [typed_url(base) for base in (serve.portal_url, serve.replay_url) if base]
    if is_archived(url, Match.EXACT) and not any(map(url.startswith, bases)):
        return None
    # A library's own site may share the host, so a base URL's path must match too.
    is_this_archive = any(
        _without_scheme(url).startswith(_without_scheme(base)) for base in bases
    ) or (
        bool(_LOOPBACK.fullmatch(site(url)) or site(url) == serve.host)
        and not is_archived(url, Match.HOST)
    )
    found = _embedded_url(url)
    if found and (is_this_archive or found[2] or is_archived(found[0], found[1] or Match.EXACT)):
        return found[:2]
    if is_this_archive and urlsplit(url).path.strip("/") in _LISTING_ROUTES:
        raise UsageError(
            "That is a page of this archive's portal, and it shows no one archived page. "
            "Open the page to hide, and give its address."
        )
    return None


def _without_scheme(url: str) -> str:
    return url.partition("://")[2]


def _embedded_url(url: str) -> tuple[str, Match | None, bool] | None:
    """The URL inside `url`, its match type, and whether `url` is a replay URL by its form alone."""
    parts = urlsplit(url)
    with suppress(UsageError):
        if "/web/" in parts.path and (replayed := _REPLAY.search(url, url.find("/", 8))):
            inner = unquote(replayed[2]) if _ESCAPED.match(replayed[2]) else replayed[2]
            is_replay_url = len(replayed[1] or "") >= 14 and inner.startswith(("http:", "https:"))
            return typed_url(inner), None, is_replay_url
        route = parts.path.rpartition("/")[2]
        for value in parse_qs(parts.query).get(_PARAMETERS.get(route, "url"), ()):
            inner = re.sub(r"/\d{14}$", "", value) if route == "textextracted" else value
            if "." in site(inner := typed_url(inner)):
                return inner, Match.HOST if route == "site" else None, False
    return None
