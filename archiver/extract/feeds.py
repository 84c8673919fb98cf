"""Sitemaps, RSS and Atom. They are so often ill-formed that an XML parser would lose many."""

import html
import re
from collections.abc import Iterator

from archiver.extract import tokenizer
from archiver.extract.links import Link, LinkKind
from archiver.extract.text import MAX_TITLE_LENGTH, TextFields, normalize_line, normalize_lines
from archiver.extract.tree import build_tree

_CDATA = r"<!\[CDATA\[.*?(?:\]\]>|\Z)"
#: A start tag, with the text that follows it.
_ELEMENT = re.compile(
    rf"<{tokenizer.COMMENT}|<([\w.-]++:)?([\w.-]++)([^<>]*+)>((?:[^<]++|{_CDATA})*+)", re.S
)
_ESCAPED = re.compile(rf"{_CDATA}|&#?\w{{1,12}};", re.S)
#: The elements of a video sitemap.
_MEDIA_LOCATIONS = frozenset({"thumbnail_loc", "content_loc"})
_LOCATIONS = _MEDIA_LOCATIONS | {"loc", "link", "url", "comments"}
_TEXT_ELEMENTS = frozenset({"description", "summary", "content", "encoded", "subtitle", "div", "p"})


def links(xml: str) -> list[Link]:
    found = []
    entry_kind, in_image = LinkKind.LINK, False
    for name, attributes, text in _elements(xml):
        if name in ("sitemap", "url"):
            entry_kind = LinkKind.SITEMAP if name == "sitemap" else LinkKind.LINK
        if name in _LOCATIONS and (url := _unescape(text).strip()):
            is_media = name in _MEDIA_LOCATIONS or (in_image and name in ("loc", "url"))
            found.append(Link(url, LinkKind.EMBED if is_media else entry_kind))
            in_image = in_image and not is_media
        elif name in ("image", "url", "item", "entry"):
            in_image = name == "image"
        elif name == "guid" and "false" not in attributes and "://" in text:
            found.append(Link(_unescape(text).strip()))
        elif name in ("link", "enclosure", "content", "thumbnail"):
            values = _values(attributes)
            if (url := values.get("href") or values.get("url", "")) and values.get("rel") != "hub":
                found.append(Link(url))
    return found


def style_sheets(xml: str) -> list[Link]:
    """The targets of any XML document's `xml-stylesheet` instructions."""
    instructions = re.findall(r"<\?xml-stylesheet\s([^<>]*?)\??>", xml)
    return [Link(_values(each).get("href", ""), LinkKind.EMBED) for each in instructions]


def base(xml: str) -> str | None:
    """The root's `xml:base`."""
    return next((_values(written).get("xml:base") for _, written, _ in _elements(xml)), None)


def text_fields(xml: str) -> TextFields:
    titles, parts = [], []
    for name, _, text in _elements(xml):
        if (name == "title" or name in _TEXT_ELEMENTS) and text.strip():
            words = _unescape(text)
            if "<" in words or "&" in words:
                tree = build_tree(words.encode())
                tree.strip_tags(["script", "style"])
                words = tree.text(separator=" ")
            parts.append(words)
            if name == "title":
                titles.append(words)
    title = normalize_line(titles[0])[:MAX_TITLE_LENGTH] if titles else ""
    return TextFields(
        title=title,
        body=normalize_lines("\f".join(parts), "\f"),
        headings=normalize_line(" ".join(titles[1:])),
    )


def _elements(xml: str) -> Iterator[tuple[str, str, str]]:
    return ((m[2].lower(), m[3], m[4]) for m in _ELEMENT.finditer(xml) if m[2])


def _values(attributes: str) -> dict[str, str]:
    return {name: _unescape(value or "") for name, value in tokenizer.raw_attributes(attributes)[0]}


def _unescape(text: str) -> str:
    """Only whole references count: `?a=1&copy=2` holds no copyright sign."""
    return _ESCAPED.sub(
        lambda m: html.unescape(m[0]) if m[0][0] == "&" else m[0][9:].removesuffix("]]>"), text
    )
