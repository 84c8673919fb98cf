"""The unit of the index: one content at one URL, with all its captures."""

import json
from dataclasses import dataclass, fields
from typing import NamedTuple
from urllib.parse import quote, unquote

from archiver import urls
from archiver.model.places import Place
from archiver.model.rules import AccessFilter
from archiver.search.query.capture_range import ALWAYS, CaptureRange

#: At most this much of a score is for recency, so that of equal versions the latest wins.
_RECENCY = 0.02
_RECENCY_DAYS = (1990 * 372, 2060 * 372)


class VersionCapture(NamedTuple):
    """One capture of a version."""

    timestamp: str
    url: str
    crawl: str
    series: str
    digest: str


class AnchorSource(NamedTuple):
    """A capture that an anchor text came from."""

    urlkey: str
    timestamp: str
    #: Its name or its uid.
    crawl: str
    #: The SHA-256 of every content that the key had in that second.
    contents: list[str]

    @classmethod
    def decode(cls, text: str) -> "AnchorSource":
        key, timestamp, *contents = text.split()
        # A link analysis by an earlier release names no crawl.
        crawl = unquote(contents.pop()[1:]) if contents and contents[-1][0] == "@" else ""
        return cls(key, timestamp, crawl, contents)

    def encode(self) -> str:
        """Link analysis writes the same in SQL."""
        return " ".join((self.urlkey, self.timestamp, *self.contents, "@" + quote(self.crawl)))

    def is_hidden(self, access_filter: AccessFilter) -> bool:
        key, timestamp, crawl, contents = self
        return any(access_filter.hides(key, timestamp, each, crawl) for each in contents or [""])


class Anchor(NamedTuple):
    """The text of links to a version."""

    text: str
    #: A few of the captures that hold such a link, each as an encoded `AnchorSource`.
    sources: tuple[str, ...]

    def is_shown(self, access_filter: AccessFilter) -> bool:
        return not all(AnchorSource.decode(each).is_hidden(access_filter) for each in self.sources)


class StoredText(NamedTuple):
    """What the index keeps of a version's text, for snippets."""

    body: str
    meta: str = ""
    menus: str = ""
    is_whole: bool = True

    @classmethod
    def decode(cls, stored: str) -> "StoredText":
        body, meta, menus, cut = stored.rsplit("\0", 3)
        return cls(body, meta, menus, not cut)

    def encode(self) -> str:
        return "\0".join((*self.passages, "" if self.is_whole else "cut"))

    @property
    def passages(self) -> tuple[str, ...]:
        """In the order in which a snippet is looked for."""
        return self.body, self.meta, self.menus

    def opening(self, length: int) -> "StoredText":
        """The description, and the body up to the last space before this length."""
        body = self.body[:length]
        if len(self.body) > length and (space := body.rfind(" ", length - 64)) > 0:
            body = body[:space]
        return StoredText(body, self.meta, is_whole=False)


@dataclass(frozen=True, slots=True, kw_only=True, weakref_slot=True)
class PageVersion:
    """One content at one URL, with all its captures."""

    #: Changes whenever anything in its entry would.
    stamp: int
    urlkey: str
    sha256: str
    title: str
    mime: str
    language: str | None
    #: Its language's stemmer; the national language's, if the text is too short for detection.
    stemming: str
    size: int
    #: Oldest first.
    captures: tuple[VersionCapture, ...]
    anchors: tuple[Anchor, ...]
    #: The shares by which the page's PageRank and persistence raise its score.
    pagerank: float
    persistence: float
    #: The digest of the text that a browser showed, since one body can show many. Else empty.
    rendered: str = ""
    #: Its coordinates, then the places that it names.
    places: tuple[Place, ...] = ()

    @classmethod
    def decode(cls, record: str) -> "PageVersion":
        captures, anchors, places, *values = json.loads(record)
        return cls(
            captures=tuple(map(VersionCapture._make, captures)),
            anchors=tuple(Anchor(text, tuple(sources)) for text, sources in anchors),
            places=tuple(map(Place._make, places)),
            **dict(zip(_PLAIN_FIELDS, values, strict=True)),
        )

    def encode(self) -> str:
        values = [getattr(self, name) for name in (*_NESTED_FIELDS, *_PLAIN_FIELDS)]
        return json.dumps(values, separators=(",", ":"))

    @property
    def site(self) -> str:
        return site_name(self.captures[-1].url)

    @property
    def priors(self) -> dict[str, float]:
        t = self.captures[-1].timestamp
        day = int(t[:4]) * 372 + int(t[4:6]) * 31 + int(t[6:8]) + int(t[8:10]) / 24
        start, end = _RECENCY_DAYS
        recency = _RECENCY * min(max((day - start) / (end - start), 0), 1)
        return {"pagerank": self.pagerank, "persistence": self.persistence, "recency": recency}

    def visible_captures(
        self, access_filter: AccessFilter, window: CaptureRange = ALWAYS
    ) -> list[VersionCapture]:
        """The captures in a window that the filter does not hide."""
        return [
            each
            for each in self.captures
            if window.holds(each.timestamp, each.crawl, each.series)
            and not access_filter.hides(self.urlkey, each.timestamp, self.sha256, each.crawl)
        ]


_NESTED_FIELDS = "captures", "anchors", "places"
_PLAIN_FIELDS = [f.name for f in fields(PageVersion) if f.name not in _NESTED_FIELDS]


def site_name(url: str) -> str:
    return urls.without_www(urls.site(url))


def language_number(code: str | None) -> int:
    """A short code as a number from which `language_code` reads it back."""
    return int.from_bytes((code or "").encode("ascii", "replace")[:7])


def language_code(number: int) -> str:
    return number.to_bytes(7).lstrip(b"\0").decode()
