"""Rewriting HTML with pywb's attribute rules. Tags that hold no link are copied unparsed."""

import html.parser
import re

from pywb.rewrite.html_rewriter import HTMLRewriterMixin

from archiver.extract.tokenizer import RAW_TEXT_END, START_TAG, raw_attributes
from replay.wayback.replay_url import MAIN_MODE, MODULE_MODE
from replay.wayback.rewrite.css import StyleRewriter
from replay.wayback.rewrite.scripts import ScriptRewriter
from replay.wayback.rewrite.urls import ArchivalUrlRewriter

# Importing pywb's rewriter stops every HTML parser in the process from reading entities.
vars(html.parser)["unescape"] = html.unescape

#: The attributes that pywb may change. A link to a neighbouring file needs no change.
_MAY_CHANGE = re.compile(
    r"""(?:href\s*+=(?!\s*+"[\w#-][\w#/-]*+(?:\.[\w#-]++)*+")"""
    r"|(?:src|srcset|srcdoc|style|action|background|poster|data|cite|codebase|archive|icon|content|value"
    r"|target|integrity|\bon[a-z]{3,30}+)\s*+=|crossorigin)",
    re.I | re.ASCII,
)
_ENTITY = re.compile(r"&(?:#(\d{1,7})|#[xX]([0-9a-fA-F]{1,6})|(quot|apos));")
_MARKUP_ENTITY = re.compile(r"&(?:#(\d{1,7})|#[xX]([0-9a-fA-F]{1,6})|(quot|apos|lt|gt|amp));")
_NAMED = {"quot": '"', "apos": "'", "lt": "<", "gt": ">", "amp": "&"}
#: Each level of `srcdoc` is rewritten and escaped again.
_MAX_SRCDOC_DEPTH = 3
_SVG_LINKS = ("use", "feimage", "pattern", "textpath", "lineargradient", "radialgradient")


class PageRewriter(HTMLRewriterMixin):  # type: ignore[misc]
    """Rewrites a page's links, styles and scripts, and inserts replay's own scripts."""

    has_base: bool
    url_rewriter: ArchivalUrlRewriter

    META_REFRESH_REGEX = re.compile(
        r"""\s*+[\d.]*+\s*+[;,]?\s*+(?:url\s*+=\s*+)?+['"]?([^'"]++)""", re.I | re.ASCII
    )

    def __init__(
        self,
        url_rewriter: ArchivalUrlRewriter,
        insert: str,
        *,
        is_xhtml: bool = False,
        depth: int = 0,
    ) -> None:
        scripts, styles = ScriptRewriter(url_rewriter), StyleRewriter(url_rewriter)
        super().__init__(url_rewriter, js_rewriter=scripts, css_rewriter=styles, defmod=MAIN_MODE)
        self.rewrite_tags["track"] = {"src": "oe_"}
        self.rewrite_tags["a"]["xlink:href"] = MAIN_MODE
        self.rewrite_tags |= {tag: {"xlink:href": MAIN_MODE} for tag in _SVG_LINKS}
        self.out = self.AccumBuff()
        self._insert, self._is_xhtml, self._depth = insert, is_xhtml, depth

    def rewrite_page(self, page: str) -> str:
        """The rewritten page, with the insert before anything that could run."""
        write, insert = self.out.write, self._insert
        copied = position = 0
        while token := START_TAG.search(page, position):
            name, attributes, closed = token.groups()
            position = token.end()
            if not closed:
                continue
            name = name.lower()
            if insert and name not in ("html", "head"):
                write(page[copied : token.start()] + insert)
                copied, insert = token.start(), ""
            is_raw = name in RAW_TEXT_END
            if is_raw or (attributes and (name == "base" or _MAY_CHANGE.search(attributes))):
                write(page[copied : token.start()])
                copied = position = self._element(page, position, name, attributes)
        write(page[copied:] + insert)
        rewritten: str = self.out.getvalue()
        return rewritten

    def rewrite_refresh(self, refresh: str) -> str:
        """The value of a Refresh header, which is written as that of the meta element."""
        rewritten: str = self._rewrite_meta_refresh(refresh)
        return rewritten

    def _element(self, page: str, position: int, name: str, written: str) -> int:
        """Write a start tag, and its content if that is raw text. Returns the next position."""
        attributes, is_empty = raw_attributes(written)
        own = (
            self._take_attributes(name, attributes) if name in ("script", "link", "iframe") else {}
        )
        self._rewrite_tag_attrs(name, attributes, set_parsing_context=False)
        for attribute, value in own.items():
            self._write_attr(attribute, value, False)
        if name not in RAW_TEXT_END:
            self.out.write("/>" if is_empty else ">")
            return position
        if is_empty and (self._is_xhtml or name != "script"):
            self.out.write(f"></{name}>")
            return position
        end = RAW_TEXT_END[name].search(page, position)
        assert end, "it matches at the page's end too"
        self.out.write(">" + self._content(name, attributes, page[position : end.start()]))
        return end.start()

    def _take_attributes(
        self, name: str, attributes: list[tuple[str, str | None]]
    ) -> dict[str, str]:
        """Remove the attributes that pywb has no rule for, and return them rewritten."""
        values = {attribute: value or "" for attribute, value in reversed(attributes)}
        kind, own = values.get("rel" if name == "link" else "type", "").strip().lower(), {}
        source = "href" if name == "link" else "src"
        if kind in ("module", "modulepreload") and source in values:
            own[source] = self._rewrite_url(values[source], MODULE_MODE, force_abs=True)
        if kind == "speculationrules":
            # No content security policy stops the prefetches that these ask for.
            own["type"] = "text/plain"
        if "imagesrcset" in values:
            own["imagesrcset"] = self._rewrite_srcset(values["imagesrcset"])
        if "srcdoc" in values:
            own["srcdoc"] = self._rewrite_srcdoc(values["srcdoc"])
        if own:
            attributes[:] = [pair for pair in attributes if pair[0] not in own]
        return own

    def _rewrite_srcdoc(self, value: str) -> str:
        if self._depth >= _MAX_SRCDOC_DEPTH:
            return ""
        page = _MARKUP_ENTITY.sub(lambda entity: _decode_entity(entity, keep=""), value)
        rewriter = PageRewriter(self.url_rewriter, self._insert, depth=self._depth + 1)
        return html.escape(rewriter.rewrite_page(page), quote=False)

    def _content(self, name: str, attributes: list[tuple[str, str | None]], text: str) -> str:
        rewritten: str = text
        if name == "style":
            rewritten = self.css_rewriter.rewrite_complete(text)
        elif name == "script" and self._allow_js_type(attributes):
            rewritten = self._rewrite_script(text)
        elif name == "script" and self.has_attr(attributes, ("type", "module")):
            rewritten = self.js_rewriter.rewrite_module(text)
        elif name == "script" and self.has_attr(attributes, ("type", "importmap")):
            rewritten = self.js_rewriter.rewrite_import_map(text)
        return rewritten

    def _rewrite_url(self, value: str, mod: str | None = None, force_abs: bool = False) -> str:
        link = self.try_unescape(value).strip(" \t\r\n\f")
        rewritten = self.url_rewriter.rewrite(link, mod, force_abs and bool(link))
        return value if rewritten == link else rewritten

    def _rewrite_base(self, url: str, mod: str = "") -> str:
        if self.has_base:
            return url
        link = self.try_unescape(url).strip()
        self.url_rewriter = self.url_rewriter.rebase_rewriter(link)
        self.css_rewriter.url_rewriter = self.js_rewriter.url_rewriter = self.url_rewriter
        self.has_base = True
        return self._rewrite_url(self.url_rewriter.base, mod)

    def _rewrite_srcset(self, value: str, mod: str = "") -> str:
        """As in the HTML standard, any white space separates a URL from its size."""
        pieces, expects_url = re.split(r"(\s+)", value, flags=re.ASCII), True
        for index in range(0, len(pieces), 2):
            size, word = "", pieces[index]
            if not expects_url:
                size, comma, word = word.partition(",")
                size, expects_url = size + comma, bool(comma)
            if url := word.strip(","):
                expects_url = word.endswith(",")
                pieces[index] = size + word.replace(url, self._rewrite_url(url, mod or "im_"), 1)
        return "".join(pieces)

    def try_unescape(self, value: str) -> str:
        """Decode only entities that could hide a scheme, slash or quote: the charset varies."""
        return _ENTITY.sub(_decode_entity, value) if "&" in value else value


def _decode_entity(entity: re.Match[str], keep: str = "&") -> str:
    if entity[3]:
        return _NAMED[entity[3]]
    code = int(entity[1]) if entity[1] else int(entity[2], 16)
    return chr(code) if 32 < code < 127 and chr(code) != keep else entity[0]
