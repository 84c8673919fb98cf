"""One pass over a page's tags, for its links and for what it declares."""

import re
from collections.abc import Iterator
from html import unescape
from urllib.parse import unquote

from archiver.extract import css, guesses, scripts, tags, tokenizer
from archiver.extract.links import Link, LinkKind, of_refresh, of_relation
from archiver.extract.mojibake import repair_mojibake

MAX_ANCHOR_LENGTH = 200

_SOURCES = frozenset({"src", "poster", "background"})
#: Used for lazy loading. Some pages keep values in them that are not URLs.
_LAZY_SOURCES = frozenset({"data-src", "data-original", "data-lazy-src"})
_SOURCE_SETS = frozenset({"srcset", "imagesrcset"})
_HANDLERS = frozenset({"onclick", "ondblclick", "onchange", "onload", "onmouseover", "onmousedown"})
_ON_ANY_TAG = _SOURCES | _SOURCE_SETS | _HANDLERS | {"style", tags.HAS_DATA}
#: The meta tags that name a page's picture, video or sound.
_MEDIA_META = frozenset(
    {
        f"og:{kind}{part}"
        for kind in ("image", "video", "audio")
        for part in ("", ":url", ":secure_url")
    }
    | {"twitter:image", "twitter:image:src", "twitter:player:stream", "msapplication-tileimage"}
    | {"image", "thumbnail", "thumbnailurl", "contenturl"}
)
_CANDIDATE = re.compile(r"(?<![^\s,])([^\s,]\S*+)(?:(?<=,)|(?:[^,(]++|\([^)]*+\)?)*+)")
_NOFOLLOW = re.compile(r"\b(?:nofollow|ugc|sponsored)\b", re.I)
_MEDIA_PARAMETERS = ("movie", "src", "url", "filename")
_MENU_ENTRY = re.compile(r"https?://|[\w./-]+\.(?:s?html?|php|aspx?)(?:\?|$)")
_INSIDE_ANCHOR = re.compile(rb"(?:[^<]++|<(?!/?[aA][\s>]|/(?:td|TD|li|LI)>))*+")
_ANY_TAG = re.compile(r"<[^<>]*+>?")
_IMG_TAG = re.compile(rb"<img\s([^>]*+)", re.I)
_ANCHOR_BYTES = 1500


class MarkupScan:
    """The unresolved links of a page in UTF-8, its `<base>`, its meta tags and some counts."""

    def __init__(self, html: bytes, *, anchors: bool = False, nested: bool = False) -> None:
        self.links: list[Link] = []
        self.base: str | None = None
        self.language: str | None = None
        #: Names, in lower case, and contents.
        self.meta: list[tuple[str, str]] = []
        self.scripts = self.images = self.images_without_alt = 0
        self.has_player = False
        for name, attributes, start, end in tags.scan(html):
            if name == b"a" or name == b"area":
                text = _anchor_text(html, start, name, attributes) if anchors else ""
                self._anchor(attributes, text)
            elif name == b"img":
                self.images += 1
                self.images_without_alt += "alt" not in attributes
            elif name == b"script" or name == b"style":
                self._code(name, attributes, html[start:end].decode(errors="replace"))
            elif "srcdoc" in attributes and not nested:
                self.links += MarkupScan(attributes["srcdoc"].encode(), nested=True).links
            elif link := self._element(name, attributes):
                self.links.append(link)
            if not _ON_ANY_TAG.isdisjoint(attributes):
                self.links += _of_attributes(name, attributes)

    def _anchor(self, attributes: dict[str, str], text: str) -> None:
        href = attributes.get("href") or attributes.get("xlink:href")
        if not href or href[0] == "#":
            return
        if ":" in href and href.lstrip()[:11].lower() == "javascript:":
            self.links += scripts.links(unquote(href), handler=True)
        else:
            nofollow = "rel" in attributes and bool(_NOFOLLOW.search(attributes["rel"]))
            self.links.append(Link(href, LinkKind.LINK, text, nofollow))

    def _code(self, name: bytes, attributes: dict[str, str], code: str) -> None:
        if name == b"style":
            self.links += css.links(code)
        elif "ld+json" in attributes.get("type", ""):
            self.links += (link for link in guesses.of_json(code) if link.kind.is_embed)
        else:
            self.scripts += 1
            self.links += scripts.links(code) if code else ()

    def _element(self, name: bytes, attributes: dict[str, str]) -> Link | None:
        get = attributes.get
        if name == b"link" and (href := get("href")):
            return of_relation(href, get("rel", ""))
        if name == b"meta" and (content := get("content")):
            key = (get("name") or get("http-equiv") or get("property", "")).strip().lower()
            self.meta.append((key, content))
            if key == "refresh":
                return of_refresh(content)
            other = get("property") or get("itemprop")
            is_media = key in _MEDIA_META or (other and other.lower() in _MEDIA_META)
            is_url = is_media and ("/" in content or "." in content)
            return Link(content, LinkKind.EMBED) if is_url else None
        if name in (b"video", b"audio") or (name == b"source" and "srcset" not in attributes):
            self.has_player = True
        elif name == b"html":
            self.language = self.language or get("lang") or get("xml:lang")
        elif name == b"base" and self.base is None:
            self.base = get("href")
        elif name == b"option" and _MENU_ENTRY.match(value := get("value", "")):
            return Link(value)
        elif url := _embedded_by(name, attributes):
            return Link(url, LinkKind.EMBED)
        return None


def _anchor_text(html: bytes, start: int, name: bytes, attributes: dict[str, str]) -> str:
    found = _INSIDE_ANCHOR.match(html, start, start + _ANCHOR_BYTES) if name == b"a" else None
    inside = found[0] if found else b""
    text = inside.decode("utf-8", "replace")
    words = unescape(_ANY_TAG.sub(" ", text) if "<" in text else text).split()
    if not words:
        image = _IMG_TAG.search(inside)
        described = tokenizer.attributes(image[1]) if image else attributes
        words = (described.get("alt") or attributes.get("title", "")).split()
    return repair_mojibake(" ".join(words)[:MAX_ANCHOR_LENGTH])


def _of_attributes(tag: bytes, attributes: dict[str, str]) -> Iterator[Link]:
    for name, value in reversed(attributes.items()):
        if name in _SOURCES:
            if value and not value.startswith("data:"):
                yield _source(tag, value)
        elif name == "style":
            yield from css.links(value)
        elif name in _HANDLERS:
            yield from scripts.links(value, handler=True)
        elif name in _SOURCE_SETS:
            yield from _source_set(value)
        elif name == tags.HAS_DATA:
            yield from _of_data(tag, attributes)


def _of_data(tag: bytes, attributes: dict[str, str]) -> Iterator[Link]:
    """The links in `data-` attributes, whose names each script chooses for itself."""
    for name, value in reversed(attributes.items()):
        if not name.startswith("data-") or not ("/" in value or "." in value or "?" in value):
            continue
        if value.startswith("data:") and not name.endswith("set"):
            continue
        if name in _LAZY_SOURCES:
            yield _source(tag, value)
        elif name.endswith(("srcset", "bgset")):
            yield from _source_set(value)
        elif value[0] in "{[":
            yield from guesses.of_json(value)
        elif "url(" in value:
            yield from css.links(value)
        elif link := guesses.of_value(name, value.strip()):
            is_frame = tag == b"iframe" and "src" in name
            yield _source(tag, value) if is_frame else link


def _source(tag: bytes, url: str) -> Link:
    return Link(url, LinkKind.FRAME if tag in (b"frame", b"iframe") else LinkKind.EMBED)


def _source_set(value: str) -> Iterator[Link]:
    urls = (candidate.rstrip(",") for candidate in _CANDIDATE.findall(value))
    return (Link(url, LinkKind.EMBED) for url in urls if not url.startswith("data:"))


def _embedded_by(tag: bytes, attributes: dict[str, str]) -> str | None:
    """The URL that an SVG element or a plug-in loads."""
    get = attributes.get
    if tag in (b"image", b"use", b"feimage"):
        url = get("href") or get("xlink:href", "")
        return None if url.startswith(("#", "data:")) else url
    if tag == b"object":
        return get("data")
    if tag == b"param" and get("name", "").lower() in _MEDIA_PARAMETERS:
        return get("value")
    if tag == b"applet" and (file := get("archive", "").partition(",")[0] or get("code")):
        return f"{(get('codebase') or '.').rstrip('/')}/{file}"
    return None
