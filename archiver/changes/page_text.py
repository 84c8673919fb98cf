"""The part of a capture's text that counts as its content: no menus and no advertisements."""

import re
from dataclasses import dataclass

from selectolax.lexbor import LexborNode, SelectolaxError

from archiver.access.view import CaptureView
from archiver.extract import charset, sniffing
from archiver.extract.extraction import Extractor
from archiver.extract.parsing import parse
from archiver.extract.text import normalize_line, normalize_lines, of_page
from archiver.extract.tree import build_tree
from archiver.model.capture import Capture
from archiver.settings.indexing import IndexSettings

_MAX_BYTES = 5_000_000
_MAX_CHARACTERS = 1_000_000
_AD_WORDS = (
    r"ads?|adsbygoogle|adsense|ad(?:slot|unit|box|banner|container|wrapper)|advert\w*|dfp"
    r"|sponsor(?:ed)?|taboola|outbrain|publicidade?|publicit[eéà]|patrocinad[oa]|werbung|reklama?"
)
#: A word of a class or an id. `has-ads` describes a page, and is no advertisement.
_AD_NAME = re.compile(rf"(?<![^\s_-])(?<!has.)(?<!with.)(?<!no.)(?:{_AD_WORDS})(?![^\s_-])", re.I)
_AD_LABEL = re.compile(_AD_WORDS, re.I)
_MAYBE_AD = ":is([class], [id], [aria-label], [data-ad], [data-ad-slot], a[rel])"
_MAX_AD_WORDS = 100
#: What servers say with status 200 when they are down.
_ERROR_HEADING = re.compile(
    r"\W*(?:(?:error|erro|[45]\d\d)\W*)*(?:error|erro|(?:page )?not found|internal server error"
    r"|bad gateway|database error|error establishing a database connection|access denied"
    r"|(?:(?:service|site) )?(?:temporarily )?unavailable|just a moment|maintenance mode"
    r"|(?:site )?(?:is )?(?:under|down for) maintenance|página não encontrada"
    r"|(?:(?:site|sítio|página) )?em manutenção|serviço (?:temporariamente )?indisponível)\W*",
    re.I,
)
_MAX_ERROR_WORDS = 60


@dataclass(frozen=True, slots=True)
class ContentText:
    """A capture's content, with a line for each block. False for an error page or an empty one."""

    title: str = ""
    source: str = ""
    #: What a browser showed, if scripts write most of the page.
    rendered: str = ""
    #: The code that the page declares.
    language: str = "en"

    def __bool__(self) -> bool:
        text = self.rendered or self.source
        headings = self.title, text.partition("\n")[0]
        is_short = len(text.split(None, _MAX_ERROR_WORDS)) < _MAX_ERROR_WORDS
        return bool(text) and not (
            is_short and any(_ERROR_HEADING.fullmatch(each[:100]) for each in headings)
        )


def read_text(
    view: CaptureView, capture: Capture, settings: IndexSettings, ignore: str = ""
) -> ContentText:
    """`ignore` is a CSS selector for more parts to leave out."""
    with view.open(capture) as response:
        label = response.head.charset
        if capture.mime not in (sniffing.HTML, sniffing.XHTML) and "json" not in capture.mime:
            with Extractor(settings) as extractor:
                fields = extractor.text(response.body(), capture.mime, label)
            return ContentText(fields.title, fields.body[:_MAX_CHARACTERS])
        data = bytearray()
        for piece in response.body():
            data += piece
            if len(data) >= _MAX_BYTES:
                break
    if "json" in capture.mime:
        return ContentText("", normalize_lines(data.decode(errors="replace")[:_MAX_CHARACTERS]))
    page = parse(bytes(data[:_MAX_BYTES]), capture.mime, label)
    html, left_out = _without_advertisements(charset.to_utf8(page.body, page.real_charset), ignore)
    fields = of_page(html, {})
    source, rendered = fields.body[:_MAX_CHARACTERS], ""
    if record := view.rendered_text(capture):
        ((shown, has_title),) = view.read_texts([record], _MAX_CHARACTERS)
        lines = normalize_lines(shown.partition("\n")[2] if has_title else shown).split("\n")
        known = set(f"{fields.menus} {left_out}".split())
        rendered = "\n".join(line for line in lines if not known.issuperset(line.split()))
    is_scripted = len(rendered.split()) > 2 * len(source.split())
    declared = re.match("[a-z]{2,3}", (page.declared_language or "").lower())
    language = declared[0] if declared else "en"
    return ContentText(fields.title, source, rendered if is_scripted else "", language)


def is_selector(text: str) -> bool:
    try:
        build_tree(b"<p>").css(text)
    except SelectolaxError:
        return False
    return True


def _without_advertisements(html: bytes, ignore: str) -> tuple[bytes, str]:
    """The rest of the page, and the text that was taken out."""
    tree, texts = build_tree(html), []
    if not tree.body:
        return html, ""
    marked = [node for node in tree.body.css(_MAYBE_AD) if _is_advertisement(node)]
    for node in (*marked, *(tree.body.css(ignore) if ignore else ())):
        texts.append(node.text(separator=" "))
        node.decompose(recursive=False)
    return (tree.html or "").encode() if texts else html, normalize_line(" ".join(texts))


def _is_advertisement(node: LexborNode) -> bool:
    attributes = node.attributes
    is_marked = (
        _AD_NAME.search(f"{attributes.get('class') or ''} {attributes.get('id') or ''}")
        or _AD_LABEL.fullmatch(attributes.get("aria-label") or "")
        or "sponsored" in (attributes.get("rel") or "")
        or not attributes.keys().isdisjoint(("data-ad", "data-ad-slot"))
    )
    # A wrapper of the whole page can have such a name too.
    return bool(
        is_marked
        and node.tag not in ("body", "main")
        and not node.css_first("main, h1")
        and len(node.text(separator=" ").split()) <= _MAX_AD_WORDS
    )
