"""Export: handing on a part of the archive, in a form that needs nothing else."""

import gzip
import secrets
import shutil
import tempfile
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import BinaryIO

from archiver.archive import Archive
from archiver.catalog import files
from archiver.errors import ArchiverError, Damaged, Missing, NotArchived, UsageError
from archiver.model.capture import RecordLocation
from archiver.store import FolderStore
from archiver.store.folder import sync
from pipelines.export.cdxj import CdxjIndex
from pipelines.export.counts import ExportCounts
from pipelines.export.selection import ExportFilter, ExportSelection
from pipelines.export.url_lists import read_urls
from pipelines.export.warc import write_warc

__all__ = ["ExportCounts", "ExportFilter", "ExportFormat", "export", "read_urls"]


class ExportFormat(StrEnum):
    """Each is named as its files end."""

    WARC_GZ = "warc.gz"
    WARC = "warc"
    WACZ = "wacz"
    CDXJ = "cdxj"
    TEXTS = "jsonl"

    @classmethod
    def of(cls, path: Path) -> "ExportFormat":
        for form in cls:
            if path.name.lower().endswith(f".{form}"):
                return form
        endings = ", ".join(f".{form}" for form in cls)
        raise UsageError(f"The name {path.name!r} does not say what to write. End it in {endings}.")


def export(
    archive: Archive, wanted: ExportFilter, path: Path, form: ExportFormat | None = None
) -> ExportCounts:
    """Write the extract. `path` is replaced only once that is whole."""
    write = _writer(form or ExportFormat.of(path))
    _check_target(archive, path)
    choice, counts = ExportSelection(archive, wanted), ExportCounts()
    draft = path.with_name(f".{secrets.token_hex(6)}.unfinished")
    try:
        with draft.open("xb") as file:
            write(archive, choice, file, path.name, counts)
        if counts.unreadable and not counts.captures:
            raise Damaged("\n".join([*counts.unreadable, "Nothing was written."]))
        if not counts.captures:
            raise NotArchived(
                "Nothing was written: no capture that may be shown matches. To see what there is, "
                "run `archiver captures`, and for what is hidden, `archiver rules`."
            )
        sync(draft)
        draft.replace(path)
    except OSError as error:
        raise ArchiverError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        with suppress(OSError):
            draft.unlink()
    return counts


def _check_target(archive: Archive, path: Path) -> None:
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is not a regular file. Name a file to write.")
    target = path.resolve()
    for store in archive.storage.stores.all:
        if isinstance(store, FolderStore) and target.is_relative_to(store.root.resolve()):
            raise UsageError(f"{path} is inside the store. Write the extract somewhere else.")
    if path.exists():
        with archive.storage.catalog.read() as connection:
            places = [file.location for file in files.find(connection) if file.location]
        if any(Path(place).resolve() == target for place in places):
            raise UsageError(f"{path} is part of the archive, in place. Choose another name.")


def _writer(
    form: ExportFormat,
) -> Callable[[Archive, ExportSelection, BinaryIO, str, ExportCounts], None]:
    # These two load an HTML parser.
    if form is ExportFormat.WACZ:
        from pipelines.export.wacz import write_wacz

        return write_wacz
    if form is ExportFormat.TEXTS:
        from pipelines.export.texts import write_texts

        return write_texts
    return {
        ExportFormat.WARC_GZ: _gzipped_warc,
        ExportFormat.WARC: _plain_warc,
        ExportFormat.CDXJ: _index,
    }[form]


def _gzipped_warc(
    archive: Archive, choice: ExportSelection, file: BinaryIO, name: str, counts: ExportCounts
) -> None:
    deque(write_warc(archive, choice, file, name, counts), 0)


def _plain_warc(
    archive: Archive, choice: ExportSelection, file: BinaryIO, name: str, counts: ExportCounts
) -> None:
    with tempfile.TemporaryFile() as packed:
        _gzipped_warc(archive, choice, packed, name, counts)
        packed.seek(0)
        with gzip.open(packed) as plain:
            shutil.copyfileobj(plain, file)


def _index(
    archive: Archive, choice: ExportSelection, file: BinaryIO, _name: str, counts: ExportCounts
) -> None:
    """Of the records where they lie: a file name is a key in the store, or a path in place."""
    with archive.storage.catalog.read() as connection:
        locations = {f.key: f.location for f in files.find(connection) if f.location}

    def located(place: RecordLocation) -> RecordLocation:
        return RecordLocation(locations.get(place.file, place.file), place.offset, place.length)

    listed: set[RecordLocation] = set()
    with CdxjIndex(archive) as index:
        for capture in filter(counts.admits, choice.originals_first()):
            digest = capture.declared_digest or f"sha1:{capture.digest}"
            original = capture.original
            try:
                index.add(
                    capture,
                    located(capture.place),
                    digest,
                    is_revisit=capture.revisit,
                    original=located(original) if original and original not in listed else None,
                )
            except (Damaged, Missing) as error:
                counts.fail(capture, error)
                continue
            counts.captures += 1
            # A POST is listed under another key, where pywb would not look for an original.
            if not capture.revisit and capture.method == "GET":
                listed.add(capture.place)
        file.writelines(index.lines())
