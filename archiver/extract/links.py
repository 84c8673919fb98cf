"""Links as they are written, and their resolution to URLs as in a browser."""

import re
from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from archiver.extract.charset import UTF8, codec
from archiver.urls import normalize

#: Servers refuse longer request lines.
MAX_URL_LENGTH = 8192
#: For each track of a stream: the first segments of one that has an end, the last of a live one.
MAX_SEGMENTS, MAX_LIVE_SEGMENTS = 10_000, 30


class LinkKind(StrEnum):
    """How a body refers to a URL."""

    #: A navigation link: an anchor, an entry of a feed or sitemap, a script's `location`.
    LINK = "link"
    #: A meta refresh or a Refresh header.
    REFRESH = "refresh"
    FRAME = "frame"
    EMBED = "embed"
    #: A string in a script, JSON or a `data-` attribute that looks like the URL of an embed.
    GUESS = "guess"
    SITEMAP = "sitemap"
    #: Such a string that looks like the URL of a page, or a URL that is printed in a PDF.
    GUESSED_LINK = "guessed-link"
    #: A stream's video, audio or subtitle playlist.
    TRACK = "track"
    #: A stream's media segment, initialization segment or key.
    SEGMENT = "segment"

    @property
    def is_embed(self) -> bool:
        """Whether the page needs it to render."""
        return self in _EMBEDS

    @property
    def is_guess(self) -> bool:
        return self is LinkKind.GUESS or self is LinkKind.GUESSED_LINK

    @property
    def hop(self) -> str:
        """Its letter in Heritrix's hop paths."""
        return _HOPS[self]


_EMBEDS = frozenset(
    {LinkKind.FRAME, LinkKind.EMBED, LinkKind.GUESS, LinkKind.TRACK, LinkKind.SEGMENT}
)
_HOPS = dict(zip(LinkKind, "LREEXMXEE", strict=True))


class Link(NamedTuple):
    """A reference from a body to a URL."""

    url: str
    kind: LinkKind = LinkKind.LINK
    anchor: str = ""
    #: The link's own rel=nofollow, ugc or sponsored.
    nofollow: bool = False


_EMBEDDING_RELATIONS = frozenset(
    {"stylesheet", "icon", "apple-touch-icon", "apple-touch-icon-precomposed", "mask-icon"}
    | {"preload", "modulepreload", "manifest", "image_src"}
)
#: These name a host or a service, and no document.
_IGNORED_RELATIONS = frozenset(
    {"dns-prefetch", "preconnect", "pingback", "webmention", "edituri", "profile", "hub"}
)
_REFRESH = re.compile(
    r"""\s*[\d.]++\s*+[;,]?\s*+(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.*))""", re.I | re.S
)
#: Longer links, such as data: URLs, would fill the cache with bytes.
_CACHED_LENGTH = 500
#: A relative path with nothing in it to escape, resolve or remove.
_PLAIN_PATH = re.compile(r"(?:[\w-][\w.-]*+/?)++", re.ASCII)
_ASCII = bytes(range(128))


@lru_cache(maxsize=1024)
def _relation_kind(relation: str) -> tuple[LinkKind | None, bool]:
    """The kind of link that a `rel` makes, and whether it has `nofollow`."""
    words = set(relation.lower().split())
    if words & _EMBEDDING_RELATIONS:
        return LinkKind.EMBED, False
    if words & _IGNORED_RELATIONS or relation.lower().startswith("schema."):
        return None, False
    return LinkKind.SITEMAP if "sitemap" in words else LinkKind.LINK, "nofollow" in words


def of_relation(url: str, relation: str) -> Link | None:
    """The link of a `<link>` element or a Link header with this `rel`, if it names a document."""
    kind, nofollow = _relation_kind(relation[:200])
    return Link(url, kind, "", nofollow) if kind else None


def of_refresh(content: str) -> Link | None:
    """The target in `5; url=/next`."""
    found = _REFRESH.match(content)
    url = found and (found[1] or found[2] or found[3])
    return Link(url, LinkKind.REFRESH) if url else None


def resolve(
    links: Iterable[tuple[str, LinkKind, str, bool]],
    url: str,
    base: str | None = None,
    charset: str = UTF8,
    limit: int | None = None,
) -> list[Link]:
    """The links of a page at `url`, in normal form, once for each target and kind.

    `base` is the page's `<base href>`. What is not an http(s) URL is left out.
    """
    page = (base and normalize(base, url)) or normalize(url) or ""
    folder = page[: page.partition("?")[0].rfind("/") + 1]
    found: dict[tuple[str, LinkKind], Link] = {}
    for written, kind, anchor, nofollow in links:
        written = written.partition("#")[0]
        # An absolute URL is cached once for all sites.
        start = "" if written.startswith(("http://", "https://")) else folder
        target = _from_folder(written, start, charset) if len(written) < _CACHED_LENGTH else ""
        if target == "":
            reference = _reference(written, charset)
            target = normalize(reference, page) if reference else None
        if target is None:
            continue
        if earlier := found.get((target, kind)):
            anchor, nofollow = earlier.anchor or anchor, earlier.nofollow and nofollow
        elif len(found) == limit:
            break
        found[target, kind] = Link(target, kind, anchor, nofollow)
    return list(found.values())


@lru_cache(maxsize=8192)
def _from_folder(written: str, folder: str, charset: str) -> str | None:
    """A link's URL from any page of a folder; or "" if that depends on the page."""
    if not (link := _reference(written, charset)):
        return None
    if link[0] == "?" or link[0] < " " or link.endswith(":") or ":?" in link:
        return ""
    return folder + link if folder and _PLAIN_PATH.fullmatch(link) else normalize(link, folder)


def _reference(written: str, charset: str) -> str:
    """A link as a browser would resolve it; or "" if it is too long."""
    link = written.strip(" \t\n\r\f")
    if len(link) > MAX_URL_LENGTH:
        return ""
    is_legacy = not (link.isascii() or charset.startswith("utf"))
    return _with_legacy_query(link, charset) if is_legacy else link


def _with_legacy_query(written: str, charset: str) -> str:
    """Browsers send a path in UTF-8, but a query in the page's own charset."""
    path, mark, query = written.partition("?")
    encode = codec(charset).encode

    def escape(run: re.Match[str]) -> str:
        raw = encode(run[0], "xmlcharrefreplace")[0]
        return quote(re.sub(rb"&#(\d+);", rb"%26%23\1%3B", raw), safe=_ASCII)

    return path + mark + re.sub(r"[^\0-\x7f]+", escape, query)
