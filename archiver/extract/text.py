"""The text of a document, in the fields that search weights."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser, LexborNode

from archiver.extract.mojibake import repair_mojibake
from archiver.extract.tree import build_tree

MAX_TITLE_LENGTH = 500

_INVISIBLE_TAGS = frozenset(
    {"script", "style", "template", "iframe", "noembed", "noframes", "datalist"}
    | {"svg", "title", "noindex"}
)
_MAYBE_INVISIBLE = (
    f":is({', '.join(sorted(_INVISIBLE_TAGS))}, noscript, [hidden], [style], [class*=robots-no])"
)
_MAYBE_COLLAPSED = "noscript, [hidden], [style]"
#: Panels and tabs are closed in these ways, and a reader can open them.
_COLLAPSING_STYLE = re.compile(
    r"(?<![\w-])(?:display\s*+:\s*+none|visibility\s*+:\s*+hidden)", re.I
)
_OFF_SCREEN_STYLE = re.compile(r"(?<![\w-])(?:text-indent|left)\s*+:\s*+-\d{4}", re.I)
#: On a container it only closes the gaps between children, which have sizes of their own.
_NO_SIZE = re.compile(r"font-size\s*+:\s*+0(?![\d.])", re.I)
_CSS_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.S)
_RULE = re.compile(r"([^{}]*+)(?:\{([^{}]*+)\}|([{}])|\Z)")
_CLASS_OR_ID = re.compile(r"[.#][A-Za-z_][\w-]*+", re.ASCII)
_MAX_HIDING_RULES = 50
_MENU_NAMES = (
    "nav",
    "navbar",
    "navigation",
    "menu",
    "sidebar",
    "footer",
    "breadcrumb",
    "breadcrumbs",
)
_MENUS = (
    ":is(nav, body > header, footer, aside, menu, select, "
    "[role=navigation], [role=contentinfo], [role=banner], "
    + ", ".join(f".{name}, #{name}" for name in _MENU_NAMES)
    + ")"
)
_EMPHASIS = ":is(h1, h2, h3, h4, h5, h6, b, strong, em)"
#: Blocks separate words, and inline elements do not. Grouped by first letter, for speed.
_BLOCK_EDGE = re.compile(
    rb"<(?=/?(?:a(?:rticle|ddress)|b(?:r|lockquote|utton)|c(?:aption|enter)|d(?:iv|d|t)"
    rb"|f(?:igcaption|orm)|h(?:[1-6r]|eader)|img|l(?:i|abel|egend)|main|[ou]l|p(?:re)?"
    rb"|s(?:ection|ummary)|t(?:[dh]|able))[\s/>])",
    re.I,
)
#: Minified pages rely on style sheets to separate adjacent links.
_BETWEEN_LINKS = re.compile(rb"</a>(?=<a\s)", re.I)
#: The markers with which pages keep a part of themselves out of search engines.
_NOINDEX_PART = re.compile(
    rb"<!--\s*+(?:noindex|googleoff:\s*+(?:index|all)|htdig_noindex)\s*+-->.*?"
    rb"(?:<!--\s*+(?:/noindex|googleon:\s*+(?:index|all)|/htdig_noindex)\s*+-->|\Z)",
    re.I | re.S,
)
_INVISIBLE_CHARACTERS = ("\xad", "\u200b", "\ufeff", "\0")


@dataclass(frozen=True, slots=True)
class TextFields:
    """A document's text, divided into fields."""

    title: str = ""
    #: All visible text except the menus, with a line for each block.
    body: str = ""
    #: Headings and emphasised words. They are in `body` too.
    headings: str = ""
    menus: str = ""
    #: The description, keywords and author.
    meta: str = ""
    #: Text that a reader sees only after opening a panel, or with scripts turned off.
    hidden: str = ""

    @property
    def secondary(self) -> str:
        """The text that counts for less in search."""
        return f"{self.menus} {self.hidden}".strip()

    def cut(self, length: int) -> "TextFields":
        fields = (self.body, self.headings, self.menus, self.meta, self.hidden)
        return TextFields(self.title, *(field[:length] for field in fields))


def normalize_line(text: str) -> str:
    """On one line, in NFC, with mojibake repaired and with no soft hyphens."""
    return " ".join(_clean(text).split())


def normalize_lines(text: str, separator: str = "\n") -> str:
    """The same for each line, leaving out the empty ones."""
    for space in "\n\r\t\xa0".replace(separator, ""):
        text = text.replace(space, " ")
    text = "\n".join(filter(None, map(str.strip, text.split(separator))))
    while "  " in text:
        text = text.replace("  ", " ")
    return _clean(text)


def _clean(text: str) -> str:
    if not text.isascii() or "\0" in text:
        text = repair_mojibake(text)
        for char in _INVISIBLE_CHARACTERS:
            text = text.replace(char, "")
        text = unicodedata.normalize("NFC", text)
    return text


def of_page(html: bytes, meta: dict[str, str]) -> TextFields:
    """`html` is in UTF-8, and `meta` holds its meta tags."""
    tree = _tree(html)
    title = _title(tree)
    body, headings, menus, hidden = "", [], [], []
    if root := tree.body or _without_frames(tree):
        hidden = _take_hidden(root, _style_sheets(tree))
        menus = _take_menus(root)
        headings = [node.text()[:MAX_TITLE_LENGTH] for node in root.css(_EMPHASIS)]
        body = root.text()
    title = normalize_line(title) or normalize_line(
        meta.get("og:title") or next(iter(headings), "")
    )
    description = meta.get("description") or meta.get("og:description", "")
    return TextFields(
        title=title[:MAX_TITLE_LENGTH],
        body=normalize_lines(body, "\f"),
        headings=normalize_line(" ".join(headings)),
        menus=normalize_line(" ".join(menus)),
        meta=normalize_line(f"{description} {meta.get('keywords', '')} {meta.get('author', '')}"),
        hidden=normalize_line(" ".join(hidden)),
    )


def readable_tree(html: bytes) -> LexborHTMLParser:
    """The page without its invisible and noindex parts. Its menus and closed panels stay."""
    tree = _tree(html)
    for node in list(filter(_is_invisible, tree.body.css(_MAYBE_INVISIBLE) if tree.body else ())):
        if node.tag != "body":
            node.decompose(recursive=False)
    return tree


def _tree(html: bytes) -> LexborHTMLParser:
    html = _BETWEEN_LINKS.sub(b"</a> ", _NOINDEX_PART.sub(b" ", html))
    # A form feed is white space to the parser, so it changes no structure, and pages do not use it.
    return build_tree(_BLOCK_EDGE.sub(b"\f<", html))


def _title(tree: LexborHTMLParser) -> str:
    for node in tree.head.iter() if tree.head else ():
        if node.tag == "title":
            return node.text()
    titles = (node for node in tree.tags("title") if node.parent and node.parent.tag != "svg")
    return next((node.text() for node in titles), "")


def _without_frames(tree: LexborHTMLParser) -> LexborNode | None:
    """A frameset's only text is in its `noframes` elements."""
    return build_tree(" ".join(node.text() for node in tree.tags("noframes")).encode()).body


def _style_sheets(tree: LexborHTMLParser) -> str:
    sheets = (
        node for node in tree.tags("style") if "print" not in (node.attributes.get("media") or "")
    )
    return _CSS_COMMENT.sub("", " ".join(node.text() for node in sheets))


def _styled(css: str, style: re.Pattern[str]) -> str:
    """A selector for the classes and ids that have this style, and are in no other rule."""
    if not style.search(css):
        return ""
    mentions = Counter(_CLASS_OR_ID.findall(css))
    names, depth = [], 0
    for selectors, declarations, brace in _RULE.findall(css):
        depth += (brace == "{") - (brace == "}")
        if depth == 0 and style.search(declarations):
            names += [name for name in map(str.strip, selectors.split(",")) if mentions[name] == 1]
    return ", ".join(names[:_MAX_HIDING_RULES])


def _take_hidden(root: LexborNode, css: str) -> list[str]:
    """Removes all that does not show, and gives the texts of the parts that can be opened."""
    candidates = root.css(_MAYBE_INVISIBLE)
    invisible = list(filter(_is_invisible, candidates))
    off_screen, closed = _styled(css, _OFF_SCREEN_STYLE), _styled(css, _COLLAPSING_STYLE)
    has_collapsed = closed or any(map(_is_collapsed, candidates))
    for node in invisible + (root.css(f":is({off_screen})") if off_screen else []):
        # A hidden body is one that a script shows once it has loaded.
        if node.tag != "body":
            node.decompose(recursive=False)
    if not has_collapsed:
        return []
    by_sheet = {node.mem_id for node in root.css(f":is({closed})")} if closed else set()
    texts = []
    # From the last, so that a panel within a panel is read once.
    for node in reversed(root.css(f":is({', '.join(filter(None, (_MAYBE_COLLAPSED, closed)))})")):
        if node.tag != "body" and (node.mem_id in by_sheet or _is_collapsed(node)):
            texts.append(node.text())
            node.decompose(recursive=False)
    return texts[::-1]


def _is_invisible(node: LexborNode) -> bool:
    attributes = node.attributes
    style = attributes.get("style") or ""
    return bool(
        node.tag in _INVISIBLE_TAGS
        or _OFF_SCREEN_STYLE.search(style)
        or (_NO_SIZE.search(style) and not any(node.iter()))
        or re.search(r"robots-no(?:index|content)", attributes.get("class") or "")
    )


def _is_collapsed(node: LexborNode) -> bool:
    attributes = node.attributes
    style = attributes.get("style") or ""
    return node.tag == "noscript" or "hidden" in attributes or bool(_COLLAPSING_STYLE.search(style))


def _take_menus(root: LexborNode) -> list[str]:
    menus = []
    # From the last, so that a menu within a menu is read once.
    for node in reversed(root.css(_MENUS)):
        if node.tag != "body" and not node.css_first("main, article, h1"):
            menus.append(node.text(separator=" "))
            node.replace_with("\f")
    return menus[::-1]
