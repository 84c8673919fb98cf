"""Which of a file's captures belong in search."""

from collections.abc import Iterator

import pyarrow as pa

from archiver.catalog import indexing, searchable
from archiver.catalog.files import CatalogFile
from archiver.search.query import media
from archiver.storage.storage import Storage
from archiver.tables import Table
from archiver.tables.reading import open_parquet
from pipelines.indexing.documents import OFFSET, read_documents, take
from pipelines.indexing.parts import part_of

_COLUMNS = [OFFSET, "content_mime_detected", "method", "noindex", "scope", "url_path"]


def record_searchable(storage: Storage, file: CatalogFile, *, obeys_noindex: bool) -> None:
    """List them in the catalog, from the file's part of `captures`."""
    rows: list[tuple[int, int, int]] = []
    with open_parquet(storage.stores.primary, part_of(Table.CAPTURES, file).key) as part:
        for batch in part.iter_batches(50_000, columns=_COLUMNS, use_threads=False):
            rows += _with_text(storage, file, _candidates(batch, obeys_noindex))
    with storage.catalog.write() as connection:
        searchable.replace(connection, file.id, rows)


def _candidates(captures: pa.RecordBatch, obeys_noindex: bool) -> list[int]:
    """Only a capture with status 200 or 203 has a detected type. `noindex` covers its page too."""
    columns = (captures[name].to_pylist() for name in _COLUMNS)
    return [
        offset
        for offset, mime, method, noindex, scope, path in zip(*columns, strict=True)
        if mime in media.SEARCHED and method == "GET" and not (noindex and obeys_noindex)
        if scope != "support" and path != "/robots.txt"
    ]


def _with_text(
    storage: Storage, file: CatalogFile, offsets: list[int]
) -> Iterator[tuple[int, int, int]]:
    if not offsets:
        return
    with storage.catalog.read() as connection:
        sources = indexing.sources(connection, file.id, min(offsets), max(offsets))
    offsets = [offset for offset in offsets if offset in sources]
    places = [sources[offset] for offset in offsets]
    for numbers, documents, rows in read_documents(storage, places, ["error", "text_size"]):
        for number, document in zip(numbers, take(documents, rows).to_pylist(), strict=True):
            if document["error"] is None and document["text_size"] is not None:
                yield offsets[number], *places[number]
