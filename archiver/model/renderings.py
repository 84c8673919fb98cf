"""Renderings: the text and the screenshot of a page, as a browser showed it when it was captured.

Each is a `resource` record with Browsertrix's name, such as `urn:text:https://a.pt/`. Its row in
the catalog has the page's URL key, so whatever applies to a range of keys covers it too.
"""

import hashlib
import re
from collections.abc import Iterable, Sequence
from datetime import timedelta
from enum import StrEnum
from typing import Protocol, TypeVar
from urllib.parse import urldefrag

from archiver.model.capture import Capture
from archiver.model.dates import to_datetime
from archiver.urls import surt_key

#: Browsertrix dates a rendering when it is made, which is after the page has loaded.
MAX_DELAY = timedelta(minutes=30)
PAGE_TYPES = ("text/html", "application/xhtml+xml")
#: An imported record may hold anything, and the portal must never serve an archived script.
PICTURE_TYPES = ("image/jpeg", "image/png", "image/webp")
_URI = re.compile(r"urn:(text|textFinal|view):((?i:https?)://.*)", re.S)


class RenderingKind(StrEnum):
    """What a rendering holds. The value is its name in the record's URI."""

    TEXT = "text"
    #: Browsertrix's text after it has scrolled the page, where that changed the text.
    FINAL_TEXT = "textFinal"
    SCREENSHOT = "view"

    def uri(self, page_url: str) -> str:
        return f"urn:{self.value}:{page_url}"


#: In order of preference.
TEXT_KINDS = (RenderingKind.FINAL_TEXT, RenderingKind.TEXT)


def split_uri(uri: str) -> tuple[RenderingKind, str] | None:
    """A rendering's kind and its page's URL, with any fragment. None for any other URI."""
    found = _URI.match(uri)
    return (RenderingKind(found[1]), found[2]) if found else None


def record_key(uri: str) -> str:
    """The URL key of a record: that of its own URL or, for a rendering, of its page's."""
    parts = split_uri(uri)
    return surt_key(parts[1] if parts else uri)


class DatedRecord(Protocol):
    """The fields of a capture that pair a rendering with its page."""

    @property
    def url(self) -> str: ...
    @property
    def timestamp(self) -> str: ...
    @property
    def file(self) -> str: ...
    @property
    def offset(self) -> int: ...


_Record = TypeVar("_Record", bound=DatedRecord)


def page_of(rendering: DatedRecord, pages: Iterable[_Record]) -> _Record | None:
    """The capture that a rendering shows, among the web pages that have its URL key."""
    url, made = urldefrag(rendering.url.split(":", 2)[2]).url, to_datetime(rendering.timestamp)

    def closeness(page: _Record) -> tuple[object, ...]:
        precedes = page.file == rendering.file and page.offset < rendering.offset
        return page.url == url, page.timestamp, precedes, page.file, page.offset

    earlier = (p for p in pages if timedelta() <= made - to_datetime(p.timestamp) <= MAX_DELAY)
    return max(earlier, key=closeness, default=None)


def best(renderings: Sequence[_Record], *kinds: RenderingKind) -> _Record | None:
    """Of one capture's renderings, the latest of the first kind that there is.

    Browsertrix also visits a page's hash routes, but the page's own rendering comes first.
    """
    for kind in kinds:
        if found := [each for each in renderings if each.url.startswith(kind.uri(""))]:
            return max(found, key=lambda each: (-len(each.url), each.timestamp, each.offset))
    return None


def texts(renderings: Sequence[_Record]) -> list[_Record]:
    """Of one capture's renderings, the best text of the page, then that of each hash route."""
    routes: dict[str, list[_Record]] = {}
    for each in renderings:
        routes.setdefault(each.url.partition("#")[2], []).append(each)
    return [text for route in sorted(routes) if (text := best(routes[route], *TEXT_KINDS))]


def texts_digest(records: Iterable[Capture]) -> str:
    """Tells apart the captures of one body that showed different texts. Empty for no texts."""
    digests = " ".join(record.sha256 or "" for record in records)
    return digests and hashlib.sha256(digests.encode()).hexdigest()[:16]
