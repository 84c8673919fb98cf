"""Bodies that only the crawler reads, for their links: JSON, streams, XSL and mislabelled code."""

import re

from archiver.extract import charset as charsets
from archiver.extract import dash, guesses, hls, sniffing
from archiver.extract.links import Link, LinkKind, resolve
from archiver.extract.markup import MarkupScan
from archiver.extract.parsing import ParsedBody, Script, StyleSheet, may_link

_SPACE = rb"(?:\xef\xbb\xbf)?\s*+"
#: The common case, which needs no other test.
_HTML = re.compile(_SPACE + rb"(?:<\?xml[^>]*+>\s*+)?<(?:!(?i:doctype) html|html)")
_PLAYLIST = re.compile(_SPACE + rb"#EXTM3U")
_XML_ROOT = re.compile(
    _SPACE + rb"(?:\s++|<\?[^>]*+>|<!--(?:[^-]++|-(?!->))*+-->)*+<(?:\w++:)?(\w++)"
)
#: With the prefixes by which some APIs keep it from being run as a script.
_JSON = re.compile(_SPACE + rb"""(?:\)\]\}',?|for ?\(;;\);|while ?\(1\);)?\s*+[{\[][\s{\[]*+\"""")
_JSONP = re.compile(_SPACE + rb"""(?:/\*\*/\s*+)?[\w$.]++\([\s\[]*+\{\s*+\"""")
_COMMENTS = _SPACE + rb"(?:\s++|/\*(?:[^*]++|\*(?!/))*+\*/)*+"
_CSS = re.compile(
    _COMMENTS + rb"(?:@(?:charset|import|font-face|media|layer|supports|keyframes|namespace)\b"
    rb"|(?!(?:var|let|const|import|export|class|function)\b)[\w\s.#*:,>+~-]++\{\s*+[\w*-]++\s*+:)"
)
_SCRIPT = re.compile(
    _COMMENTS + rb"""(?://|[(!;]|["']use strict|[\w$.]++(?:\(|\s*+=)|(?:if|for|try)\s*+[({]"""
    rb"|(?:var|let|const|function|import|export|class|async)\b)"
)
_XSL_REFERENCE = re.compile(r"""<\w++:(?:import|include)\s++href\s*+=\s*+["']([^"'<]*+)""")
_MISLABELS = sniffing.VAGUE | {sniffing.HTML, sniffing.PLAIN}
_START_BYTES = 16_384


class JsonData(ParsedBody):
    """JSON, JSON Lines or JSONP."""

    @property
    def links(self) -> list[Link]:
        text = charsets.decode(self.body[: guesses.MAX_JSON_LENGTH], self.charset)
        return guesses.of_json(text, lambda html: MarkupScan(html.encode(), nested=True).links)

    @property
    def charset(self) -> str:
        return self.declared_charset or charsets.UTF8


class HlsPlaylist(ParsedBody):
    """An HLS or M3U playlist."""

    def resolved(self, url: str, limit: int | None = None) -> list[Link]:
        return resolve(hls.links(self.body.decode("utf-8-sig", "replace"), url), url, limit=limit)


class DashManifest(ParsedBody):
    """A DASH media presentation description."""

    def resolved(self, url: str, limit: int | None = None) -> list[Link]:
        return resolve(dash.links(self.body, url), url, limit=limit)


class XslSheet(ParsedBody):
    """An XSL style sheet: what it includes, and the embeds of the HTML that it writes."""

    @property
    def links(self) -> list[Link]:
        text = self._decoded()
        included = [Link(url, LinkKind.EMBED) for url in _XSL_REFERENCE.findall(text)]
        written = MarkupScan(text.encode()).links
        # These resolve against the XML document, which usually lies beside its sheet.
        embeds = (x for x in written if x.kind.is_embed and "{" not in x.url)
        return included + [Link(link.url, LinkKind.GUESS) for link in embeds]


def may_hold_links(mime: str) -> bool:
    """Whether the crawler reads a body with this label."""
    return may_link(mime) or mime == sniffing.PLAIN or mime.endswith(("json", "mpegurl", "xsl"))


def parse_resource(
    body: bytes, mime: str, charset: str | None = None, *, is_embed: bool
) -> ParsedBody | None:
    """The body as one of these types, by its first bytes. None if it is of another type.

    Only an embed is taken for code against its label, since a page may start with any text.
    """
    if _HTML.match(body):
        return None
    start = body[:_START_BYTES]
    if root := _XML_ROOT.match(start):
        kinds = {b"MPD": DashManifest, b"stylesheet": XslSheet, b"transform": XslSheet}
        return kinds[root[1]](body, charset) if root[1] in kinds else None
    if _PLAYLIST.match(start):
        return HlsPlaylist(body)
    if mime.endswith("json") or _JSON.match(start) or _JSONP.match(start):
        return JsonData(body, charset)
    if is_embed and mime in _MISLABELS:
        if _CSS.match(start):
            return StyleSheet(body, charset)
        if _SCRIPT.match(start):
            return Script(body, charset)
    return None
