"""Rewriting a link to a replay URL."""

import re
from contextlib import suppress
from urllib.parse import urljoin

from replay.wayback.replay_url import MAIN_MODE, PREFIX

_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:")
_SLASHES = ("/", "\\")
_ORIGIN = re.compile(r"[^/]*//[^/?#]*")


class ArchivalUrlRewriter:
    """Replaces pywb's `UrlRewriter`, which escapes non-ASCII characters wrongly.

    A link keeps its original bytes, so the browser escapes it as it did on the live site.
    """

    #: What pywb's HTML rewriter expects us to leave alone.
    NO_REWRITE_URI_PREFIX = ("#", "javascript:", "data:", "blob:", "about:", "{")

    def __init__(self, prefix: str, timestamp: str, base: str) -> None:
        """`prefix` is the path that ends in `/web/`, and `base` what links are relative to."""
        self._prefix, self._timestamp, self.base = prefix, timestamp, base
        self.rewrite_opts: dict[str, object] = {}

    @property
    def folder(self) -> str:
        """The path of replay's public address; usually empty."""
        return self._prefix.removesuffix(PREFIX)

    def prefix(self, mode: str) -> str:
        """What comes before the original URL."""
        return f"{self._prefix}{self._timestamp}{mode}/"

    def rewrite(self, url: str, mod: str | None = None, force_abs: bool = False) -> str:
        """A plain relative link already leads into the archive, and is kept unless `force_abs`."""
        if scheme := _SCHEME.match(url):
            if scheme[0].lower() not in ("http:", "https:"):
                return url
        elif not (url.startswith(_SLASHES) or "../" in url or url == ".." or force_abs):
            return url
        return f"{self._prefix}{self._timestamp}{mod or MAIN_MODE}/{self._resolve(url)}"

    def rebase_rewriter(self, base: str) -> "ArchivalUrlRewriter":
        resolved = self._resolve(base)
        if origin := _ORIGIN.fullmatch(resolved):
            resolved = origin[0] + "/"
        return ArchivalUrlRewriter(self._prefix, self._timestamp, resolved)

    def _resolve(self, url: str) -> str:
        if not url.startswith(("http://", "https://")):
            path, mark, query = url.partition("?")
            with suppress(ValueError):
                url = urljoin(self.base, path.replace("\\", "/") + mark + query)
        # urljoin keeps the `..` of an absolute URL, which a browser would resolve out of the site.
        if "/.." in url and (origin := _ORIGIN.match(url)):
            with suppress(ValueError):
                url = urljoin(origin[0], url[origin.end() :])
        return url
