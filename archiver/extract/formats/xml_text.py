"""The text of XML and SVG. No parser is used, so no entity is expanded and no DTD is fetched."""

import html
import re

from archiver.extract.text import MAX_TITLE_LENGTH, TextFields, normalize_line, normalize_lines

_TOKEN = re.compile(
    r"<!\[CDATA\[(?P<data>.*?)(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)"
    r"|<!DOCTYPE[^\[>]*+(?:\[.*?(?:\]\s*+>|\Z))?>?|<[!?][^>]*+>?"
    r"""|<(?P<end>/)?(?:[\w.-]++:)?(?P<name>[\w.-]++)"""
    r"""(?P<rest>(?:[^<>"']++|"[^<"]*+"|'[^<']*+')*+)>?"""
    r"|(?P<text>[^<]++)",
    re.S,
)
#: These may start in the middle of a word, in DocBook, TEI, JATS, TTML or SVG.
_INLINE = frozenset(
    [
        "a",
        "b",
        "i",
        "u",
        "em",
        "strong",
        "span",
        "hi",
        "emphasis",
        "italic",
        "bold",
        "sub",
        "sup",
        "tspan",
    ]
)
_CODE = frozenset({"script", "style"})
_SVG_TEXT = frozenset({"text", "title", "desc", "description", "foreignobject", "flowroot"})
#: Most drawings have none, and need not be read tag by tag.
_SVG_TEXT_END = re.compile(rf"</(?:[\w.-]++:)?(?i:{'|'.join(sorted(_SVG_TEXT))})\b")
_NEW_LINE = re.compile(r"\sd?y\s*+=")
_WORD = re.compile(r"[^\W\d_]{2}")
#: Longer ones are data in base 64 or hexadecimal.
_ENCODED = re.compile(r"[A-Za-z0-9+/=]{60,}+")


def text_fields(xml: str, *, is_svg: bool = False) -> TextFields | None:
    """None if it has no words. Of an SVG only the text that it draws and its descriptions count."""
    if is_svg and not _SVG_TEXT_END.search(xml):
        return None
    pieces: list[str] = []
    title, title_start, in_code, in_text = "", 0, 0, 0
    for token in _TOKEN.finditer(xml):
        if name := (token["name"] or "").lower():
            step = -1 if token["end"] else 0 if token["rest"].endswith("/") else 1
            in_code = max(0, in_code + step * (name in _CODE))
            in_text = max(0, in_text + step * (name in _SVG_TEXT))
            if name == "title" and not title:
                title = "".join(pieces[title_start:]).strip() if step < 0 else ""
                title_start = len(pieces)
            if name not in _INLINE or _NEW_LINE.search(token["rest"]):
                pieces.append("\f")
        elif not in_code and (in_text or not is_svg):
            pieces.append(token["data"] or html.unescape(token["text"] or ""))
    body = normalize_lines(_ENCODED.sub(" ", "".join(pieces)), "\f")
    title = normalize_line(title)[:MAX_TITLE_LENGTH]
    return TextFields(title=title, body=body) if _WORD.search(body) else None
