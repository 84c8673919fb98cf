"""The embedded engine: a Tantivy index in a folder."""

import shutil
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, cast

import tantivy

from archiver.errors import ArchiverError, Unavailable
from archiver.search.backends.clauses import Clause
from archiver.search.backends.engine import EngineMatch
from archiver.search.backends.fields import Entry, FieldKind, IndexField
from archiver.search.backends.tantivy_query import TantivyQueryBuilder

_WRITER_BYTES = 256_000_000
_LARGEST_BATCH = 250_000
_INDEXED = {FieldKind.COUNTED: "freq", FieldKind.PLACED: "position", FieldKind.LABELS: "basic"}
_opening = threading.Lock()


@cache
def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for field in IndexField:
        if option := _INDEXED.get(field.kind):
            builder.add_text_field(field, tokenizer_name="whitespace", index_option=option)
        elif field.kind in (FieldKind.NUMBER, FieldKind.COLUMN):
            builder.add_integer_field(field, indexed=field.kind is FieldKind.NUMBER, fast=True)
        elif field.kind is FieldKind.FACTOR:
            builder.add_float_field(field, fast=True)
        else:
            builder.add_bytes_field(field, stored=True)
    return builder.build()


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # Damaged files make the library panic, and its panics are not `Exception`s.
        if type(error) is not ValueError and type(error).__name__ != "PanicException":
            raise
        raise Unavailable(
            f"The search index in {folder} cannot be read: {str(error)[:200]}\n"
            "Nothing is lost. Delete that folder, then run: archiver index"
        ) from error


class TantivyEngine:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def snapshot(self) -> "TantivySnapshot":
        try:
            # Each commit puts a new file in its place.
            meta = (self._folder / "meta.json").stat()
        except FileNotFoundError:
            return TantivySnapshot(tantivy.Index(_schema()), self._folder)
        with _opening, _reading(self._folder):
            return _opened(self._folder, (meta.st_ino, meta.st_mtime_ns, meta.st_size))

    @contextmanager
    def writing(self) -> Iterator["TantivyWriter"]:
        try:
            with _reading(self._folder):
                index = self._open_or_create()
        except Unavailable:
            # It is damaged, or in another format. All that it held is in the tables.
            self.clear()
            index = self._open_or_create()
        try:
            writer = index.writer(_WRITER_BYTES, 1)
            try:
                yield TantivyWriter(writer)
                writer.commit()
            finally:
                writer.wait_merging_threads()
        except ValueError as error:
            if type(error) is not ValueError:
                raise
            raise ArchiverError(
                f"Cannot write the search index in {self._folder}: {error}\n"
                "Nothing is lost. Check the disk's free space, then run: archiver index"
            ) from error

    def clear(self) -> None:
        # Without this file first, a reader sees an empty index and never half of one.
        (self._folder / "meta.json").unlink(missing_ok=True)
        for path in self._folder.glob("*"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def _open_or_create(self) -> tantivy.Index:
        self._folder.mkdir(exist_ok=True)
        index = tantivy.Index(_schema(), str(self._folder))
        index.config_reader("manual")
        return index


@lru_cache(maxsize=2)
def _opened(folder: Path, _commit: tuple[int, ...]) -> "TantivySnapshot":
    return TantivySnapshot(tantivy.Index.open(str(folder)), folder)


class TantivySnapshot:
    def __init__(self, index: tantivy.Index, folder: Path) -> None:
        # Or a thread would watch the folder, for as long as the snapshot lives.
        index.config_reader("manual")
        self._folder = folder
        self._labels: dict[IndexField, dict[str, int]] = {}
        self._searcher = index.searcher()
        self._query = TantivyQueryBuilder(index, self._searcher).query

    def ranked(self, clause: Clause, batch: int) -> Iterator[EngineMatch]:
        offset = 0
        while True:
            with _reading(self._folder):
                query = self._query(clause, scored=True)
                hits = self._searcher.search(
                    query, batch, count=False, offset=offset, weight_by_field=IndexField.PRIOR
                ).hits
                addresses = [address for _, address in hits]
                pages, sites = (
                    self._column(f, addresses) for f in (IndexField.PAGE, IndexField.SITE)
                )
            yield from map(EngineMatch, (score for score, _ in hits), pages, sites, addresses)
            if len(hits) < batch:
                return
            offset, batch = offset + batch, min(batch * 8, _LARGEST_BATCH)

    def count(self, clause: Clause) -> int:
        with _reading(self._folder):
            return int(self._any(self._query(clause), 1).count)

    def columns(self, clause: Clause, wanted: Sequence[IndexField]) -> list[list[int]]:
        with _reading(self._folder):
            query = self._query(clause)
            found = self._any(query, 20_000)
            if found.count > 20_000:
                found = self._any(query, found.count)
            addresses = [address for _, address in found.hits]
            return [self._column(field, addresses) for field in wanted]

    def load(self, matches: Sequence[EngineMatch]) -> list[tuple[str, str]]:
        with _reading(self._folder):
            documents = [self._searcher.doc(match.address) for match in matches]
        return [
            (d[IndexField.RECORD][0].decode(), d[IndexField.TEXT][0].decode()) for d in documents
        ]

    def terms(
        self, field: IndexField, prefix: str, clause: Clause, limit: int
    ) -> list[tuple[str, int]]:
        with _reading(self._folder):
            found = self._searcher.terms_with_prefix(field, prefix, self._query(clause), limit)
        return [(term, count) for term, count in found if count]

    def labels(self, field: IndexField) -> dict[str, int]:
        if field not in self._labels:
            with _reading(self._folder):
                self._labels[field] = dict(self._searcher.terms_with_prefix(field, ""))
        return self._labels[field]

    def frequencies(self, terms: Sequence[tuple[IndexField, str]]) -> list[int]:
        with _reading(self._folder):
            return [self._searcher.doc_freq(field, term) for field, term in terms]

    def _any(self, query: tantivy.Query, limit: int) -> Any:
        # Any order but that of score spares the scoring. This field has few values, so the
        # hits come much as they lie, and their columns are quick to read.
        return self._searcher.search(query, limit, order_by_field=IndexField.TYPE)

    def _column(self, field: IndexField, addresses: list[tantivy.DocAddress]) -> list[int]:
        return cast(list[int], self._searcher.fast_field_values(field, addresses))


class TantivyWriter:
    def __init__(self, writer: tantivy.IndexWriter) -> None:
        self._writer = writer

    def put(self, entry: Entry, *, replacing: bool) -> None:
        values: dict[Any, Any] = dict(entry)
        # Tantivy multiplies a score by log2(2 + value).
        values[IndexField.PRIOR] = 2 ** values[IndexField.PRIOR] - 2
        for field in (IndexField.RECORD, IndexField.TEXT):
            values[field] = values[field].encode()
        if replacing:
            self._writer.delete_documents_by_term(IndexField.VERSION, entry[IndexField.VERSION])
        self._writer.add_document(tantivy.Document.from_dict(values, _schema()))

    def remove(self, stamps: Collection[int]) -> None:
        for stamp in stamps:
            self._writer.delete_documents_by_term(IndexField.STAMP, stamp)

    def commit(self) -> None:
        self._writer.commit()
