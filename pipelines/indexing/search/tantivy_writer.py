"""Writing the embedded index: Tantivy, in a folder."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tantivy

from archiver.errors import ArchiverError, Unavailable
from archiver.search.backends.fields import Entry, IndexField
from archiver.search.backends.tantivy_snapshot import STORED, packed, reading, schema

_WRITER_BYTES = 256_000_000
_MAX_THREADS = 8


@contextmanager
def writing(folder: Path, cores: int = 1) -> Iterator["TantivyWriter"]:
    try:
        with reading(folder):
            index = _open_or_create(folder)
    except Unavailable:
        # It is damaged, or in another format. All that it held is in the tables.
        clear(folder)
        index = _open_or_create(folder)
    try:
        # The workers that analyse the text need the other half.
        writer = index.writer(_WRITER_BYTES, min(max(cores // 2, 1), _MAX_THREADS))
        try:
            yield TantivyWriter(writer)
            writer.commit()
        finally:
            writer.wait_merging_threads()
    except ValueError as error:
        if type(error) is not ValueError:
            raise
        raise ArchiverError(
            f"Cannot write the search index in {folder}: {error}\n"
            "Nothing is lost. Check the disk's free space, then run: archiver index"
        ) from error


def clear(folder: Path) -> None:
    # This file goes first, so that a reader sees an empty index and never half of one.
    (folder / "meta.json").unlink(missing_ok=True)
    for path in folder.glob("*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def _open_or_create(folder: Path) -> tantivy.Index:
    folder.mkdir(exist_ok=True)
    index = tantivy.Index(schema(), str(folder))
    index.config_reader("manual")
    return index


class TantivyWriter:
    """An `IndexWriter` on Tantivy."""

    def __init__(self, writer: tantivy.IndexWriter) -> None:
        self._writer = writer

    def put(self, entry: Entry, *, replacing: bool) -> None:
        values: dict[Any, Any] = dict(entry)
        # Tantivy multiplies a score by log2(2 + value).
        values[IndexField.PRIOR] = 2 ** values[IndexField.PRIOR] - 2
        values[STORED] = packed(values.pop(IndexField.RECORD), values.pop(IndexField.TEXT))
        if replacing:
            self._writer.delete_documents_by_term(IndexField.VERSION, entry[IndexField.VERSION])
        self._writer.add_document(tantivy.Document.from_dict(values, schema()))

    def remove(self, stamps: Collection[int]) -> None:
        for stamp in stamps:
            self._writer.delete_documents_by_term(IndexField.STAMP, stamp)

    def commit(self) -> None:
        self._writer.commit()
