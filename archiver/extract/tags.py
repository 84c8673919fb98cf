"""The start tags of a page that can hold a link, found as a browser's tokenizer finds them.

Building the tree would cost three times as much, and would hide what is inside `noframes`,
`template` and conditional comments.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from html import unescape
from html.entities import html5

#: A tag's name, its attributes, and the offsets of its end and of the end of its raw text.
Tag = tuple[bytes, dict[str, str], int, int]

_SHORT_TAG = 300
_BY_NAME = rb"(?:html|img|meta|s(?:cript|tyle)|textarea|xmp|o(?:bject|ption)|param|applet)[ >]"
_BY_ATTRIBUTE = (
    rb"""href|src|style="[^"(]*+\(|on|data-(?:src|orig|lazy)|poster|background|xlink|imagesrc"""
)
#: Most tags are plainly written and of no use, and never reach Python.
_IDLE = rb"""(?!%s)[a-z][a-z0-9]*+(?: (?!%s)[a-z:-]++="[^"<]*+")*+>""" % (_BY_NAME, _BY_ATTRIBUTE)
#: All that follows a tag's name.
ATTRIBUTES = rb"""((?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))*+)>?"""
_TAG = re.compile(
    rb"<(?!/)(?!%s)(?:" % _IDLE
    + rb"(script|style|textarea|xmp)(?=[\s/>])%s(?:(?<=/>)|(?:[^<]++|<(?!/\1))*+)" % ATTRIBUTES
    + rb"|([a-z][^\s/>]*+)%s" % ATTRIBUTES
    + rb"|!(?=--(?!\[if))(?:[^-]++|-(?!-!?>))*+)"
)
_ATTRIBUTE = re.compile(
    r"""([^\s/][^\s/=]*+)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|(\S*+)))?""", re.ASCII
)
_REFERENCE = re.compile(r"&(?:#\d{1,8}+;?|#[xX][0-9a-fA-F]{1,8}+;?|([a-zA-Z0-9]++(?:;|(?!=))))")


def scan(html: bytes) -> Iterator[Tag]:
    """`html` is in UTF-8. Names are in lower case. The attributes are not to be changed."""
    for found in _TAG.finditer(html.lower()):
        if group := found.lastindex:
            start, end = found.span(group)
            read = _remembered if end - start < _SHORT_TAG else attributes
            yield found[group - 1], read(html[start:end]), end + 1, found.end()


def attributes(written: bytes) -> dict[str, str]:
    text = written.decode("utf-8", "replace")
    # Of two with one name, the first counts.
    values = {name.lower(): a or b or c for name, a, b, c in _ATTRIBUTE.findall(text)[::-1]}
    if "&" in text:
        return {name: _REFERENCE.sub(_character, value) for name, value in values.items()}
    return values


#: The pages of a site repeat the tags of their heads and menus.
_remembered = lru_cache(maxsize=4096)(attributes)


def _character(reference: re.Match[str]) -> str:
    """In an attribute, the `&copy` of `?a=1&copy=2` is no copyright sign."""
    return html5.get(reference[1], reference[0]) if reference[1] else unescape(reference[0])
