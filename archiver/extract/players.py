"""The audio and video that a page plays or links to, and the parts of an HLS stream."""

import re
from collections.abc import Sequence
from itertools import groupby, islice

from selectolax.lexbor import LexborNode

from archiver.extract import hls
from archiver.extract.links import MAX_SEGMENTS, Link
from archiver.extract.nearby import MAX_CAPTION, NearbyTexts, attribute
from archiver.extract.text import readable_tree

EXTENSIONS = (
    *("mp3", "m4a", "m4b", "aac", "ogg", "oga", "opus", "flac", "wav", "wma", "aif", "aiff", "ra"),
    *("mp4", "m4v", "mov", "webm", "mkv", "ogv", "wmv", "asf", "avi", "flv", "mpg", "mpeg", "3gp"),
    *("mid", "mka", "rm", "m3u8", "mpd"),
)
#: Matches the URL of audio or video, also among others with a line for each.
MEDIA_URL = re.compile(rf"\.(?i:{'|'.join(EXTENSIONS)})(?:[?#\n]|$)")
#: The kinds under which a document lists these among its links. The `links` table leaves them out.
MEDIA, MEDIA_PART = "media", "media-part"
MAX_PLAYERS = 1000
_MAX_CHILDREN = 30
_ADDRESSES = {"a": "href", "embed": "src", "object": "data", "param": "value"}
_PLAYERS = ("video", "audio")
_WITHOUT_TEXT = re.compile(r"\.(?:ts|m4s)(?:\?|$)")

#: A link's address as written, its kind, the words around it, and False for `nofollow`.
MediaReference = tuple[str, str, str, bool]


def has_media_link(links: Sequence[Link]) -> bool:
    """A quick test, which spares most pages a second tree."""
    return bool(MEDIA_URL.search("\n".join([link[0] for link in links])))


def of_page(html: bytes, title: str) -> list[MediaReference]:
    """Each recording, followed by its subtitle files. `html` is in UTF-8."""
    root = readable_tree(html).body
    nodes = root.css(f":is({', '.join((*_PLAYERS, *_ADDRESSES))})") if root else []
    playing = islice(((node, urls) for node in nodes if (urls := _addresses(node))), MAX_PLAYERS)
    # A recording is often offered in several formats, side by side. The first has the words.
    groups = [list(group) for _, group in groupby(playing, lambda each: _name(each[1]))]
    texts = NearbyTexts(group[0][0] for group in groups)
    found: list[MediaReference] = []
    for group in groups:
        first = group[0][0]
        label = texts.of(first)[:MAX_CAPTION] if first.tag == "a" else ""
        labels = label, attribute(first, "title"), attribute(first, "aria-label")
        words = " · ".join(dict.fromkeys(filter(None, (*labels, *texts.around(first), title))))
        for node, addresses in group:
            tracks = [child.attributes.get("src") for child in node.iter() if _is_subtitles(child)]
            parts = [(url, MEDIA_PART, "", False) for url in tracks[:_MAX_CHILDREN] if url]
            for url in addresses[:_MAX_CHILDREN]:
                found += (url, MEDIA, words, False), *parts
    return found


def of_playlist(playlist: str) -> list[MediaReference]:
    """Its renditions, and those of its segments that might be taken for files of their own."""
    parts = (url for url in hls.every_uri(playlist) if not _WITHOUT_TEXT.search(url))
    return [(url, MEDIA_PART, "", False) for url in islice(parts, MAX_SEGMENTS)]


def _addresses(node: LexborNode) -> list[str]:
    if node.tag in _PLAYERS:
        sources = (node, *(child for child in node.iter() if child.tag == "source"))
        urls = (each.attributes.get("src") or each.attributes.get("data-src") for each in sources)
        return [url for url in urls if url and not url.startswith(("data:", "blob:"))]
    url = (node.attributes.get(_ADDRESSES[node.tag or ""]) or "").strip()
    return [url] if MEDIA_URL.search(url) else []


def _is_subtitles(node: LexborNode) -> bool:
    return node.tag == "track" and node.attributes.get("kind") != "metadata"


def _name(addresses: list[str]) -> str:
    """The same for one recording in several formats."""
    return MEDIA_URL.sub("", addresses[0])
