"""Rewriting HTML by pywb's rules, with a scanner that copies whatever holds no link."""

import html.parser
import re

from pywb.rewrite.html_rewriter import HTMLRewriterMixin

from replay.wayback.replay_url import MAIN_MODE
from replay.wayback.rewrite.css import StyleRewriter
from replay.wayback.rewrite.scripts import ScriptRewriter
from replay.wayback.rewrite.urls import ArchivalUrlRewriter

# Importing pywb's rewriter stops every HTML parser in the process from reading entities.
vars(html.parser)["unescape"] = html.unescape

_VALUE = r"""(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+)"""
# Each branch matches wherever it starts, closed or not, so the time is linear in any page.
_TOKEN = re.compile(
    r"<(?:!--(?:-?>|.*?(?:--!?>|\Z))"
    rf"|([a-zA-Z][^\s/>]*+)((?:[^>=]++|=\s*+{_VALUE})*+)(>?))",
    re.S | re.ASCII,
)
_ATTRIBUTE = re.compile(rf"([^\s/][^\s/=]*+)(?:\s*+=\s*+({_VALUE}))?", re.ASCII)
#: The attributes that pywb may change. A link to a neighbouring file needs no change.
_MAY_CHANGE = re.compile(
    r"""(?:href\s*+=(?!\s*+"[\w#-][\w#/-]*+(?:\.[\w#-]++)*+")"""
    r"|(?:src|srcset|style|action|background|poster|data|cite|codebase|archive|icon|content|value"
    r"|target|integrity|\bon[a-z]{3,30}+)\s*+=|crossorigin)",
    re.I | re.ASCII,
)
_RAW_TEXT_END = {
    name: re.compile(rf"</{name}[\s/>]|\Z", re.I | re.ASCII)
    for name in ("script", "style", "textarea", "title", "xmp")
}
_ENTITY = re.compile(r"&(?:#(\d{1,7})|#[xX]([0-9a-fA-F]{1,6})|(quot|apos));")
_NAMED = {"quot": '"', "apos": "'"}


class PageRewriter(HTMLRewriterMixin):  # type: ignore[misc]
    has_base: bool
    url_rewriter: ArchivalUrlRewriter

    META_REFRESH_REGEX = re.compile(
        r"""\s*+[\d.]*+\s*+[;,]?\s*+(?:url\s*+=\s*+)?+['"]?([^'"]++)""", re.I | re.ASCII
    )

    def __init__(
        self, url_rewriter: ArchivalUrlRewriter, insert: str, *, is_xhtml: bool = False
    ) -> None:
        scripts, styles = ScriptRewriter(url_rewriter), StyleRewriter(url_rewriter)
        super().__init__(url_rewriter, js_rewriter=scripts, css_rewriter=styles, defmod=MAIN_MODE)
        self.rewrite_tags["track"] = {"src": "oe_"}
        self.out = self.AccumBuff()
        self._insert, self._is_xhtml = insert, is_xhtml

    def rewrite_page(self, page: str) -> str:
        """The page with its links in the archive, and the insert before all that could run."""
        write, insert = self.out.write, self._insert
        copied = position = 0
        while token := _TOKEN.search(page, position):
            name, attributes, closed = token.groups()
            position = token.end()
            if not closed:
                continue
            name = name.lower()
            if insert and name not in ("html", "head"):
                write(page[copied : token.start()] + insert)
                copied, insert = token.start(), ""
            is_raw = name in _RAW_TEXT_END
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
        """Write a start tag, and its content if that is not markup. Gives where to go on from."""
        found = list(_ATTRIBUTE.finditer(written))
        attributes = [(a[1].lower(), _unquoted(a[2])) for a in found]
        self._rewrite_tag_attrs(name, attributes, set_parsing_context=False)
        is_empty = written.endswith("/") and not (found and found[-1].end() == len(written))
        if name not in _RAW_TEXT_END:
            self.out.write("/>" if is_empty else ">")
            return position
        if is_empty and (self._is_xhtml or name != "script"):
            self.out.write(f"></{name}>")
            return position
        end = _RAW_TEXT_END[name].search(page, position)
        assert end, "it matches at the page's end too"
        self.out.write(">" + self._content(name, attributes, page[position : end.start()]))
        return end.start()

    def _content(self, name: str, attributes: list[tuple[str, str | None]], text: str) -> str:
        rewritten: str = text
        if name == "style":
            rewritten = self.css_rewriter.rewrite_complete(text)
        elif name == "script" and self._allow_js_type(attributes):
            rewritten = self._rewrite_script(text)
        elif name == "script" and self.has_attr(attributes, ("type", "module")):
            rewritten = self.js_rewriter.rewrite_module(text)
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
        """As the HTML standard reads it: any white space parts a URL from its size."""
        pieces, wants_url = re.split(r"(\s+)", value, flags=re.ASCII), True
        for place in range(0, len(pieces), 2):
            size, word = "", pieces[place]
            if not wants_url:
                size, comma, word = word.partition(",")
                size, wants_url = size + comma, bool(comma)
            if url := word.strip(","):
                wants_url = word.endswith(",")
                pieces[place] = size + word.replace(url, self._rewrite_url(url, mod or "im_"), 1)
        return "".join(pieces)

    def try_unescape(self, value: str) -> str:
        """Only what could hide a scheme, a slash or a quote. The page's charset is not ours."""
        return _ENTITY.sub(_plain, value) if "&" in value else value


def _unquoted(value: str | None) -> str | None:
    return value[1:-1] if value and value[0] in "\"'" else value


def _plain(entity: re.Match[str]) -> str:
    if entity[3]:
        return _NAMED[entity[3]]
    code = int(entity[1]) if entity[1] else int(entity[2], 16)
    return chr(code) if 32 < code < 127 and chr(code) != "&" else entity[0]
