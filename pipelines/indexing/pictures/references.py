"""Listing a file's pictures, and its pages' references to pictures, from its tables."""

import re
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
from archiver.urls import surt_key
from pipelines.indexing.documents import OFFSET
from pipelines.indexing.parts import part_of

#: A logo is on every page of its site. So many captures of pages are listed for one URL, from one
#: file and in all.
MAX_PAGES_A_FILE, MAX_PAGES = 50, 1000

_PICTURE = r"\.(jpe?g|png|gif|webp|avif|svg|bmp|tiff?)(\?|$)"
_NO_PICTURE = r"\.(css|m?js|json|woff2?|ttf|eot|ico|swf|mp[34]|webm|m3u8|vtt)(\?|$)"
_CAPTURE = [OFFSET, "url", "url_surtkey", "timestamp", "content_mime_detected", "method", "noindex"]
_REDIRECT = ["fetch_redirect", "scope"]
_LINK = ["source_url", "timestamp", "target_surtkey", "kind"]


def record_references(storage: Storage, file: CatalogFile, *, obeys_noindex: bool) -> set[int]:
    """List them in the catalog. Gives the targets whose entries may have changed."""
    store = storage.stores.primary
    found: list[TargetPlace] = []
    pages: dict[tuple[str, str], int] = {}
    redirects: set[TargetPlace] = set()
    for batch in _batches(store, Table.CAPTURES, file, _CAPTURE + _REDIRECT):
        for offset, url, key, timestamp, mime, method, noindex, location, scope in _rows(batch):
            if location and (target := _redirect_target(key, location, scope)):
                found.append((fields.number(key), offset))
                redirects.add((fields.number(target), offset))
            if not mime or method != "GET" or (noindex and obeys_noindex):
                continue
            if mime.startswith("image/"):
                found.append((fields.number(key), offset))
            elif mime in (sniffing.HTML, sniffing.XHTML):
                pages[url, timestamp] = offset
    references = redirects | _references(store, file, pages) if pages else redirects
    with storage.catalog.write() as connection:
        pictures.replace(connection, file.id, found, references, MAX_PAGES)
        return pictures.targets_of_file(connection, file.id)


def _redirect_target(key: str, location: str, scope: str | None) -> str | None:
    """The key that a redirect leads to, if that is another key and may be a picture's."""
    if (target := surt_key(location)) == key or re.search(_NO_PICTURE, target):
        return None
    is_named = re.search(_PICTURE, key) or re.search(_PICTURE, target)
    return target if is_named or scope == "embed" else None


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
