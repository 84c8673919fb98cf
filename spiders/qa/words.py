"""Comparing the words that replay shows with those seen at capture."""

import re
import unicodedata
from dataclasses import dataclass

from archiver.access.view import CaptureView
from archiver.extract.parsing import parse
from archiver.extract.tree import build_tree
from archiver.model.capture import Capture

#: In scripts that put no spaces between words, each character counts as one.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
#: Numbers are left out, since clocks and counters differ at each visit.
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+")
#: Scripts replace placeholders such as "Loading, please wait" on the live site too.
_PLACEHOLDER_WORDS = 10
_MAX_BYTES = 5_000_000


def words_of(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(unicodedata.normalize("NFKC", text).casefold()))


@dataclass(frozen=True, slots=True)
class CapturedWords:
    """The distinct words of a page at capture."""

    words: frozenset[str]
    #: Whether a browser saw them. Otherwise they are those of the archived HTML.
    rendered: bool

    @classmethod
    def of(cls, view: CaptureView, capture: Capture) -> "CapturedWords":
        if record := view.rendered_text(capture):
            # What follows a form feed is the text of hash routes.
            text = _read(view, record)[0].decode(errors="replace").partition("\n\f\n")[0]
            return cls(words_of(text), rendered=True)
        body, charset = _read(view, capture)
        return cls(_html_words(body, charset), rendered=False)

    def match(self, title: str, visible: str, html: str) -> float:
        """The share of these words in a replayed page, given its visible text and its DOM."""
        shown = words_of(visible)
        if not self.rendered and shown:
            # The HTML does not say what its styles and scripts hide, so hidden text counts too.
            shown |= _all_words(html)
        lost = len(self.words - shown - words_of(title))
        if not lost or (lost < _PLACEHOLDER_WORDS and not self.rendered):
            return 1.0
        return 1 - lost / len(self.words)


def _html_words(body: bytes, charset: str | None) -> frozenset[str]:
    fields = parse(body, "text/html", charset).text_fields
    return words_of(f"{fields.body}\n{fields.menus}")


def _all_words(html: str) -> frozenset[str]:
    tree = build_tree(html.encode())
    tree.strip_tags(["script", "style"])
    # A tag may end a word or lie within one.
    return words_of(tree.text(separator=" ")) | _html_words(html.encode(), "utf-8")


def _read(view: CaptureView, capture: Capture) -> tuple[bytes, str | None]:
    body = bytearray()
    with view.open(capture) as response:
        for piece in response.body():
            body += piece
            if len(body) >= _MAX_BYTES:
                break
        return bytes(body), response.head.charset
