"""Parsers for each type of body. Each property is computed on first use."""

import re
import zlib
from dataclasses import dataclass
from functools import cached_property

from archiver.extract import charset as charsets
from archiver.extract import css, feeds, language, links, players, scripts, sniffing
from archiver.extract.headers import NO_RULES, ROBOT, RobotsDirectives
from archiver.extract.links import Link
from archiver.extract.markup import MarkupScan
from archiver.extract.places import coordinates
from archiver.extract.text import TextFields, normalize_lines, of_page

#: The sitemap protocol's own limit, after unpacking.
MAX_SITEMAP_BYTES = 50 * 2**20
_PROLOG_BYTES = 2048
_DOCTYPE = re.compile(rb"<!doctype\s++([^<>]{1,200}+)>", re.I)
_SELF_CLOSED = re.compile(rb"<(script|title|textarea|style|iframe)(\s[^<>]*)?/>")


@dataclass(frozen=True, slots=True)
class MarkupQuality:
    """Facts about a page's markup, for reports."""

    doctype: str | None
    images: int
    images_without_alt: int
    scripts: int


class ParsedBody:
    """A body with no links and no text. The subclasses are the types that have them."""

    is_html = has_words = False

    def __init__(self, body: bytes, label: str | None = None) -> None:
        self.body = body
        self._label = label

    @cached_property
    def declared_charset(self) -> str | None:
        return charsets.declared(self.body, self._label, html=self.is_html)

    @cached_property
    def real_charset(self) -> str:
        """The charset that the text is decoded with."""
        return charsets.real(self.body, self.declared_charset)

    @property
    def charset(self) -> str:
        """The charset that a browser would use. The links are decoded with it."""
        return self.declared_charset or self.real_charset

    @property
    def links(self) -> list[Link]:
        """As written, not resolved."""
        return []

    @property
    def geo_links(self) -> list[Link]:
        """The coordinates that its markup declares."""
        return []

    @property
    def media(self) -> list[players.MediaReference]:
        """The audio and video that it plays or links to."""
        return []

    @property
    def base(self) -> str | None:
        return None

    @property
    def robots(self) -> RobotsDirectives:
        return self.robots_for(ROBOT)

    def robots_for(self, token: str) -> RobotsDirectives:
        """The directives of its meta tags for the crawler with this product token."""
        return NO_RULES

    @property
    def declared_language(self) -> str | None:
        return None

    @property
    def quality(self) -> MarkupQuality | None:
        return None

    @cached_property
    def text_fields(self) -> TextFields:
        return self._read_text_fields()

    @property
    def text(self) -> str:
        """All the visible text."""
        return " ".join(
            filter(None, (self.text_fields.title, self.text_fields.body, self.text_fields.menus))
        )

    def resolved(self, url: str, limit: int | None = None) -> list[Link]:
        """The links of this body when it is served from `url`."""
        found = self.links
        if b"<?xml-stylesheet" in (start := self.body[:_PROLOG_BYTES]):
            found = feeds.style_sheets(charsets.decode(start, self.charset)) + found
        return links.resolve(found, url, self.base, self.charset, limit)

    def language(
        self, detector: language.Detector = "both", declared: str | None = None
    ) -> str | None:
        """Detected from the text. `declared` is the Content-Language header."""
        body = self.text_fields.body
        text = body if len(body) > 4 * language.MIN_LETTERS else self.text
        return language.of_text(text, self.declared_language or declared, detector)

    def _read_text_fields(self) -> TextFields:
        return TextFields()

    def _decoded(self) -> str:
        return charsets.decode(self.body, self.real_charset)


class PlainText(ParsedBody):
    """A text file."""

    has_words = True

    def _read_text_fields(self) -> TextFields:
        return TextFields(body=normalize_lines(self._decoded()))


class UrlList(ParsedBody):
    """A sitemap in plain text."""

    @property
    def links(self) -> list[Link]:
        lines = map(str.strip, self._decoded().splitlines())
        return [Link(line) for line in lines if line.startswith(("http://", "https://"))]


class StyleSheet(ParsedBody):
    """A CSS file."""

    @property
    def links(self) -> list[Link]:
        return css.links(charsets.decode(self.body, self.charset))


class Script(ParsedBody):
    """A JavaScript file."""

    @property
    def links(self) -> list[Link]:
        return scripts.file_links(self._decoded())


class Feed(ParsedBody):
    """RSS, Atom, a sitemap or an index of sitemaps."""

    has_words = True

    @property
    def links(self) -> list[Link]:
        return feeds.links(self._decoded())

    @property
    def base(self) -> str | None:
        return feeds.base(self._decoded())

    def _read_text_fields(self) -> TextFields:
        return feeds.text_fields(self._decoded())


class SvgImage(ParsedBody):
    """An SVG image, which may embed images, fonts and styles."""

    @property
    def links(self) -> list[Link]:
        return MarkupScan(self._decoded().encode()).links


class WebPage(ParsedBody):
    """An HTML or XHTML page."""

    is_html = has_words = True

    def __init__(self, body: bytes, label: str | None = None, *, anchors: bool = False) -> None:
        super().__init__(body, label)
        self._anchors = anchors

    @cached_property
    def _scan(self) -> MarkupScan:
        return MarkupScan(charsets.to_utf8(self.body, self.charset), anchors=self._anchors)

    @cached_property
    def _text_scan(self) -> MarkupScan:
        """The scan in the real charset, for text. Under a wrong label a browser garbles the URLs
        too, and `_scan` must do the same, or replay would request URLs that were never fetched."""
        if self.real_charset == self.charset:
            return self._scan
        return MarkupScan(charsets.to_utf8(self.body, self.real_charset), anchors=self._anchors)

    @property
    def links(self) -> list[Link]:
        found = self._scan.links
        in_real_charset = self._text_scan.links if self._anchors else found
        if in_real_charset is found or len(in_real_charset) != len(found):
            return found
        return [a._replace(anchor=b.anchor) for a, b in zip(found, in_real_charset, strict=True)]

    @property
    def geo_links(self) -> list[Link]:
        return coordinates.declared(self.body, self._scan.meta)

    @property
    def media(self) -> list[players.MediaReference]:
        if not (self._scan.has_player or players.has_media_link(self._scan.links)):
            return []
        html = charsets.to_utf8(self.body, self.real_charset)
        return players.of_page(html, self.text_fields.title)

    @property
    def base(self) -> str | None:
        return self._scan.base

    def robots_for(self, token: str) -> RobotsDirectives:
        ours = [content for name, content in self._scan.meta if name in ("robots", token)]
        return RobotsDirectives.of(",".join(ours)) if ours else NO_RULES

    @property
    def declared_language(self) -> str | None:
        return self._scan.language or dict(self._scan.meta).get("content-language")

    @property
    def quality(self) -> MarkupQuality:
        scan = self._scan
        found = _DOCTYPE.search(charsets.to_utf8(self.body[:4096], self.charset))
        doctype = " ".join(found[1].decode(errors="replace").split()) if found else None
        return MarkupQuality(doctype, scan.images, scan.images_without_alt, scan.scripts)

    def _read_text_fields(self) -> TextFields:
        meta = dict(reversed(self._text_scan.meta))
        return of_page(charsets.to_utf8(self.body, self.real_charset), meta)


_PARSERS: dict[str, type[ParsedBody]] = {
    "text/css": StyleSheet,
    sniffing.PLAIN: PlainText,
    sniffing.SVG: SvgImage,
    **dict.fromkeys((sniffing.RSS, sniffing.ATOM, sniffing.SITEMAP), Feed),
    **dict.fromkeys(("text/csv", "text/markdown", "text/tab-separated-values"), PlainText),
}


def may_link(mime: str) -> bool:
    """Whether a body with this label can hold links. A sitemap can have any label."""
    return (
        mime in (sniffing.HTML, "text/css")
        or mime.endswith(("xml", "javascript", "ecmascript"))
        or mime in sniffing.VAGUE
    )


def parse(
    body: bytes,
    mime: str,
    charset: str | None = None,
    *,
    sitemap: bool = False,
    anchors: bool = False,
) -> ParsedBody:
    """Read a body by the media type and charset of its Content-Type header.

    `sitemap` says that its URL was named as a sitemap. `anchors` asks for the text of links.
    """
    if sitemap and body.startswith(b"\x1f\x8b"):
        body, mime, charset = _gunzip(body), "", None
    if sitemap and b"loc>" in body:
        # Even if a script printed something before the XML.
        return Feed(body, charset)
    if sitemap or mime in sniffing.VAGUE or mime.endswith("xml") or body.startswith(b"<?xml"):
        mime = sniffing.sniff(body, "" if sitemap else mime)
    if mime == sniffing.XHTML:
        # To an HTML parser these would stay open, and contain the rest of the page.
        body = _SELF_CLOSED.sub(rb"<\1\2></\1>", body)
    if mime in (sniffing.HTML, sniffing.XHTML):
        return WebPage(body, charset, anchors=anchors)
    if mime.endswith(("javascript", "ecmascript")):
        return Script(body, charset)
    kind = UrlList if sitemap and mime == sniffing.PLAIN else _PARSERS.get(mime, ParsedBody)
    return kind(body, charset)


def _gunzip(body: bytes) -> bytes:
    try:
        return zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, MAX_SITEMAP_BYTES)
    except zlib.error:
        return b""
