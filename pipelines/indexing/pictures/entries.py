"""A worker's part of a picture update: reading the pages' words, and analysing them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from archiver.extract.pictures import fingerprints
from archiver.extract.pictures.captions import PictureWords
from archiver.extract.places.finder import PlaceFinder
from archiver.model.pictures import PictureSize
from archiver.search.analysis import stemming
from archiver.search.backends import fields
from archiver.search.backends.fields import Entry, IndexField
from archiver.search.pictures.entry import ON_A_PAGE, PageText, size_label, target_label
from archiver.search.query.version import Anchor, AnchorSource, PageVersion
from archiver.settings.indexing import IndexSettings
from archiver.storage.storage import Storage
from pipelines.indexing.pictures.expected import ExpectedPicture
from pipelines.indexing.pictures.reading import read_pages
from pipelines.indexing.search.entries import VersionText, entries

#: Where `PonteVelha2012` is three words.
_WORD_EDGE = re.compile(r"(?<=[a-zß-ÿ])(?=[A-ZÀ-Þ\d])|(?<=\d)(?=[^\W\d])")
_PRIORS = {PictureSize.SMALL: 1.0, PictureSize.MEDIUM: 1.15, PictureSize.LARGE: 1.2}
_ON_A_PAGE_PRIOR = 0.1


def picture_entries(
    storage: Storage,
    stale: Sequence[ExpectedPicture],
    *,
    languages: Sequence[str],
    settings: IndexSettings,
    finder: PlaceFinder,
) -> list[Entry]:
    """One whose page cannot be read is left out, and is tried again at its URL's next update."""
    _read_words(storage, stale, settings)
    ready = {
        each.stamp: (each, _version(each, languages, finder)) for each in stale if not each.unread
    }
    # A picture's words are analysed as a plain text's are.
    texts = [(replace(v, mime="text/plain"), _text(each)) for each, v in ready.values()]
    by_stamp: dict[object, tuple[ExpectedPicture, PageVersion]] = dict(ready.items())
    return [each | _own_fields(*by_stamp[each[IndexField.STAMP]]) for each in entries(texts)]


def _read_words(
    storage: Storage, stale: Sequence[ExpectedPicture], settings: IndexSettings
) -> None:
    by_page, pages = defaultdict(list), {}
    for each in stale:
        if page := each.unread:
            pages[page.file_id, page.offset] = page
            by_page[page.file_id, page.offset].append(each)
    for page, document, words in read_pages(storage, list(pages.values()), settings):
        for each in by_page[page.file_id, page.offset]:
            own = words.get(each.via or each.urlkey, PictureWords())
            each.set_text(PageText(document["title"] or "", document["language"], own))


def _version(
    picture: ExpectedPicture, languages: Sequence[str], finder: PlaceFinder
) -> PageVersion:
    """The page is the source of an anchor, so that a rule finds the entries that it may hide."""
    entry, text = picture.entry, picture.entry.text
    sources = (
        AnchorSource(entry.page_key, c.timestamp, c.crawl, [entry.page_sha256]).encode()
        for c in entry.page_captures
    )
    return PageVersion(
        stamp=picture.stamp,
        urlkey=picture.urlkey,
        sha256=picture.sha256,
        title=" ".join(dict.fromkeys((text.words.alt, text.words.title))).strip(),
        mime=entry.content.mime,
        language=text.language,
        stemming=stemming.stemmed_as(text.language, languages),
        size=picture.size,
        captures=picture.captures,
        anchors=(Anchor("", tuple(sources)),),
        pagerank=0,
        persistence=0,
        places=finder.of_position(entry.content.latitude, entry.content.longitude),
    )


def _text(picture: ExpectedPicture) -> VersionText:
    """The caption and the file name count as headings, and what is further away as menus."""
    text = picture.entry.text
    name = unquote(urlsplit(picture.captures[-1].url).path.rpartition("/")[2])
    name = _WORD_EDGE.sub(" ", name.rpartition(".")[0] or name)
    return VersionText(
        text=f"{text.words.caption}\n{name}",
        headings=f"{text.words.caption} {name}",
        meta=picture.entry.content.metadata,
        menus=f"{text.words.nearby}\n{text.title}",
        anchors=[],
        links="",
    )


def _own_fields(picture: ExpectedPicture, version: PageVersion) -> Entry:
    """To the engine a "page" is a content, since that is what a hit stands for."""
    entry, content = picture.entry, picture.entry.content
    number = fields.number(picture.sha256)
    labels = [size_label(content.size), target_label(fields.number(picture.urlkey))]
    if entry.page_key:
        labels += ON_A_PAGE, *map(fields.label, filter(None, (entry.page_key, picture.via)))
    else:
        labels += fingerprints.bands(content.fingerprint)
    prior = _PRIORS[content.size] + _ON_A_PAGE_PRIOR * bool(entry.page_key)
    return {
        IndexField.VERSION: picture.label,
        IndexField.PAGE: number,
        IndexField.PARTITIONS: " ".join(fields.partitions(number)),
        IndexField.MIME: content.mime,
        IndexField.LINKS: " ".join(labels),
        IndexField.PRIOR: prior + version.priors["recency"],
        IndexField.RECORD: replace(version, title="", anchors=()).encode(),
        IndexField.TEXT: entry.encode(),
    }
