"""Detecting a file's container format from its first bytes, and decompressing it."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path
from typing import BinaryIO

from archiver.warc import members
from archiver.warc.header import starts_record
from archiver.warc.members import BrokenMember, GzipMember
from archiver.warc.reader import ReadProblem, RecordReader, Report
from archiver.warc.record import PADDING
from archiver.warc.streams import BLOCK

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

#: The exceptions that the decompressors raise for truncated or corrupt input.
DECOMPRESSION_ERRORS = (
    *(OSError, EOFError, ValueError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, zstd.ZstdError),
)
_ZSTD = b"\x28\xb5\x2f\xfd"
#: The skippable frame in which a .warc.zst carries its dictionary.
_ZSTD_DICTIONARY = b"\x5d\x2a\x4d\x18"
_MAX_DICTIONARY = 16 << 20
_COMPRESSED = (members.MAGIC, b"BZh", b"\xfd7zXZ\0", _ZSTD, _ZSTD_DICTIONARY)
_BOM = b"\xef\xbb\xbf"


class ContainerKind(Enum):
    """How a file holds its records."""

    #: WARC or ARC records, plain or in gzip members.
    RECORDS = auto()
    ZIP = auto()
    #: Records or a ZIP, compressed as a whole.
    COMPRESSED = auto()
    UNKNOWN = auto()


def kind_of(start: bytes) -> ContainerKind:
    if start.startswith(b"PK\x03\x04"):
        return ContainerKind.ZIP
    content = decompress_start(start)
    if starts_record(content.removeprefix(_BOM).lstrip(PADDING)):
        is_direct = content is start or start.startswith(members.MAGIC)
        return ContainerKind.RECORDS if is_direct else ContainerKind.COMPRESSED
    is_nested = content is not start and content.startswith((b"PK\x03\x04", members.MAGIC))
    return ContainerKind.COMPRESSED if is_nested else ContainerKind.UNKNOWN


def is_compressed(start: bytes) -> bool:
    return start.startswith(_COMPRESSED)


def decompress_start(start: bytes, length: int = 65536) -> bytes:
    """The start of a compressed file's content. Other input is returned unchanged."""
    if not is_compressed(start):
        return start
    content = b""
    with suppress(*DECOMPRESSION_ERRORS):
        stream = _open_decompressed(io.BytesIO(start), start)
        while len(content) < length and (chunk := stream.read1(512)):
            content += chunk
    return content


def decompress(path: Path, report: Report) -> Iterator[bytes]:
    """The content of a compressed file, as far as it can be read."""
    with RecordReader.open(path) as reader:
        start = reader.read(0, 8)
        if not is_compressed(start) or start.startswith(members.MAGIC):
            yield from _gunzip(reader, report)
            return
    with path.open("rb") as file:
        try:
            stream = _open_decompressed(file, start)
            yield from iter(lambda: stream.read1(BLOCK), b"")
        except DECOMPRESSION_ERRORS as error:
            report(
                ReadProblem(
                    file.tell(), f"its compression is damaged, and the rest is lost ({error})"
                )
            )


def _open_decompressed(file: BinaryIO, start: bytes) -> io.BufferedIOBase:
    if start.startswith(members.MAGIC):
        return gzip.GzipFile(fileobj=file)
    if start.startswith(b"BZh"):
        return bz2.BZ2File(file)
    if start.startswith(_ZSTD_DICTIONARY):
        dictionary = file.read(min(int.from_bytes(file.read(8)[4:], "little"), _MAX_DICTIONARY))
        if dictionary.startswith(_ZSTD):
            dictionary = zstd.ZstdFile(io.BytesIO(dictionary)).read(_MAX_DICTIONARY)
        return zstd.ZstdFile(file, zstd_dict=zstd.ZstdDict(dictionary))
    return zstd.ZstdFile(file) if start.startswith(_ZSTD) else lzma.LZMAFile(file)


def _gunzip(reader: RecordReader, report: Report) -> Iterator[bytes]:
    offset = 0
    while (offset := reader.after_padding(offset)) < reader.size:
        member = GzipMember(reader.read, offset)
        try:
            yield from member
            offset = member.end
        except BrokenMember as error:
            caveat = "" if error.is_cut else "; a record from it that has no digest may be wrong"
            report(ReadProblem(offset, f"a gzip member {error}{caveat}"))
            offset = reader.next_member(offset + 1)
