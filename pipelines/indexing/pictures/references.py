"""Listing a file's pictures, and its pages' references to pictures, from its tables."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from archiver.catalog import pictures
from archiver.catalog.files import CatalogFile
from archiver.catalog.pictures import TargetPlace
from archiver.extract import sniffing
from archiver.search.backends import fields
from archiver.storage.storage import Storage
from archiver.store import Store
from archiver.tables import Table
from archiver.tables.reading import open_parquet
from pipelines.indexing.documents import OFFSET
from pipelines.indexing.parts import part_of

#: A logo is on every page of its site. So many captures of pages are listed for one URL, from one
#: file and in all.
MAX_PAGES_A_FILE, MAX_PAGES = 50, 1000

_PICTURE = r"\.(jpe?g|png|gif|webp|avif|svg|bmp|tiff?)(\?|$)"
_NO_PICTURE = r"\.(css|m?js|json|woff2?|ttf|eot|ico|swf|mp[34]|webm|m3u8|vtt)(\?|$)"
_CAPTURE = [OFFSET, "url", "url_surtkey", "timestamp", "content_mime_detected", "method", "noindex"]
_LINK = ["source_url", "timestamp", "target_surtkey", "kind"]


def record_references(storage: Storage, file: CatalogFile, *, obeys_noindex: bool) -> set[int]:
    """List them in the catalog. Gives the targets whose entries may have changed."""
    store = storage.stores.primary
    found: list[TargetPlace] = []
    pages: dict[tuple[str, str], int] = {}
    for batch in _batches(store, Table.CAPTURES, file, _CAPTURE):
        for offset, url, key, timestamp, mime, method, noindex in _rows(batch):
            if not mime or method != "GET" or (noindex and obeys_noindex):
                continue
            if mime.startswith("image/"):
                found.append((fields.number(key), offset))
            elif mime in (sniffing.HTML, sniffing.XHTML):
                pages[url, timestamp] = offset
    references = _references(store, file, pages) if pages else set()
    with storage.catalog.write() as connection:
        pictures.replace(connection, file.id, found, references, MAX_PAGES)
        return pictures.targets_of_file(connection, file.id)


def _references(
    store: Store, file: CatalogFile, pages: dict[tuple[str, str], int]
) -> set[TargetPlace]:
    found: set[TargetPlace] = set()
    counts: Counter[str] = Counter()
    for batch in _batches(store, Table.LINKS, file, _LINK):
        for url, timestamp, key, _ in _rows(batch.filter(_may_be_picture(batch))):
            if counts[key] < MAX_PAGES_A_FILE and (url, timestamp) in pages:
                counts[key] += 1
                found.add((fields.number(key), pages[url, timestamp]))
    return found


def _may_be_picture(links: pa.RecordBatch) -> pa.Array:
    """An embed need not have an extension. Any other link must have a picture's."""
    keys = links["target_surtkey"].dictionary_encode()
    named, other = (
        pc.match_substring_regex(keys.dictionary, pattern).take(keys.indices)
        for pattern in (_PICTURE, _NO_PICTURE)
    )
    return pc.or_(named, pc.and_not(pc.equal(links["kind"], "embed"), other))


def _batches(
    store: Store, table: Table, file: CatalogFile, columns: list[str]
) -> Iterator[pa.RecordBatch]:
    """A part with no rows is not written."""
    if store.size(key := part_of(table, file).key) is not None:
        with open_parquet(store, key) as part:
            for batch in part.iter_batches(50_000, columns=columns, use_threads=False):
                yield batch.select(columns)


def _rows(batch: pa.RecordBatch) -> Iterator[tuple[Any, ...]]:
    return zip(*(column.to_pylist() for column in batch.columns), strict=True)
