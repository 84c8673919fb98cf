"""The export job: checks the target, writes a temporary file in one format, and renames it."""

import gzip
import secrets
import shutil
import tempfile
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from archiver.catalog import file_pages
from archiver.errors import ArchiverError, Damaged, NotArchived, UsageError
from archiver.model.rules import Visitor
from archiver.settings.indexing import IndexSettings
from archiver.storage.storage import Storage
from archiver.store import FolderStore
from archiver.store.folder import sync
from archiver.view import View
from pipelines.export.cdxj import write_cdxj
from pipelines.export.counts import ExportCounts
from pipelines.export.selection import ExportFilter, ExportSelection
from pipelines.export.warc import write_warc

#: How many unreadable captures an error names.
_MAX_LISTED = 1000


class ExportFormat(StrEnum):
    """The export formats. Each value is the suffix of its files."""

    WARC_GZ = "warc.gz"
    WARC = "warc"
    WACZ = "wacz"
    CDXJ = "cdxj"
    TEXTS = "jsonl"

    @classmethod
    def of(cls, path: Path) -> "ExportFormat":
        for file_format in cls:
            if path.name.lower().endswith(f".{file_format}"):
                return file_format
        suffixes = ", ".join(f".{file_format}" for file_format in cls)
        raise UsageError(
            f"The name {path.name!r} does not say what to write. End it in {suffixes}."
        )


def export(
    storage: Storage,
    view_for: Callable[[Visitor], View],
    settings: IndexSettings,
    export_filter: ExportFilter,
    path: Path,
    file_format: ExportFormat | None = None,
) -> ExportCounts:
    """Write the matching captures that an anonymous visitor may see.

    `path` is replaced only when the new file is complete.
    """
    file_format = file_format or ExportFormat.of(path)
    _check_target(storage, path)
    selection = ExportSelection(storage, view_for(Visitor()), export_filter)
    temporary = path.with_name(f".{secrets.token_hex(6)}.unfinished")
    try:
        with temporary.open("xb") as file:
            counts = _write(file_format, selection, settings, file, path.name)
        if counts.unreadable and not counts.captures:
            first = islice(counts.unreadable, _MAX_LISTED)
            raise Damaged("\n".join([*first, "Nothing was written."]))
        if not counts.captures:
            raise NotArchived(
                "Nothing was written: no capture that may be shown matches. To see what there is, "
                "run `archiver captures`, and for what is hidden, `archiver rules`."
            )
        sync(temporary)
        temporary.replace(path)
    except OSError as error:
        raise ArchiverError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        with suppress(OSError):
            temporary.unlink()
    return counts


def _check_target(storage: Storage, path: Path) -> None:
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is not a regular file. Name a file to write.")
    target = path.resolve()
    for store in storage.stores.all:
        if isinstance(store, FolderStore) and target.is_relative_to(store.root.resolve()):
            raise UsageError(f"{path} is inside the store. Write the extract somewhere else.")
    if path.exists():
        locations = (file.location for file in file_pages.every(storage.catalog) if file.location)
        if any(Path(location).resolve() == target for location in locations):
            raise UsageError(f"{path} is part of the archive, in place. Choose another name.")


def _write(
    file_format: ExportFormat,
    selection: ExportSelection,
    settings: IndexSettings,
    file: BinaryIO,
    name: str,
) -> ExportCounts:
    counts = ExportCounts()
    # The WACZ and text writers are imported late, because they load an HTML parser.
    match file_format:
        case ExportFormat.WARC_GZ:
            deque(write_warc(selection, file, name, counts), 0)
        case ExportFormat.WARC:
            with tempfile.TemporaryFile() as compressed:
                deque(write_warc(selection, compressed, name, counts), 0)
                compressed.seek(0)
                with gzip.open(compressed) as plain:
                    shutil.copyfileobj(plain, file)
        case ExportFormat.CDXJ:
            write_cdxj(selection, file, counts)
        case ExportFormat.WACZ:
            from pipelines.export.wacz import write_wacz

            write_wacz(selection, file, name, counts)
        case ExportFormat.TEXTS:
            from pipelines.export.texts import write_texts

            write_texts(selection, settings, file, counts)
    return counts
