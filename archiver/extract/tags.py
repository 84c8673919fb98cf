"""The start tags that can hold a link: the tokenizer's grammar, with a fast path past the rest."""

import re
from collections.abc import Iterator
from functools import lru_cache

from archiver.extract import tokenizer

#: A tag's name, its attributes, and the offsets of its end and of the end of its raw text.
Tag = tuple[bytes, dict[str, str], int, int]

#: A key that is added to the attributes of a tag that may have a `data-` attribute.
HAS_DATA = "data-"
_HYPHEN = ord("-")
_SHORT_TAG = 300
_BY_NAME = rb"(?:html|img|meta|s(?:cript|tyle)|textarea|xmp|o(?:bject|ption)|param|applet)[ >]"
_BY_ATTRIBUTE = (
    rb"""href|src|style="[^"(]*+\(|on|poster|background|xlink|imagesrc"""
    rb"""|data-[a-z:-]*+="[^"./?]*+[./?]"""
)
#: Most tags are in lower case, well quoted and without links. The pattern skips them.
_SKIPPED = rb"""(?!%s)[a-z][a-z0-9]*+(?: (?!%s)[a-z:-]++="[^"<]*+")*+>""" % (
    _BY_NAME,
    _BY_ATTRIBUTE,
)
_ATTRIBUTES = b"(%s)>?" % tokenizer.ATTRIBUTES.encode()
_TAG = re.compile(
    rb"<(?!/)(?!%s)(?:" % _SKIPPED
    + rb"(script|style|textarea|xmp)(?=[\s/>])%s(?:(?<=/>)|(?:[^<]++|<(?!/\1))*+)" % _ATTRIBUTES
    + rb"|(%s)%s" % (tokenizer.NAME.encode(), _ATTRIBUTES)
    + rb"|!(?=--(?!\[if))(?:[^-]++|-(?!-!?>))*+)"
)


def scan(html: bytes) -> Iterator[Tag]:
    """`html` is in UTF-8. Names are in lower case. Do not change the cached attributes."""
    for found in _TAG.finditer(html.lower()):
        if group := found.lastindex:
            start, end = found.span(group)
            read = _cached_attributes if end - start < _SHORT_TAG else _attributes
            yield found[group - 1], read(html[start:end]), end + 1, found.end()


def _attributes(written: bytes) -> dict[str, str]:
    found = tokenizer.attributes(written)
    if _HYPHEN in written and b"data-" in written.lower():
        found[HAS_DATA] = ""
    return found


#: The pages of a site repeat the tags of their heads and menus.
_cached_attributes = lru_cache(maxsize=4096)(_attributes)
