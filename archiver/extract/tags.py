"""The start tags that can hold a link: the tokenizer's grammar, with a fast path past the rest."""

import re
from collections.abc import Iterator
from functools import lru_cache

from archiver.extract import tokenizer

#: A tag's name, its attributes, the offsets of its end and of the end of its raw text, and
#: whether it may have a `data-` attribute.
Tag = tuple[bytes, dict[str, str], int, int, bool]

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
    lowered = html.lower()
    # The offset of the next `data-`, or -1. One search is quicker than a test of each tag's names.
    data = lowered.find(b"data-")
    for found in _TAG.finditer(lowered):
        if group := found.lastindex:
            start, end = found.span(group)
            if 0 <= data < start:
                data = lowered.find(b"data-", start)
            read = _cached_attributes if end - start < _SHORT_TAG else tokenizer.attributes
            yield found[group - 1], read(html[start:end]), end + 1, found.end(), 0 <= data < end


#: The pages of a site repeat the tags of their heads and menus.
_cached_attributes = lru_cache(maxsize=4096)(tokenizer.attributes)
