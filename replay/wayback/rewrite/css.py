"""Rewriting CSS. pywb's own patterns take minutes on a long run of spaces, and miss `image-set`."""

import re

from replay.wayback.rewrite.urls import ArchivalUrlRewriter

_STRING = r"""(?:"[^"\n]*+"|'[^'\n]*+')"""
_REFERENCE = re.compile(
    rf"""(?P<head>url\(\s*+)(?P<link>{_STRING}|[^\s()"']++)"""
    rf"|(?P<import>@import\s*+(?:url\(\s*+)?+)(?P<sheet>{_STRING}|[^\s();]++)"
    rf"|(?P<set>image-set\((?:[^()]++|\([^()]*+\))*+)",
    re.I,
)
_IN_SET = re.compile(rf"type\([^()]*+\)|(url\(\s*+[^\s()\"']++)|({_STRING})", re.I)


class StyleRewriter:
    """Rewrites the URLs in `url()`, `@import` and `image-set()`."""

    def __init__(self, url_rewriter: ArchivalUrlRewriter) -> None:
        self.url_rewriter = url_rewriter

    def rewrite_complete(self, css: str) -> str:
        return _REFERENCE.sub(self._reference, css)

    def _reference(self, found: re.Match[str]) -> str:
        if found["link"]:
            return found["head"] + self._link(found["link"], "oe_")
        if found["sheet"]:
            return found["import"] + self._link(found["sheet"], "cs_")
        return _IN_SET.sub(self._candidate, found["set"])

    def _candidate(self, found: re.Match[str]) -> str:
        if found[1]:
            return self.rewrite_complete(found[1])
        return self._link(found[2], "oe_") if found[2] else found[0]

    def _link(self, token: str, mode: str) -> str:
        quote = token[0] if token[0] in "\"'" else ""
        link = token.strip(quote + " \t").replace("\\/", "/").replace("\\:", ":")
        rewritten = self.url_rewriter.rewrite(link, mode)
        if rewritten == link:
            return token
        if quote:
            return quote + rewritten.replace(quote, f"%{ord(quote):X}") + quote
        return rewritten.replace("(", "%28").replace(")", "%29").replace("'", "%27")
