"""The audio and video that a page plays or links to, and the parts of an HLS stream."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from selectolax.lexbor import LexborNode

from archiver.extract import hls
from archiver.extract.links import MAX_SEGMENTS, Link
from archiver.extract.text import normalize_line, readable_tree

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
#: The characters that are taken from each side of a player, and from each of its labels.
_AROUND = 200
_LONG = 10 * _AROUND
_MAX_STEPS, _MAX_CHILDREN = 60, 30
_ADDRESSES = {"a": "href", "embed": "src", "object": "data", "param": "value"}
#: The text outside these is about something else.
_CONTAINERS = frozenset({"li", "tr", "article", "section", "body", "nav", "footer", "aside"})
_HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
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
    playing = list(islice(((n, urls) for n in nodes if (urls := _addresses(n))), MAX_PLAYERS))
    # The same recording is often offered in several formats, side by side.
    names = {node.mem_id: urls[0].rpartition(".")[0] or urls[0] for node, urls in playing}
    found: list[MediaReference] = []
    for node, addresses in playing:
        labels = (node.attributes.get(name) or "" for name in ("title", "aria-label"))
        own = node.text() if node.tag == "a" else ""
        before, after = _beside(node, names, "prev"), _beside(node, names, "next")
        texts = (normalize_line(text[:_AROUND]) for text in (*labels, before, own, after, title))
        words = " · ".join(dict.fromkeys(filter(None, texts)))
        tracks = [t.attributes.get("src") for t in node.iter() if _is_subtitles(t)]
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


def _beside(node: LexborNode, names: dict[int, str], side: str) -> str:
    """The nearest text on one side, up to a heading or to the text of another recording."""
    texts: list[str] = []
    name = names[node.mem_id]
    for each in islice(_outward(node, side), _MAX_STEPS):
        if names.get(each.mem_id, name) != name or (each.tag in _HEADINGS and side == "next"):
            break
        if each.tag == "-text":
            text = each.text_content or ""
            texts.append(text[:_LONG] if side == "next" else text[-_LONG:])
        elif each.tag in _HEADINGS:
            texts.append(f"{each.text()} ")
            break
    text = " ".join("".join(texts if side == "next" else reversed(texts)).split())
    if len(text) <= _AROUND:
        return text
    # The word at the cut is dropped, unless the script has no spaces.
    if side == "next":
        return text[:_AROUND].rsplit(" ", 1)[0]
    return text[-_AROUND:].split(" ", 1)[-1]


def _outward(node: LexborNode, side: str) -> Iterator[LexborNode]:
    """The nodes before or after it, nearest first, within its list item, row or section."""
    first = "first_child" if side == "next" else "last_child"
    depth = 0
    while True:
        while (sibling := getattr(node, side)) is None:
            parent = node.parent
            if parent is None or (depth == 0 and parent.tag in _CONTAINERS):
                return
            node, depth = parent, max(depth - 1, 0)
        node = sibling
        yield node
        while node.tag not in _PLAYERS and (child := getattr(node, first)) is not None:
            if node.tag in _CONTAINERS or node.tag == "figure":
                return
            node, depth = child, depth + 1
            yield node
