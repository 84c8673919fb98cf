"""A generated web with the shape of the Portuguese one of 2003, as Gomes (2010) measured it.

`python -m benchmarks.national_web PORT CAPTURES VISIT` serves it as a proxy, for the first crawl
(visit 0) or for one 60 days later (visit 1). A page is worked out from its URL, so nothing is kept.
Its text is a few sentences of the Debian handbook.
"""

import asyncio
import re
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import pycld2

from benchmarks.origin import HANDBOOK, serve

_CHILDREN = 8
_EDITIONS = {"pt": "pt-BR", "en": "en-US", "es": "es-ES"}
_URL = re.compile(r"http://(?:www\.)?sitio(\d+)\.\w+/(?:.*\D(\d+)\D*)?")
_NOT_FOUND = b"HTTP/1.1 404 Not Found\r\nContent-Type: text/plain\r\nContent-Length: 3\r\n\r\n404"


def _chance(*about: object) -> float:
    """A number from 0 to 1 that depends only on the arguments."""
    # A CRC is linear, so it is multiplied to keep related arguments' numbers apart.
    return (zlib.crc32(repr(about).encode()) * 0x9E3779B97F4A7C15 >> 32) % 2**32 / 2**32


def _pick(chance: float, shares: dict[str, float]) -> str:
    return next(name for name, share in shares.items() if (chance := chance - share) < 0)


@dataclass(frozen=True)
class GeneratedSite:
    """One site. Its pages are numbered from its home page, and form a tree."""

    number: int
    pages: int

    @cached_property
    def home(self) -> str:
        www = "www." if _chance("www", self.number) < 0.6 else ""
        tld = _pick(_chance("tld", self.number), {"pt": 0.842, "com": 0.125, "net": 1})
        return f"http://{www}sitio{self.number}.{tld}/"

    @cached_property
    def server(self) -> str:
        shares = {"Apache": 0.57, "Microsoft-IIS/5.0": 0.39, "Zope": 1}
        return _pick(_chance("server", self.number), shares)

    def is_live(self, visit: int) -> bool:
        return not visit or _chance("gone", self.number) > 0.07

    def url(self, page: int, visit: int) -> str:
        """Half of the URLs are replaced between the visits."""
        if not page:
            return self.home
        year = 2003 + (visit and _chance("moved", self.number, page) < 0.47)
        if _chance("dynamic", self.number, page) < 0.48:
            return f"{self.home}noticias/{year}/mostrar.asp?artigo={page}&f=a"
        return f"{self.home}documentos/arquivo/{year}/pagina-{page}.html"

    def word(self, page: int) -> str:
        """The word in a page's title that no other page has."""
        return f"s{self.number}p{page}x"

    def is_copy(self, page: int) -> bool:
        """Whether a page that has no children repeats the home page."""
        is_leaf = page and page * _CHILDREN + 1 >= self.pages
        return bool(is_leaf) and _chance("copy", self.number, page) < 0.18


def sites(captures: int) -> list[GeneratedSite]:
    """As many as give that number of captures in two crawls, robots.txt and errors included."""
    found: list[GeneratedSite] = []
    for number in count():
        # Multiples of the golden ratio fill the distribution evenly, even in a small web.
        rank = number * 0.6180339887 % 1
        if rank < 0.38:
            pages = 1
        elif rank < 0.93:
            pages = round(2 * 50 ** ((rank - 0.38) / 0.55))
        else:
            pages = round(100 * 27 ** ((rank - 0.93) / 0.07))
        site = GeneratedSite(number, max(1, min(pages, captures // 2 - 1)))
        found.append(site)
        captures -= site.pages + 1 + (site.pages if site.is_live(1) else 1) + 1
        if captures <= 0:
            break
    return found


def sentences(language: str) -> list[str]:
    pages = sorted((HANDBOOK / _EDITIONS[language]).glob("*.html"))
    found = (re.findall(r"[A-Z][\w ,]{60,160}\.", page.read_text()) for page in pages)
    # A translation keeps some paragraphs in English.
    return [s for some in found for s in some if pycld2.detect(s)[2][0][1] == language]


class NationalWeb:
    """Answers the requests of one crawl."""

    def __init__(self, captures: int, visit: int) -> None:
        self._sites, self._visit = sites(captures), visit
        self._sentences = {language: sentences(language) for language in _EDITIONS}

    def answer(self, url: str) -> bytes:
        if not (found := _URL.fullmatch(url)) or int(found[1]) >= len(self._sites):
            return _NOT_FOUND
        site, page = self._sites[int(found[1])], int(found[2] or 0)
        if not site.is_live(self._visit) or url != site.url(page, self._visit):
            return _NOT_FOUND
        body = self._page(site, 0 if site.is_copy(page) else page).encode()
        head = f"HTTP/1.1 200 OK\r\nServer: {site.server}\r\nContent-Length: {len(body)}\r\n"
        if "?" not in url and _chance("dated", url) < 0.88:
            head += "Last-Modified: Mon, 06 Jan 2003 10:00:00 GMT\r\n"
        return f"{head}Content-Type: text/html; charset=utf-8\r\n\r\n".encode() + body

    def _page(self, site: GeneratedSite, page: int) -> str:
        key = site.number, page
        version = self._visit * (_chance("changed", *key) < 0.35)
        language = _pick(_chance("language", *key), {"pt": 0.73, "en": 0.17, "es": 1})
        if not (page or site.home.endswith(".pt/")):
            language = "pt"
        pool = self._sentences[language]
        text = [pool[int(_chance(n, version, *key) * len(pool))] for n in range(6)]
        links = "".join(
            f'<li><a href="{url}">{pool[len(url) * site.number % len(pool)][:24]}</a>'
            for url in self._links(site, page)
        )
        return (
            f'<!doctype html><html lang="{language}"><title>{text[0][:40]} {site.word(page)}'
            f"</title><h1>{text[0]}</h1><p>{' '.join(text[1:])}</p><ul>{links}</ul></html>"
        )

    def _links(self, site: GeneratedSite, page: int) -> Iterator[str]:
        yield site.home
        for child in range(page * _CHILDREN + 1, min((page + 1) * _CHILDREN + 1, site.pages)):
            yield site.url(child, self._visit)
        if _chance("outlinks", site.number, page) < 0.05:
            for n in range(5):
                # A few sites get most of the links, and nine in ten lead to a home page.
                other = self._sites[int(_chance(n, site.number, page) ** 4 * len(self._sites))]
                is_deep = other.pages > 1 and _chance("deep", n, site.number, page) < 0.16
                yield other.url(int(is_deep), self._visit)


if __name__ == "__main__":
    port, size, when = map(int, sys.argv[1:])
    asyncio.run(serve(port, NationalWeb(size, when).answer))
