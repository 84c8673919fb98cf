"""What a page says about each of its pictures."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from archiver.extract.markup import MarkupScan
from archiver.extract.text import normalize_line, readable_tree

MAX_PICTURES = 2000
_MAX_CAPTION, _MAX_NEARBY = 500, 300
#: How far from a picture its text is looked for: elements to each side, and levels up.
_MAX_SIBLINGS, _MAX_LEVELS = 20, 6
_HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_BOUNDARIES = frozenset({"img", "nav", "footer", "aside", "hr", "head", "select"})
#: A link to a picture lends it words too.
_LINKED = ", ".join(
    f'a[href*=".{extension}" i]'
    for extension in ("jpg", "jpeg", "png", "gif", "webp", "avif", "svg", "bmp", "tif")
)


class PictureWords(NamedTuple):
    """A page's words for one picture."""

    alt: str = ""
    title: str = ""
    caption: str = ""
    nearby: str = ""


def of_page(html: bytes) -> Iterator[tuple[list[str], PictureWords]]:
    """For each picture and each link to one: its URLs as written, and its words. UTF-8 only."""
    if not (body := readable_tree(html).body):
        return
    texts = _NearbyTexts()
    for node in body.css("img")[:MAX_PICTURES]:
        tags = [node, *(each for each in _siblings(node, "prev") if each.tag == "source")]
        markup = "".join(tag.html or "" for tag in tags).encode()
        urls = [link.url for link in MarkupScan(markup).links]
        yield urls, texts.words(node, _attribute(node, "alt") or _attribute(node, "aria-label"))
    for node in body.css(f":is({_LINKED})")[:MAX_PICTURES]:
        inner = node.css_first("img")
        label = (inner and _attribute(inner, "alt")) or texts.of(node)
        yield [node.attributes.get("href") or ""], texts.words(node, label)


def _attribute(node: LexborNode, name: str) -> str:
    return normalize_line((node.attributes.get(name) or "")[:_MAX_CAPTION])


def _siblings(node: LexborNode, direction: str) -> Iterator[LexborNode]:
    for _ in range(_MAX_SIBLINGS):
        if (node := getattr(node, direction)) is None:
            return
        yield node


def _ancestors(node: LexborNode | None) -> Iterator[LexborNode]:
    """The node itself first."""
    while node is not None and node.tag != "body":
        yield node
        node = node.parent


class _NearbyTexts:
    """Reads the text beside pictures. Each element is read once, however many pictures it is by."""

    def __init__(self) -> None:
        self._texts: dict[int, str] = {}
        self._is_boundary: dict[int, bool] = {}

    def words(self, node: LexborNode, alt: str) -> PictureWords:
        levels = list(islice(_ancestors(node), _MAX_LEVELS))
        caption = nearby = ""
        for level in levels:
            before, after = self._beside(level, "prev"), self._beside(level, "next")
            if not caption and (found := next(filter(_is_caption, after + before), None)):
                caption = self.of(found)[:_MAX_CAPTION]
                continue
            # A heading after a picture is its title in a list, and elsewhere the next section's.
            if after and after[0].tag in _HEADINGS and (before or caption):
                after = []
            earlier, later = (" ".join(map(self.of, side)) for side in (before[::-1], after))
            if nearby := f"{_ending(earlier)} {_opening(later)}".strip():
                break
        return PictureWords(alt[:_MAX_CAPTION], _attribute(node, "title"), caption, nearby)

    def of(self, node: LexborNode) -> str:
        """Of a long text, only its two ends."""
        if node.mem_id not in self._texts:
            text, most = "" if node.is_comment_node else node.text(), 4 * _MAX_CAPTION
            ends = text if len(text) < 2 * most else f"{text[:most]} {text[-most:]}"
            self._texts[node.mem_id] = normalize_line(ends)
        return self._texts[node.mem_id]

    def _beside(self, node: LexborNode, direction: str) -> list[LexborNode]:
        """The siblings up to another picture or another section, the nearest first."""
        found: list[LexborNode] = []
        for sibling in _siblings(node, direction):
            is_heading = sibling.tag in _HEADINGS
            if self._ends_text(sibling) or (is_heading and direction == "next" and found):
                break
            if self.of(sibling):
                found.append(sibling)
            if is_heading and direction == "prev":
                break
        return found

    def _ends_text(self, node: LexborNode) -> bool:
        if node.mem_id not in self._is_boundary:
            has_picture = node.is_element_node and node.css_first("img") is not None
            self._is_boundary[node.mem_id] = has_picture or node.tag in _BOUNDARIES
        return self._is_boundary[node.mem_id]


def _is_caption(node: LexborNode) -> bool:
    if not node.is_element_node:
        return False
    return node.tag == "figcaption" or "caption" in (node.attributes.get("class") or "")


def _opening(text: str) -> str:
    return text if len(text) <= _MAX_NEARBY else text[:_MAX_NEARBY].rsplit(" ", 1)[0]


def _ending(text: str) -> str:
    return text if len(text) <= _MAX_NEARBY else text[-_MAX_NEARBY:].split(" ", 1)[-1]
