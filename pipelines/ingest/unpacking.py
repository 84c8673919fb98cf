"""Unpacking ZIPs and compressed files into files whose records can be read at an offset."""

import re
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from zlib_ng import zlib_ng

from archiver.errors import ArchiverError
from archiver.warc.reader import NotSeekable, ReadProblem, RecordReader, Report
from archiver.warc.scan import FileScan, scan
from archiver.warc.streams import BLOCK
from pipelines.ingest import containers
from pipelines.ingest.containers import DECOMPRESSION_ERRORS, ContainerKind
from pipelines.ingest.sources import has_archive_suffix

#: ZIPs in ZIPs, and layers of compression, counted together.
MAX_DEPTH = 8
#: Any file may unpack to this many bytes, however small it is.
MIN_UNPACK_LIMIT = 256_000_000
_COMPRESSION_SUFFIXES = re.compile(r"(\.(gz|bz2|xz|zst))+$", re.I)


class TooLarge(ArchiverError):
    """A file exceeds the size or depth limit for unpacking."""


@dataclass(frozen=True, slots=True)
class UnpackedFile:
    """A file of records, which is deleted when the next one is requested."""

    path: Path
    #: Where it is within the imported file, as `a.wacz/archive/data.warc.gz`.
    name: str
    scan: FileScan


class Unpacker:
    """Unpacks one imported file into a scratch folder, within size and depth limits."""

    def __init__(
        self, folder: Path, limit: int, report: Callable[[str, ReadProblem], object]
    ) -> None:
        """`report` is given each problem with the name of the file that its offset is in."""
        self._folder, self._bytes_left, self._report = folder, limit, report

    def usable(self, path: Path, name: str, depth: int = 0) -> Iterator[UnpackedFile]:
        """The file itself if its records can be read in place, else the files inside it."""
        if depth > MAX_DEPTH:
            raise TooLarge(f"it is packed more than {MAX_DEPTH} levels deep")
        with path.open("rb") as file:
            start = file.read(BLOCK)
        kind = containers.kind_of(start)
        if kind is ContainerKind.ZIP and (package := self._open_zip(path, name)):
            with package:
                yield from self._members(package, name, depth + 1)
            return
        if kind is not ContainerKind.COMPRESSED:
            with suppress(NotSeekable):
                file_scan = scan(path, may_be_packed=True)
                # A file that is not an archive gets one message, not a list of read errors.
                if file_scan.first or kind is ContainerKind.RECORDS:
                    yield from self._reported(UnpackedFile(path, name, file_scan))
                return
        yield from self._decompressed(path, name, depth + 1)

    def _reported(self, unpacked: UnpackedFile) -> Iterator[UnpackedFile]:
        for problem in unpacked.scan.problems:
            self._report(unpacked.name, problem)
        if unpacked.scan.first:
            yield unpacked

    def _open_zip(self, path: Path, name: str) -> zipfile.ZipFile | None:
        try:
            return zipfile.ZipFile(path)
        except DECOMPRESSION_ERRORS as error:
            # A WACZ does not compress its WARCs again, so their records can still be found.
            self._report(name, ReadProblem(None, f"its ZIP directory cannot be read ({error})"))
            return None

    def _members(self, package: zipfile.ZipFile, name: str, depth: int) -> Iterator[UnpackedFile]:
        for info in package.infolist():
            inner = f"{name}/{info.filename}"
            content = _zip_content(package, info, partial(self._report, inner))
            self._count_bytes(len(start := next(content, b"")))
            is_expected = has_archive_suffix(info.filename)
            if is_expected or containers.kind_of(start) is not ContainerKind.UNKNOWN:
                with self._temporary_file([start], content) as path:
                    unpacked = None
                    for unpacked in self.usable(path, inner, depth):
                        yield unpacked
                    if is_expected and unpacked is None:
                        self._report(
                            inner, ReadProblem(None, "it holds no record that can be read")
                        )

    def _decompressed(self, path: Path, name: str, depth: int) -> Iterator[UnpackedFile]:
        with self._temporary_file(
            containers.decompress(path, partial(self._report, name))
        ) as plain:
            with plain.open("rb") as file:
                start = file.read(8)
            if containers.is_compressed(start) or containers.kind_of(start) is ContainerKind.ZIP:
                yield from self.usable(plain, name, depth)
                return
            name = f"{name}/{_COMPRESSION_SUFFIXES.sub('', name.rpartition('/')[2])}"
            with self._temporary_file(
                _gzip_each_record(plain, partial(self._report, name))
            ) as packed:
                plain.unlink()
                yield from self._reported(UnpackedFile(packed, f"{name}.gz", scan(packed)))

    @contextmanager
    def _temporary_file(self, *contents: Iterable[bytes]) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._folder) as folder:
            path = Path(folder, "unpacked")
            with path.open("wb") as file:
                for chunk in (chunk for content in contents for chunk in content):
                    self._count_bytes(file.write(chunk))
            yield path

    def _count_bytes(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise TooLarge("it unpacks to more than store.max_expansion allows")


def _zip_content(
    package: zipfile.ZipFile, info: zipfile.ZipInfo, report: Report
) -> Iterator[bytes]:
    try:
        with package.open(info) as member:
            # zipfile drops the last bytes if the checksum is wrong, so it is checked here.
            expected, crc = info.CRC, 0
            member._expected_crc = None  # type: ignore[attr-defined]
            while chunk := member.read(BLOCK):
                crc = zlib_ng.crc32(chunk, crc)
                yield chunk
        if crc != expected:
            report(ReadProblem(None, "it does not have the checksum that its ZIP gives"))
    except DECOMPRESSION_ERRORS as error:
        report(ReadProblem(None, f"it cannot be unzipped to its end ({error})"))


def _gzip_each_record(path: Path, report: Report) -> Iterator[bytes]:
    """An uncompressed file's records, unchanged, each in its own gzip member."""
    with RecordReader.open(path) as reader:
        for read in reader.records(lambda record: None, report):
            compressor = zlib_ng.compressobj(wbits=31)
            yield from map(compressor.compress, reader.pieces(read.offset, read.length))
            yield compressor.flush()
