"""Reading pictures, and the pages that show them, from their WARC records."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from operator import attrgetter
from typing import Any

from archiver.catalog import lookup
from archiver.catalog.pictures import PictureCapture, ReferringCapture
from archiver.errors import Damaged, Missing, Unavailable
from archiver.extract import charset
from archiver.extract.converter_process import ConverterProcess
from archiver.extract.links import Link, resolve
from archiver.extract.pictures import captions
from archiver.extract.pictures.captions import PictureWords
from archiver.model.pictures import MAX_BYTES, PictureContent
from archiver.settings.indexing import IndexSettings
from archiver.storage.responses import open_response
from archiver.storage.storage import Storage
from archiver.store import layout
from archiver.urls import surt_key
from pipelines.indexing.documents import read_documents, take

#: A thumbnail is made while a visitor waits, so a picture gets less time than a document.
MAX_SECONDS = 10
_COLUMNS = ["title", "language", "base", "charset_declared", "content_charset"]


def read_contents(
    storage: Storage, captures: Iterable[PictureCapture], settings: IndexSettings
) -> dict[str, tuple[int, PictureContent]]:
    """By SHA-256, each with its target. One whose records are all damaged is left out."""
    found: dict[str, tuple[int, PictureContent]] = {}
    converter = ConverterProcess("picture", min(settings.document_seconds, MAX_SECONDS), 0)
    try:
        for capture in sorted(captures, key=attrgetter("file_id", "offset")):
            if capture.size > MAX_BYTES:
                found[capture.sha256] = capture.target, PictureContent()
            elif capture.sha256 not in found and (data := _body(storage, capture, MAX_BYTES)):
                found[capture.sha256] = capture.target, _content(converter.read(data))
    finally:
        converter.stop()
    return found


def _content(result: dict[str, str]) -> PictureContent:
    if "error" in result:
        return PictureContent()
    width, height = int(result["width"]), int(result["height"])
    metadata = result["metadata"].encode(errors="replace").decode()
    position = (float(result[name]) for name in ("latitude", "longitude") if name in result)
    return PictureContent(result["mime"], width, height, metadata, result["fingerprint"], *position)


def read_pages(
    storage: Storage, pages: Sequence[ReferringCapture], settings: IndexSettings
) -> Iterator[tuple[ReferringCapture, dict[str, Any], dict[str, PictureWords]]]:
    """Each page that can be read, with its document and the words for each picture's URL key."""
    places = [(page.document_file_id, page.document_offset) for page in pages]
    for numbers, documents, rows in read_documents(storage, places, _COLUMNS):
        for number, document in zip(numbers, take(documents, rows).to_pylist(), strict=True):
            if body := _body(storage, page := pages[number], settings.max_bytes // 10):
                yield page, document, _words_by_key(body, page.url, document)


def _words_by_key(body: bytes, url: str, document: dict[str, Any]) -> dict[str, PictureWords]:
    real = document["content_charset"] or charset.UTF8
    found = defaultdict(list)
    # One page that breaks the parser must not stop this run and all later ones.
    with suppress(Exception):
        for written, words in captions.of_page(charset.to_utf8(body, real)):
            links = map(Link, written)
            for link in resolve(links, url, document["base"], document["charset_declared"] or real):
                found[surt_key(link.url)].append(words)
    return {key: _merged(uses[:5]) for key, uses in found.items()}


def _merged(uses: list[PictureWords]) -> PictureWords:
    """A page may show a picture more than once."""
    fields = zip(*uses, strict=True)
    return PictureWords(*(" ".join(dict.fromkeys(filter(None, texts))) for texts in fields))


def _body(storage: Storage, place: PictureCapture | ReferringCapture, most: int) -> bytes | None:
    """None if the record is damaged or gone. The two passes report that."""
    with storage.catalog.read() as connection:
        found = lookup.of_file(connection, place.file_id, place.offset - 1, 1)
    if not found or (capture := found[0]).offset != place.offset:
        return None
    data = bytearray()
    try:
        with open_response(storage, capture) as response:
            for piece in response.body():
                data += piece
                if len(data) >= most:
                    break
    except (Damaged, Missing):
        return None
    except Unavailable:
        # A folder imported in place may be gone for good, and must not stop all indexing.
        if (capture.original or capture.place).file.startswith(layout.IN_PLACE):
            return None
        raise
    return bytes(data[:most])
