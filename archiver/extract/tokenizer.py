"""The HTML tokenizer: tags, attributes and raw text, as the HTML standard divides them.

Every pattern matches wherever it starts, closed or not, so the time is linear in any page.
Building a tree would cost three times as much, would lose the bytes as they are written, and
would hide what is inside `noframes`, `template` and conditional comments.
"""

import re
from html import unescape
from html.entities import html5

#: The grammar. A comment and a tag's name follow a `<`, and the attributes follow the name.
COMMENT = r"!--(?:-?>|.*?(?:--!?>|\Z))"
NAME = r"[a-zA-Z][^\s/>]*+"
ATTRIBUTES = r"""(?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))*+"""

#: A comment, or a start tag with three groups: its name, its attributes, and `>` if it is closed.
START_TAG = re.compile(rf"<(?:{COMMENT}|({NAME})({ATTRIBUTES})(>?))", re.S | re.ASCII)
#: Any markup in bytes. Only a start tag or an end tag has the named groups.
MARKUP = re.compile(
    rf"<(?:{COMMENT}|(?P<slash>/?)(?P<name>{NAME})(?P<attributes>{ATTRIBUTES})(?P<closed>>?)"
    r"|[!/?][^>]*+)".encode(),
    re.S,
)
#: For each element whose content is not markup, where that content ends.
RAW_TEXT_END = {
    name: re.compile(rf"</{name}[\s/>]|\Z", re.I | re.ASCII)
    for name in ("script", "style", "textarea", "title", "xmp")
}
#: An attribute's name, then its value in double quotes, in single quotes or in none.
ATTRIBUTE = re.compile(
    r"""([^\s/][^\s/=]*+)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|(\S*+)))?""", re.ASCII
)
_REFERENCE = re.compile(r"&(?:#\d{1,8}+;?|#[xX][0-9a-fA-F]{1,8}+;?|([a-zA-Z0-9]++(?:;|(?!=))))")


def raw_attributes(written: str) -> tuple[list[tuple[str, str | None]], bool]:
    """A tag's attributes in order, with references left alone, and whether it ends in `/>`."""
    found = list(ATTRIBUTE.finditer(written))
    pairs = [
        (a[1].lower(), None if a.lastindex == 1 else a[2] or a[3] or a[4] or "") for a in found
    ]
    # The slash of `<a href=/x/>` belongs to the value.
    return pairs, written.endswith("/") and not (found and found[-1].end() == len(written))


def attributes(written: bytes) -> dict[str, str]:
    """A tag's attributes, from UTF-8, with names in lower case and references decoded."""
    text = written.decode("utf-8", "replace")
    # Of two with one name, the first counts.
    values = {name.lower(): a or b or c for name, a, b, c in ATTRIBUTE.findall(text)[::-1]}
    if "&" in text:
        return {name: _REFERENCE.sub(_character, value) for name, value in values.items()}
    return values


def _character(reference: re.Match[str]) -> str:
    """In an attribute, the `&copy` of `?a=1&copy=2` is no copyright sign."""
    return html5.get(reference[1], reference[0]) if reference[1] else unescape(reference[0])
