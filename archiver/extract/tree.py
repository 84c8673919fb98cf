"""A page's tree, with its nesting bounded: a parser's time grows with the square of that."""

import re
from collections import Counter
from collections.abc import Iterator

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from archiver.extract import tokenizer

#: Chromium stops nesting at the same depth.
MAX_DEPTH = 512
#: A parser copies each open formatting element into every paragraph that follows it.
MAX_OPEN_FORMATTING = 16
MAX_ATTRIBUTES = 1000

#: Within these limits, any page is parsed in under a second.
_SMALL_BYTES, _SMALL_TAGS, _SMALL_COPIES = 100_000, 10_000, 500_000
_TAG = re.compile(
    rb"<(script|style)(?=[\s/>])(?:[^<]++|<(?!/\1))*+|" + tokenizer.MARKUP.pattern, re.I | re.S
)
_ATTRIBUTE_EDGE = re.compile(rb"""[\s/"']+""")
_FORMATTING = frozenset(b"b big code em font i nobr s small strike strong tt u".split())
#: A parser keeps only three identical ones, so only those with attributes can accumulate. The group
#: is the whole tag, if it is simple enough to be compared with others.
_DISTINCT_FORMATTING = re.compile(
    rb'<(?=(?:%s)[\s/])(?:([a-z]++ [a-z]++="[^"<>]*+">))?' % b"|".join(sorted(_FORMATTING)), re.I
)
#: Void elements, and those that the next of their kind closes.
_FLAT = frozenset(
    b"a area base br col dd dt embed frame hr img input li link meta option p param source td th "
    b"tr track wbr title textarea iframe path".split()
)


def build_tree(html: bytes) -> LexborHTMLParser:
    """`html` is in UTF-8."""
    bounded = html if _is_small(html) else _flatten(html)
    return LexborHTMLParser(bounded, options=LexborDocumentOptions.WO_EVENTS)


def _is_small(html: bytes) -> bool:
    if (tags := html.count(b"<")) > _SMALL_TAGS:
        return False
    if tags**2 >= _SMALL_COPIES:
        found = _DISTINCT_FORMATTING.findall(html)
        if tags * min(len(found), found.count(b"") + 3 * len(set(found))) >= _SMALL_COPIES:
            return False
    return len(html) <= _SMALL_BYTES or not any(map(_has_many_attributes, _long_tags(html)))


def _long_tags(html: bytes) -> Iterator[bytes]:
    return (found[3] for found in _TAG.findall(html) if len(found[3]) > MAX_ATTRIBUTES)


def _has_many_attributes(tag: bytes) -> bool:
    return len(tag) > MAX_ATTRIBUTES < len(_ATTRIBUTE_EDGE.findall(tag))


def _flatten(html: bytes) -> bytes:
    """The same text, without the start tags that would nest too deep."""
    open_now: Counter[bytes] = Counter()
    depths = {True: 0, False: 0}

    def keep_or_drop(tag: re.Match[bytes]) -> bytes:
        name, is_end = (tag["name"] or b"").lower(), tag["slash"]
        if name and _has_many_attributes(tag[0]):
            return b" "
        if not name or name in _FLAT:
            return tag[0]
        formats = name in _FORMATTING
        if not is_end and depths[formats] >= (MAX_OPEN_FORMATTING if formats else MAX_DEPTH):
            return b"" if formats else b" "
        step = -min(open_now[name], 1) if is_end else 1
        open_now[name] += step
        depths[formats] += step
        return tag[0]

    return _TAG.sub(keep_or_drop, html)
