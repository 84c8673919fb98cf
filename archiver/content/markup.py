"""One pass over an HTML tree, for its links and what its head declares."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from archiver.content import css, scripts
from archiver.content.links import Kind, Link, of_refresh, of_relation
from archiver.content.nesting import flatten

MAX_ANCHOR_LENGTH = 200

Attributes = dict[str, str | None]

_SOURCES = ("src", "poster", "background", "data-src", "data-original", "data-lazy-src")
_SOURCE_SETS = ("srcset", "imagesrcset", "data-srcset")
_HANDLERS = ("onclick", "onload", "onmouseover")
_OTHERS = frozenset({*_SOURCES, *_SOURCE_SETS, *_HANDLERS, "style"})
_TAGS = "meta, script, style, object, param, applet, noframes, template, option"
_WANTED = f":is([href], [srcdoc], {', '.join(f'[{name}]' for name in sorted(_OTHERS))}, {_TAGS})"
_CANDIDATE = re.compile(r"[\s,]*+(\S++)(?:(?<=,)|(?:[^,(]++|\([^)]*+\)?)*+)")
_NOFOLLOW = re.compile(r"\b(?:nofollow|ugc|sponsored)\b", re.I)
_MEDIA_PARAMETERS = ("movie", "src", "url", "filename")
_MENU_ENTRY = re.compile(r"https?://|[\w./-]+\.(?:s?html?|php|aspx?)(?:\?|$)")


def build_tree(html: bytes) -> LexborHTMLParser:
    """`html` is in UTF-8."""
    return LexborHTMLParser(flatten(html), options=LexborDocumentOptions.WO_EVENTS)


class Survey:
    """The links of a tree as written, its `<base>`, and its meta tags by lower-case name."""

    def __init__(self, tree: LexborHTMLParser, *, anchors: bool) -> None:
        self.links: list[Link] = []
        self.base: str | None = None
        self.meta: list[tuple[str, str]] = []
        self.scripts = 0
        self._anchors = anchors
        self._read(tree, nested=False)

    def _read(self, tree: LexborHTMLParser, *, nested: bool) -> None:
        for node in tree.css(_WANTED):
            tag, attributes = node.tag, node.attributes
            if tag == "a" or tag == "area":
                self._anchor(node, attributes)
            elif tag in ("noframes", "template") or "srcdoc" in attributes:
                # The parser keeps what these hold out of the tree.
                inner = node.text() if tag == "noframes" else attributes.get("srcdoc")
                inner = (node.html or "").partition(">")[2] if tag == "template" else inner
                if inner and not nested:
                    self._read(build_tree(inner.encode()), nested=True)
            else:
                self.links += filter(None, self._element(tag, node, attributes))
            if not _OTHERS.isdisjoint(attributes):
                self.links += _of_attributes(tag, attributes)

    def _anchor(self, node: LexborNode, attributes: Attributes) -> None:
        href = attributes.get("href") or attributes.get("xlink:href")
        if not href or href[0] == "#":
            return
        if ":" in href and href.lstrip()[:11].lower() == "javascript:":
            self.links += scripts.links(unquote(href), handler=True)
            return
        relation = attributes.get("rel")
        anchor = _anchor_text(node, attributes) if self._anchors else ""
        self.links.append(
            Link(href, Kind.LINK, anchor, bool(relation and _NOFOLLOW.search(relation)))
        )

    def _element(
        self, tag: str | None, node: LexborNode, attributes: Attributes
    ) -> Iterator[Link | None]:
        get = attributes.get
        if tag == "link" and (href := get("href")):
            yield of_relation(href, get("rel") or "")
        elif tag == "meta" and (content := get("content")):
            name = (get("name") or get("http-equiv") or get("property") or "").strip().lower()
            self.meta.append((name, content))
            yield of_refresh(content) if name == "refresh" else None
        elif tag == "script" and "ld+json" not in (get("type") or ""):
            self.scripts += 1
            yield from scripts.links(code) if (code := node.text()) else ()
        elif tag == "style":
            yield from css.links(node.text())
        elif tag == "base" and self.base is None:
            self.base = get("href")
        elif tag in ("image", "use", "feImage") and (href := get("href") or get("xlink:href")):
            yield Link(href, Kind.EMBED)
        elif tag in ("object", "param", "applet"):
            yield from (Link(url, Kind.EMBED) for url in _of_plugin(tag, attributes) if url)
        elif tag == "option" and _MENU_ENTRY.match(value := get("value") or ""):
            yield Link(value)


def _anchor_text(node: LexborNode, attributes: Attributes) -> str:
    text = node.text()
    if not text or text.isspace():
        picture = node.css_first("img[alt]") if node.first_child else None
        text = (picture.attributes if picture else attributes).get("alt") or ""
    return " ".join(text[: 4 * MAX_ANCHOR_LENGTH].split())[:MAX_ANCHOR_LENGTH]


def _of_attributes(tag: str | None, attributes: Attributes) -> Iterator[Link]:
    for name, value in attributes.items():
        if not value or name not in _OTHERS:
            continue
        if name == "style":
            yield from css.links(value)
        elif name in _HANDLERS:
            yield from scripts.links(value, handler=True)
        elif name in _SOURCE_SETS:
            urls = (
                candidate.rstrip(",") for candidate in _CANDIDATE.findall(value.rstrip(", \t\r\n"))
            )
            yield from (Link(url, Kind.EMBED) for url in urls if not url.startswith("data:"))
        elif not value.startswith("data:") and (
            name in _SOURCES[:3] or "." in value or "/" in value
        ):
            yield Link(value, Kind.FRAME if tag in ("frame", "iframe") else Kind.EMBED)


def _of_plugin(tag: str, attributes: Attributes) -> list[str | None]:
    get = attributes.get
    if tag == "object":
        return [get("data")]
    if tag == "param":
        return [get("value")] if (get("name") or "").lower() in _MEDIA_PARAMETERS else []
    folder = (get("codebase") or ".").rstrip("/")
    files = (get("archive") or get("code") or "").replace(",", " ").split()
    return [f"{folder}/{file}" for file in files]
