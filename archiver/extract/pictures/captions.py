"""What a page says about each of its pictures."""

from collections.abc import Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from archiver.extract.markup import MarkupScan
from archiver.extract.nearby import MAX_CAPTION, NearbyTexts, attribute, siblings
from archiver.extract.text import readable_tree

MAX_PICTURES = 2000
#: A link to a picture lends it words too.
_LINKED = ", ".join(
    f'a[href*=".{extension}" i]'
    for extension in ("jpg", "jpeg", "png", "gif", "webp", "avif", "svg", "bmp", "tif")
)


class PictureWords(NamedTuple):
    """A page's words for one picture."""

    alt: str = ""
    title: str = ""
    caption: str = ""
    nearby: str = ""


def of_page(html: bytes) -> Iterator[tuple[list[str], PictureWords]]:
    """For each picture and each link to one: its URLs as written, and its words. UTF-8 only."""
    if not (body := readable_tree(html).body):
        return
    pictures = body.css("img")
    texts = NearbyTexts(pictures)
    for node in pictures[:MAX_PICTURES]:
        tags = [node, *(each for each in siblings(node, "prev") if each.tag == "source")]
        markup = "".join(tag.html or "" for tag in tags).encode()
        urls = [link.url for link in MarkupScan(markup).links]
        yield urls, _words(texts, node, attribute(node, "alt") or attribute(node, "aria-label"))
    for node in body.css(f":is({_LINKED})")[:MAX_PICTURES]:
        inner = node.css_first("img")
        label = (inner and attribute(inner, "alt")) or texts.of(node)
        yield [node.attributes.get("href") or ""], _words(texts, node, label)


def _words(texts: NearbyTexts, node: LexborNode, alt: str) -> PictureWords:
    return PictureWords(alt[:MAX_CAPTION], attribute(node, "title"), *texts.around(node))
