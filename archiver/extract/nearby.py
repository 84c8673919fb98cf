"""The caption and the text beside a picture or a player."""

from collections.abc import Iterable, Iterator
from itertools import islice, takewhile

from selectolax.lexbor import LexborNode

from archiver.extract.text import normalize_line

MAX_CAPTION, _MAX_NEARBY = 500, 300
#: How far from an embed its text is looked for: elements to each side, and levels up.
_MAX_SIBLINGS, _MAX_LEVELS = 20, 6
_HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_BOUNDARIES = frozenset({"nav", "footer", "aside", "hr", "head", "select"})


def attribute(node: LexborNode, name: str) -> str:
    return normalize_line((node.attributes.get(name) or "")[:MAX_CAPTION])


def siblings(node: LexborNode, direction: str) -> Iterator[LexborNode]:
    for _ in range(_MAX_SIBLINGS):
        if (node := getattr(node, direction)) is None:
            return
        yield node


def _ancestors(node: LexborNode | None) -> Iterator[LexborNode]:
    """The node itself first."""
    while node is not None and node.tag != "body":
        yield node
        node = node.parent


class NearbyTexts:
    """Reads the text beside embeds. Each element is read once, however many embeds it is by."""

    def __init__(self, embeds: Iterable[LexborNode]) -> None:
        """The text of one embed ends at any of the others."""
        self._texts: dict[int, str] = {}
        self._holders: set[int] = set()
        for embed in embeds:
            ids = (node.mem_id for node in _ancestors(embed))
            self._holders.update(takewhile(lambda each: each not in self._holders, ids))

    def around(self, node: LexborNode) -> tuple[str, str]:
        """Its caption, and the other text nearest to it."""
        levels = list(islice(_ancestors(node), _MAX_LEVELS))
        caption = nearby = ""
        for level in levels:
            before, after = self._beside(level, "prev"), self._beside(level, "next")
            if not caption and (found := next(filter(_is_caption, after + before), None)):
                caption = self.of(found)[:MAX_CAPTION]
                continue
            # A heading after an embed is its title in a list, and elsewhere the next section's.
            if after and after[0].tag in _HEADINGS and (before or caption):
                after = []
            earlier, later = (" ".join(map(self.of, side)) for side in (before[::-1], after))
            if nearby := f"{_ending(earlier)} {_opening(later)}".strip():
                break
        return caption, nearby

    def of(self, node: LexborNode) -> str:
        """Of a long text, only its two ends."""
        if node.mem_id not in self._texts:
            text, most = "" if node.is_comment_node else node.text(), 4 * MAX_CAPTION
            ends = text if len(text) < 2 * most else f"{text[:most]} {text[-most:]}"
            self._texts[node.mem_id] = normalize_line(ends)
        return self._texts[node.mem_id]

    def _beside(self, node: LexborNode, direction: str) -> list[LexborNode]:
        """The siblings up to another embed or another section, the nearest first."""
        found: list[LexborNode] = []
        for sibling in siblings(node, direction):
            is_heading = sibling.tag in _HEADINGS
            if self._ends_text(sibling) or (is_heading and direction == "next" and found):
                break
            if self.of(sibling):
                found.append(sibling)
            if is_heading and direction == "prev":
                break
        return found

    def _ends_text(self, node: LexborNode) -> bool:
        return node.mem_id in self._holders or node.tag in _BOUNDARIES


def _is_caption(node: LexborNode) -> bool:
    if not node.is_element_node:
        return False
    return node.tag == "figcaption" or "caption" in (node.attributes.get("class") or "")


def _opening(text: str) -> str:
    return text if len(text) <= _MAX_NEARBY else text[:_MAX_NEARBY].rsplit(" ", 1)[0]


def _ending(text: str) -> str:
    return text if len(text) <= _MAX_NEARBY else text[-_MAX_NEARBY:].split(" ", 1)[-1]
