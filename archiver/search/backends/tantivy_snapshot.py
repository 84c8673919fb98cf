"""Reading the embedded index: Tantivy, in a folder."""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, cast

import tantivy

from archiver.errors import Unavailable
from archiver.search.backends.clauses import Clause
from archiver.search.backends.fields import FieldKind, IndexField
from archiver.search.backends.snapshot import (
    EngineMatch,
    PageHistory,
    TopMatches,
    by_page,
    histories_in,
)
from archiver.search.backends.tantivy_query import TantivyQueryBuilder

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

#: The record and the text, compressed together. Tantivy's own compression is only LZ4.
STORED = "stored"

_LARGEST_BATCH = 250_000
_INDEXED = {
    FieldKind.FREQUENCIES: "freq",
    FieldKind.POSITIONS: "position",
    FieldKind.LABELS: "basic",
}
#: Most pages match in one version, and only the others need to be listed.
_REPEATED_PAGES = {
    "versions": {"value_count": {"field": IndexField.PAGE}},
    "repeated": {"terms": {"field": IndexField.PAGE, "size": 60_000, "min_doc_count": 2}},
}
_compressor = zstd.ZstdCompressor()
_opening = threading.Lock()


@cache
def schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for field in IndexField:
        if option := _INDEXED.get(field.kind):
            builder.add_text_field(field, tokenizer_name="whitespace", index_option=option)
        elif field.kind in (FieldKind.NUMBER, FieldKind.COLUMN):
            builder.add_integer_field(field, indexed=field.kind is FieldKind.NUMBER, fast=True)
        elif field.kind is FieldKind.FACTOR:
            builder.add_float_field(field, fast=True)
    builder.add_bytes_field(STORED, stored=True)
    return builder.build()


def packed(record: str, text: str) -> bytes:
    """The value of `STORED`. A record is one line."""
    return _compressor.compress(f"{record}\n{text}".encode(), _compressor.FLUSH_FRAME)


def _unpacked(stored: bytes) -> tuple[str, str]:
    record, _, text = zstd.decompress(stored).decode().partition("\n")
    return record, text


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    """Reports a damaged index as `Unavailable`."""
    try:
        yield
    except BaseException as error:
        # Damaged files make the library panic, and its panics are not `Exception`s.
        if (
            type(error) not in (ValueError, zstd.ZstdError)
            and type(error).__name__ != "PanicException"
        ):
            raise
        raise Unavailable(
            f"The search index in {folder} cannot be read: {str(error)[:200]}\n"
            "Nothing is lost. Delete that folder, then run: archiver index"
        ) from error


def latest_snapshot(folder: Path) -> "TantivySnapshot":
    try:
        # Each commit replaces this file.
        meta = (folder / "meta.json").stat()
    except FileNotFoundError:
        return TantivySnapshot(tantivy.Index(schema()), folder)
    with _opening, reading(folder):
        return _opened(folder, (meta.st_ino, meta.st_mtime_ns, meta.st_size))


@lru_cache(maxsize=4)
def _opened(folder: Path, _commit: tuple[int, ...]) -> "TantivySnapshot":
    return TantivySnapshot(tantivy.Index.open(str(folder)), folder)


class TantivySnapshot:
    """An `IndexSnapshot` on one Tantivy commit."""

    def __init__(self, index: tantivy.Index, folder: Path) -> None:
        # Otherwise a thread would watch the folder, for as long as the snapshot lives.
        index.config_reader("manual")
        self._folder = folder
        self._labels: dict[IndexField, dict[str, int]] = {}
        self._searcher = index.searcher()
        self._builder = TantivyQueryBuilder(index, self._searcher)
        self._query = self._builder.query

    def top(self, clause: Clause, limit: int) -> TopMatches:
        with reading(self._folder):
            return self._top(self._query(clause, scored=True), 0, limit)

    def ranked(self, clause: Clause, batch: int) -> Iterator[EngineMatch]:
        offset = 0
        while True:
            with reading(self._folder):
                found = self._top(self._query(clause, scored=True), offset, batch)
            yield from found.matches
            if offset + batch >= found.versions:
                return
            offset, batch = offset + batch, min(batch * 8, _LARGEST_BATCH)

    def count(self, clause: Clause) -> int:
        with reading(self._folder):
            return int(self._any(self._query(clause), 1).count)

    def pages(self, clause: Clause) -> int:
        with reading(self._folder):
            found = self._searcher.aggregate(self._query(clause), _REPEATED_PAGES)
        repeats = sum(page["doc_count"] - 1 for page in found["repeated"]["buckets"])
        return int(found["versions"]["value"] - repeats)

    def columns(self, clause: Clause, wanted: Sequence[IndexField]) -> list[list[int]]:
        with reading(self._folder):
            query = self._query(clause)
            found = self._any(query, 20_000)
            if found.count > 20_000:
                found = self._any(query, found.count)
            addresses = [address for _, address in found.hits]
            return [self._column(field, addresses) for field in wanted]

    def histories(self, clause: Clause, pages: int) -> dict[int, PageHistory]:
        with reading(self._folder):
            return histories_in(self._searcher.aggregate(self._query(clause), by_page(pages)))

    def load(self, matches: Sequence[EngineMatch]) -> list[tuple[str, str]]:
        with reading(self._folder):
            return [_unpacked(self._searcher.doc(match.address)[STORED][0]) for match in matches]

    def terms(
        self, field: IndexField, prefix: str, clause: Clause, limit: int
    ) -> list[tuple[str, int]]:
        with reading(self._folder):
            found = self._searcher.terms_with_prefix(field, prefix, self._query(clause), limit)
        return [(term, count) for term, count in found if count]

    def labels(self, field: IndexField) -> dict[str, int]:
        if field not in self._labels:
            with reading(self._folder):
                self._labels[field] = dict(self._searcher.terms_with_prefix(field, ""))
        return self._labels[field]

    def frequencies(self, terms: Sequence[tuple[IndexField, str]]) -> list[int]:
        with reading(self._folder):
            return [self._builder.frequency(field, term) for field, term in terms]

    def _top(self, query: tantivy.Query, offset: int, limit: int) -> TopMatches:
        found: Any = self._searcher.search(
            query, limit, offset=offset, weight_by_field=IndexField.PRIOR
        )
        if not (hits := found.hits):
            return TopMatches([], found.count)
        scores, addresses = map(list, zip(*hits, strict=True))
        pages, sites = (self._column(f, addresses) for f in (IndexField.PAGE, IndexField.SITE))
        return TopMatches(list(map(EngineMatch, scores, pages, sites, addresses)), found.count)

    def _any(self, query: tantivy.Query, limit: int) -> Any:
        # Ordering by a field skips the scoring. This field has few values, so the hits come
        # nearly in stored order, and their columns are fast to read.
        return self._searcher.search(query, limit, order_by_field=IndexField.TYPE)

    def _column(self, field: IndexField, addresses: list[tantivy.DocAddress]) -> list[int]:
        return cast(list[int], self._searcher.fast_field_values(field, addresses))
