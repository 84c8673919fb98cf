"""The texts that describe a version of a recording.

They are indexed as anchor texts, each with the captures that it came from, so that a rule on those
captures hides the words at once.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa

from archiver.catalog import Catalog, media_links, searchable
from archiver.catalog.media_links import MediaLinkKind
from archiver.extract.formats import detection
from archiver.search.query.version import Anchor, AnchorSource
from archiver.storage.storage import Storage
from pipelines.indexing.documents import DocumentPlace, read_documents, take
from pipelines.indexing.link_analysis.results import ANCHOR_DAYS

MAX_PAGE_TEXTS = 50
#: The characters of subtitles that are kept for one recording: about four hours of speech.
MAX_SUBTITLES = 200_000
_MAX_ROWS, _MAX_PARTS = 5000, 3000


class MediaContext(NamedTuple):
    """Where the words about one version are."""

    around: tuple[Anchor, ...]
    #: The documents of its parts, with their captures. Those that are subtitles give their text.
    parts: tuple[tuple[DocumentPlace, tuple[str, ...]], ...]


def context_of(catalog: Catalog, key: str, first: str, last: str) -> MediaContext:
    """For the version that was seen from the first timestamp to the last."""
    since, until = _shifted(first, -ANCHOR_DAYS), _shifted(last, ANCHOR_DAYS + 1)
    with catalog.read() as connection:
        return _context(connection, key, since, until)


def _context(connection: sa.Connection, key: str, since: str, until: str) -> MediaContext:
    links = media_links.of_key(connection, key, since, until, _MAX_ROWS)
    around = defaultdict(list)
    for link, crawl in links:
        if link.kind == MediaLinkKind.WORDS and link.words:
            source = AnchorSource(link.source, link.timestamp, crawl, [link.sha256])
            around[link.words].append(source.encode())
    keys = {link.part for link, _ in links if link.part}
    for playlist in sorted(media_links.described(connection, keys))[:_MAX_PARTS]:
        if len(keys) < _MAX_PARTS:
            inner = media_links.of_key(connection, playlist, since, until, _MAX_ROWS)
            keys |= {link.part for link, _ in inner if link.part}
    parts = defaultdict(list)
    # Shorter keys first puts segment 9 before segment 10.
    found = searchable.of_keys(connection, sorted(keys, key=lambda k: (len(k), k))[:_MAX_PARTS])
    for each in sorted(found, key=lambda capture: (len(capture.urlkey), capture)):
        if since <= each.timestamp <= until:
            place = each.document_file_id, each.document_offset
            source = AnchorSource(each.urlkey, each.timestamp, each.crawl, [each.sha256])
            parts[place].append(source.encode())
    commonest = sorted(around, key=lambda words: (-len(around[words]), words))[:MAX_PAGE_TEXTS]
    return MediaContext(
        tuple(Anchor(words, _some(around[words])) for words in commonest),
        tuple((place, _some(sources)) for place, sources in parts.items()),
    )


def texts_of(storage: Storage, context: MediaContext) -> tuple[Anchor, ...]:
    """The subtitles, then the words around it."""
    places, texts = [place for place, _ in context.parts], dict[int, str]()
    columns = ["content_mime_detected", "text"]
    for numbers, documents, rows in read_documents(storage, places, columns) if places else ():
        for number, document in zip(numbers, take(documents, rows).to_pylist(), strict=True):
            if document["content_mime_detected"] in detection.SUBTITLES and document["text"]:
                texts[number] = document["text"][:MAX_SUBTITLES]
    subtitles, left = [], MAX_SUBTITLES
    for number, text in sorted(texts.items()):
        if left > 0:
            subtitles.append(Anchor(text[:left].replace("\n", " "), context.parts[number][1]))
            left -= len(text)
    return *subtitles, *context.around


def _some(sources: Sequence[str]) -> tuple[str, ...]:
    """Up to three, so that a rule on one page or one date does not hide the text."""
    latest = max(sources, key=lambda source: (source.split()[1], source))
    return tuple(sorted({min(sources), max(sources), latest}))


def _shifted(timestamp: str, days: int) -> str:
    day = date.fromisoformat(timestamp[:8]).toordinal() + days
    day = min(max(day, date.min.toordinal()), date.max.toordinal())
    return date.fromordinal(day).isoformat().replace("-", "") + "000000"
