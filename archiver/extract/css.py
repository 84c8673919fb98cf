"""The links of a style sheet or a style attribute."""

import re
import sys

from archiver.extract.links import Link, LinkKind

_STRING = r""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
_TOKEN = re.compile(
    r"/\*.*?(?:\*/|\Z)|@namespace[^;]*+"
    rf"|url\(\s*+(?P<url>{_STRING}|(?:[^)\\]++|\\.)*+)"
    rf"|@import\s*+(?P<imported>{_STRING})"
    # In image-set() a bare string is an address, and is followed by its resolution or type.
    rf"|image-set\(\s*+(?P<first>{_STRING})"
    rf"|(?P<string>{_STRING})(?P<described>(?=\s*+(?:[\d.]++(?:x|dppx)\b|type\()))?",
    re.I | re.S,
)
_ESCAPE = re.compile(r"\\(?:([0-9a-f]{1,6})\s?|\n|(.))", re.I | re.S)


def links(css: str) -> list[Link]:
    if "(" not in css and "@" not in css:
        return []
    found = []
    for token in _TOKEN.finditer(css):
        written = token["url"] or token["imported"] or token["first"]
        if token["described"] is not None:
            written = token["string"]
        if written and (url := _unquote(written)) and not url.startswith(("data:", "#")):
            found.append(Link(url, LinkKind.EMBED))
    return found


def _unquote(written: str) -> str:
    if written[0] in "\"'":
        written = written[1:].removesuffix(written[0])
    return _ESCAPE.sub(_unescape, written).strip()


def _unescape(escape: re.Match[str]) -> str:
    if not escape[1]:
        return escape[2] or ""
    point = int(escape[1], 16)
    return chr(point) if 0 < point <= sys.maxunicode and not 0xD800 <= point < 0xE000 else "\ufffd"
