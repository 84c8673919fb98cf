"""Rewriting XML: its style sheet, an SVG's links, and the links that an XSL sheet writes.

No script runs in these documents, so nothing can correct a link later.
"""

import re
from html import escape

from replay.wayback.replay_url import MAIN_MODE
from replay.wayback.rewrite.css import StyleRewriter
from replay.wayback.rewrite.urls import ArchivalUrlRewriter

_VALUE = r"""\s*+=\s*+(?P<quote>["'])(?P<link>(?:(?!(?P=quote))[^<])*+)"""
_STYLE_SHEET = re.compile(rf"<(?:\?xml-stylesheet|\w++:(?:include|import))\s[^<>]*?\bhref{_VALUE}")
_SCHEME = re.compile(r"(?<=_/)https?://")
_LINK = re.compile(rf"\s(?:(?:xlink:)?href|src|background|poster|action){_VALUE}")
_XSLT = re.compile(r"""xmlns:([\w.-]++)\s*+=\s*+["']http://www\.w3\.org/1999/XSL/Transform""")
_EXPRESSION = re.compile(r"\{([^{}]++)\}")


def may_have_links(body: bytes) -> bool:
    return any(sign in body for sign in (b"<?xml-stylesheet", b"/XSL/Transform", b"/2000/svg"))


def rewrite_xml(text: str, url_rewriter: ArchivalUrlRewriter) -> str:
    xslt = _XSLT.search(text)
    prefix, sheets = escape(url_rewriter.prefix(MAIN_MODE)), url_rewriter.prefix("oe_")

    def link(found: re.Match[str]) -> str:
        value, head = found["link"], found[0][: found.start("link") - found.start()]
        if xslt and (computed := _EXPRESSION.match(value)):
            quote = "&apos;" if found["quote"] == "'" else "'"
            return f"{head}{{{_prefix_if_absolute(computed[1], prefix, quote)}}}{value}"
        return found[0] if value.startswith(sheets) else head + url_rewriter.rewrite(value)

    def sheet(found: re.Match[str]) -> str:
        # Chromium does not find an included sheet if either's path has a colon in it.
        url = url_rewriter.rewrite(found["link"], "oe_", force_abs=found["link"][:1] != "#")
        return found[0].removesuffix(found["link"]) + _SCHEME.sub("", url, count=1)

    text = _STYLE_SHEET.sub(sheet, text)
    if xslt or "<svg" in text[:4096]:
        text = StyleRewriter(url_rewriter).rewrite_complete(_LINK.sub(link, text))
    return _computed_attributes(text, xslt[1], prefix) if xslt else text


def _computed_attributes(sheet: str, xsl: str, prefix: str) -> str:
    """Rewrite the result of each `<xsl:attribute name="href">`."""
    tag = re.escape(xsl) + ":attribute"
    element = rf"""(<{tag}\s++name=["'](?:href|src)["']\s*+>)((?:[^<]++|<(?!/?{tag}))*+)(?=</)"""
    condition = _prefix_if_absolute("$wb_link", prefix, "'")
    result = f'<{xsl}:value-of select="concat({condition}, normalize-space($wb_link))"/>'
    return re.sub(
        element,
        lambda it: f'{it[1]}<{xsl}:variable name="wb_link">{it[2]}</{xsl}:variable>{result}',
        sheet,
    )


def _prefix_if_absolute(expression: str, prefix: str, quote: str) -> str:
    # XPath 1 has no conditional. Dividing by false starts the substring at infinity.
    tests = " or ".join(
        f"starts-with(normalize-space({expression}), {quote}{scheme}://{quote})"
        for scheme in ("http", "https")
    )
    return f"substring({quote}{prefix}{quote}, 1 div ({tests}))"
