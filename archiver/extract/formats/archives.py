"""Unpacking ZIP, tar, gzip, bzip2 and xz in memory, within limits. Nothing is written to disk."""

import bz2
import gzip
import io
import lzma
import tarfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, Any

from archiver.extract import sniffing
from archiver.extract.formats import detection

#: Archives within archives. A compressed tar counts as one.
MAX_DEPTH = 3
MAX_MEMBERS = 10_000
#: A file that unpacks to more than both of these is refused. Text shrinks by about five times.
MAX_RATIO, MIN_BOMB_BYTES = 200, 10_000_000

_CHUNK = 2**20
_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    sniffing.GZIP: gzip.open,
    detection.BZIP2: bz2.open,
    detection.XZ: lzma.open,
}
#: `zipfile` raises RuntimeError for a password, or for a method that it lacks.
_DAMAGE = (
    *(OSError, EOFError, ValueError, RuntimeError),
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError),
)

#: A member's name, which is empty for the content of a compressed file, its type and its bytes.
Member = tuple[str, str, bytes]


class DecompressionBomb(Exception):
    """An archive that unpacks to far more than any real one does."""

    def __init__(self) -> None:
        super().__init__(f"refused: it unpacks to over {MAX_RATIO} times its size")


class ArchiveFileReader:
    """Unpacks one archive. Its limits are shared by all the archives within that."""

    def __init__(self, data: bytes, max_bytes: int, deadline: float) -> None:
        self._data, self._max_bytes, self._deadline = data, max_bytes, deadline
        self._unpacked = self._members = 0

    def members(self, mime: str) -> Iterator[Member]:
        """Those that come before a limit is reached. One that cannot be read has no bytes."""
        return self._within(self._data, mime, 1)

    def _within(self, data: bytes, mime: str, depth: int) -> Iterator[Member]:
        if mime in _DECOMPRESSORS:
            source = io.BytesIO(data)
            data = self._read(_DECOMPRESSORS[mime](source), source.tell)
            if not data and depth == 1:
                raise ValueError("it cannot be decompressed")
            mime = detection.detect(data, "")
            if mime != detection.TAR:
                yield from self._member("", data, depth)
                return
        for name, content in self._of_zip(data) if mime == sniffing.ZIP else self._of_tar(data):
            yield from self._member(name, content, depth)
            self._members += 1
            if self._members >= MAX_MEMBERS or time.monotonic() > self._deadline:
                return

    def _member(self, name: str, data: bytes, depth: int) -> Iterator[Member]:
        is_page = name.lower().endswith((".html", ".htm"))
        mime = detection.detect(data, sniffing.HTML if is_page else "")
        if mime not in detection.ARCHIVES or is_office(data):
            yield name, mime, data
            return
        yield name, mime, b""
        if depth < MAX_DEPTH:
            with suppress(*_DAMAGE):
                yield from self._within(data, mime, depth + 1)

    def _of_zip(self, data: bytes) -> Iterator[tuple[str, bytes]]:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            # Entries may overlap, so their own compressed sizes say nothing.
            _check_ratio(sum(entry.file_size for entry in entries), len(data))
            for entry in entries:
                content = b""
                with suppress(*_DAMAGE), archive.open(entry) as member:
                    content = self._read(member, lambda: len(data))
                yield entry.filename, content

    def _of_tar(self, data: bytes) -> Iterator[tuple[str, bytes]]:
        with (
            tarfile.open(fileobj=io.BytesIO(data), mode="r:", errors="replace") as archive,
            suppress(*_DAMAGE),
        ):
            for entry in archive:
                # Sliced and not extracted: the holes of a sparse file can be of any size.
                end = entry.offset_data + (0 if entry.issparse() else entry.size)
                if entry.isfile():
                    yield entry.name, data[entry.offset_data : end]

    def _read(self, stream: Any, consumed: Callable[[], int]) -> bytes:
        """As much as is undamaged and within the limit."""
        content = bytearray()
        with suppress(*_DAMAGE):
            while (left := self._max_bytes - self._unpacked) > 0:
                if not (chunk := stream.read1(min(left, _CHUNK))):
                    break
                content += chunk
                self._unpacked += len(chunk)
                _check_ratio(len(content), consumed())
                _check_ratio(self._unpacked, len(self._data))
        return bytes(content)


def is_office(data: bytes) -> bool:
    """Whether it is a ZIP file that holds one document: Office Open XML, OpenDocument or EPUB."""
    if data.startswith(b"PK"):
        with suppress(*_DAMAGE), zipfile.ZipFile(io.BytesIO(data)) as archive:
            return not {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist())
    return False


def _check_ratio(unpacked: int, packed: int) -> None:
    if unpacked > max(MIN_BOMB_BYTES, MAX_RATIO * packed):
        raise DecompressionBomb
