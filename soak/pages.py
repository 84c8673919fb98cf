"""Invented pages, and the list of what the archive should hold."""

import hashlib
import random
from dataclasses import dataclass

#: Every HTML page has this word, so one search should find them all.
COMMON_WORD = "biblioteca"
_SYLLABLES = [consonant + vowel for consonant in "bcdfglmnprstv" for vowel in "aeiou"]


@dataclass(frozen=True)
class Page:
    """One URL with one content."""

    url: str
    body: bytes
    mime: str = "text/html"
    #: The absolute URLs of its links and embeds.
    links: tuple[str, ...] = ()

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.body).hexdigest()


#: For each crawl by its name, the pages that it should hold, once each.
ExpectedPages = dict[str, list[Page]]


def html_page(url: str, version: int, links: tuple[str, ...] = (), image: str = "") -> Page:
    """A page whose text is particular to its URL and version."""
    rng = random.Random(f"{url} {version}")
    words = " ".join("".join(rng.choices(_SYLLABLES, k=3)) for _ in range(80))
    markup = "".join(f'<a href="{link}">seguinte</a>' for link in links)
    markup += f'<img src="{image}">' if image else ""
    body = f"<html lang=pt><title>{words[:20]}</title><p>{COMMON_WORD} {words}</p>{markup}</html>"
    return Page(url, body.encode(), links=(*links, image) if image else links)
