"""A page's tree, with its nesting bounded: a parser's time grows with the square of that."""

import re
from collections import Counter

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

#: Chromium stops nesting at the same depth.
MAX_DEPTH = 512
#: A parser copies each open formatting element into every paragraph that follows it.
MAX_OPEN_FORMATTING = 16

_HARMLESS_BYTES = 10_000
_HARMLESS_UNCLOSED = 1000
_HARMLESS_TAGS = 20_000
_TAG = re.compile(rb"<(/?)([a-z][^\s/<>]*+)[^<>]*+>", re.I)
_FORMATTING = frozenset(b"b big code em font i nobr s small strike strong tt u".split())
#: Void elements, and those that the next of their kind closes.
_FLAT = frozenset(
    b"a area base br col dd dt embed frame hr img input li link meta option p param source td th "
    b"tr track wbr script style title textarea iframe path".split()
)


def build_tree(html: bytes) -> LexborHTMLParser:
    """`html` is in UTF-8."""
    return LexborHTMLParser(_flatten(html), options=LexborDocumentOptions.WO_EVENTS)


def _flatten(html: bytes) -> bytes:
    """The same text, without the start tags that would nest too deep."""
    if len(html) < _HARMLESS_BYTES:
        return html
    tags = html.count(b"<")
    if tags < _HARMLESS_UNCLOSED or (
        tags < _HARMLESS_TAGS and tags - 2 * html.count(b"</") < _HARMLESS_UNCLOSED
    ):
        return html
    open_now: Counter[bytes] = Counter()
    depths = {True: 0, False: 0}

    def keep_or_drop(tag: re.Match[bytes]) -> bytes:
        name = tag[2].lower()
        if name in _FLAT:
            return tag[0]
        formats = name in _FORMATTING
        if not tag[1] and depths[formats] >= (MAX_OPEN_FORMATTING if formats else MAX_DEPTH):
            return b"" if formats else b" "
        step = -min(open_now[name], 1) if tag[1] else 1
        open_now[name] += step
        depths[formats] += step
        return tag[0]

    return _TAG.sub(keep_or_drop, html)
