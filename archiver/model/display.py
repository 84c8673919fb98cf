"""URLs and host names as people type them, for display."""

import re
import unicodedata
from urllib.parse import unquote

import ada_url

_START = re.compile(r"(?:[a-z]+://)?[^/?#]*")
_PUNYCODE = re.compile(r"(?<![\w-])xn--[a-z0-9-]+")
_ESCAPED_CHARACTER = re.compile(r"%[c-f][0-9a-f](?:%[89ab][0-9a-f])+", re.I)
#: A label that mixes these scripts can pass for another site's.
_LOOKALIKE_SCRIPTS = {"LATIN", "GREEK", "CYRILLIC"}


def readable_url(url: str) -> str:
    """Punycode and escaped letters, decoded. Typing the result gives the same URL again."""
    start = _START.match(url)
    assert start
    return _PUNYCODE.sub(_label, start[0]) + _ESCAPED_CHARACTER.sub(_letter, url[start.end() :])


def _label(found: re.Match[str]) -> str:
    label = ada_url.idna.decode(found[0])
    scripts = {unicodedata.name(letter, "").partition(" ")[0] for letter in label}
    return found[0] if len(scripts & _LOOKALIKE_SCRIPTS) > 1 else label


def _letter(found: re.Match[str]) -> str:
    """Invisible characters, and the bytes of other charsets, stay escaped."""
    text = unquote(found[0])
    return text if len(text) == 1 and unicodedata.category(text)[0] in "LMN" else found[0]
