"""Guesses at which values of JSON and of `data-` attributes are URLs."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from archiver.extract.links import Link, LinkKind

#: For one JSON text.
MAX_GUESSES = 2000
MAX_JSON_LENGTH = 5_000_000
_MAX_STRINGS = 50_000

MEDIA_EXTENSIONS = r"png|jpe?g|gif|webp|avif|svg|ico|swf|mp[34]|m4[av]|og[gv]|webm|m3u8|mpd|vtt"
_FILE = re.compile(rf"[^/.]\.(?:{MEDIA_EXTENSIONS})(?:[?#]|$)", re.I)
#: Libraries are named like `chart.js`, so such a file needs a folder.
_CODE = re.compile(r"/[^/?]*[^/.?]\.(?:css|m?js|woff2?|(?:geo)?json)(?:[?#]|$)", re.I)
_PAGE = re.compile(r"\w\.(?:s?html?|php|aspx?|jsp|cfm|pdf|docx?|xlsx?|odt|csv|zip)(?:[?#]|$)", re.I)
_URL_SHAPE = re.compile(r"""[^\s<>{}|\\^"`*$]{2,2000}+""")
_PLACED = re.compile(r"https?://[\w\[]|//[\w-]+\.\w|\.{0,2}/[\w~%@]", re.I)
_RELATIVE = re.compile(r"[\w-]++/[\w/.?=&%-]*+\Z|\?\w++=")
_EMBED_NAME = re.compile(
    r"src|image|img|thumb|poster|photo|picture|background|bg\b|avatar|icon|logo", re.I
)
_LINK_NAME = re.compile(r"(?:href|url|uri|link)\Z", re.I)
#: Names of actions, and of identifiers that only look like addresses.
_IGNORED_NAME = re.compile(r"delete|remove|log-?out|cart|\A(?:\$schema|@context|@type)\Z", re.I)
#: WordPress links each page to its API, whose answers name thousands of copies of the pages.
_IGNORED_URL = re.compile(r"/wp-json/|rest_route=|//(?:www\.w3|schema|api\.w)\.org/")
_STRING = re.compile(r""""((?:[^"\\]++|\\.)*+)"?(\s*+:)?""", re.S)


def of_value(name: str, value: str) -> Link | None:
    """The link in the value of this attribute or JSON member, if it looks like one."""
    if not _URL_SHAPE.fullmatch(value) or _IGNORED_NAME.search(name) or _IGNORED_URL.search(value):
        return None
    is_placed = bool(_PLACED.match(value))
    if ":" in value.partition("?")[0] and not is_placed:
        return None
    if _FILE.search(value) or _CODE.search(value):
        return Link(value, LinkKind.GUESS)
    if _PAGE.search(value) and (is_placed or "/" in value or _LINK_NAME.search(name)):
        return Link(value, LinkKind.GUESSED_LINK)
    if is_placed:
        return Link(value, LinkKind.GUESS if _EMBED_NAME.search(name) else LinkKind.GUESSED_LINK)
    if _LINK_NAME.search(name) and _RELATIVE.match(value):
        return Link(value, LinkKind.GUESSED_LINK)
    return None


def of_json(text: str, of_markup: Callable[[str], list[Link]] | None = None) -> list[Link]:
    """The links in JSON, which may be cut short. `of_markup` reads the strings that hold HTML."""
    found: dict[Link, None] = {}
    for name, value in islice(_strings(text[:MAX_JSON_LENGTH]), _MAX_STRINGS):
        if "<" in value:
            found |= dict.fromkeys(map(_as_guess, of_markup(value) if of_markup else ()))
        elif link := of_value(name, value):
            found[link] = None
        if len(found) >= MAX_GUESSES:
            break
    return list(found)[:MAX_GUESSES]


def _strings(text: str) -> Iterator[tuple[str, str]]:
    """The strings that could be URLs, each with the name of the last member before it."""
    name = ""
    for token in _STRING.finditer(text):
        written = token[1]
        if token[2]:
            name = written[:100]
        elif "\\" in written:
            with suppress(ValueError):
                # A lone surrogate could not be encoded later.
                yield name, json.loads(token[0], strict=False).encode(errors="replace").decode()
        elif ("/" in written or "." in written) and len(token[0]) > len(written) + 1:
            yield name, written


def _as_guess(link: Link) -> Link:
    """HTML in JSON is shown in some page, against which its URLs resolve."""
    return Link(link.url, LinkKind.GUESS if link.kind.is_embed else LinkKind.GUESSED_LINK)
