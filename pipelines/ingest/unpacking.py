"""From any file that holds records, the files whose records can be read at an offset."""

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
from pipelines.ingest.containers import BAD_STREAM, ContainerKind
from pipelines.ingest.sources import is_named_like_an_archive

#: ZIPs in ZIPs, and layers of compression, counted together.
MAX_DEPTH = 8
#: What any file may unpack to, however small it is.
FREE_BYTES = 256_000_000
_WRAPPING = re.compile(r"(\.(gz|bz2|xz|zst))+$", re.I)


class TooLarge(ArchiverError):
    """Unpacking was refused."""


@dataclass(frozen=True, slots=True)
class UnpackedFile:
    """A file of records, which exists until the next is asked for."""

    path: Path
    #: Where it is within the imported file, as `a.wacz/archive/data.warc.gz`.
    name: str
    scan: FileScan


class Unpacker:
    def __init__(
        self, folder: Path, limit: int, report: Callable[[str, ReadProblem], object]
    ) -> None:
        """`report` is given each problem with the name of the file that its offset is in."""
        self._folder, self._room, self._report = folder, limit, report

    def usable(self, path: Path, name: str, depth: int = 0) -> Iterator[UnpackedFile]:
        """The file itself if it can be read as it is, else what comes out of it."""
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
                found = scan(path, may_be_packed=True)
                # Of a file that is no archive at all, there is only that to say.
                if found.first or kind is ContainerKind.RECORDS:
                    yield from self._reported(UnpackedFile(path, name, found))
                return
        yield from self._decompressed(path, name, depth + 1)

    def _reported(self, usable: UnpackedFile) -> Iterator[UnpackedFile]:
        for problem in usable.scan.problems:
            self._report(usable.name, problem)
        if usable.scan.first:
            yield usable

    def _open_zip(self, path: Path, name: str) -> zipfile.ZipFile | None:
        try:
            return zipfile.ZipFile(path)
        except BAD_STREAM as error:
            # A WACZ does not compress its WARCs again, so their records can still be found.
            self._report(name, ReadProblem(None, f"its ZIP directory cannot be read ({error})"))
            return None

    def _members(self, package: zipfile.ZipFile, name: str, depth: int) -> Iterator[UnpackedFile]:
        for info in package.infolist():
            inner = f"{name}/{info.filename}"
            content = _zip_content(package, info, partial(self._report, inner))
            self._spend(len(start := next(content, b"")))
            is_expected = is_named_like_an_archive(info.filename)
            if is_expected or containers.kind_of(start) is not ContainerKind.UNKNOWN:
                with self._saved([start], content) as path:
                    usable = None
                    for usable in self.usable(path, inner, depth):
                        yield usable
                    if is_expected and usable is None:
                        self._report(
                            inner, ReadProblem(None, "it holds no record that can be read")
                        )

    def _decompressed(self, path: Path, name: str, depth: int) -> Iterator[UnpackedFile]:
        with self._saved(containers.decompress(path, partial(self._report, name))) as plain:
            with plain.open("rb") as file:
                start = file.read(8)
            if containers.is_compressed(start) or containers.kind_of(start) is ContainerKind.ZIP:
                yield from self.usable(plain, name, depth)
                return
            name = f"{name}/{_WRAPPING.sub('', name.rpartition('/')[2])}"
            with self._saved(_by_record(plain, partial(self._report, name))) as packed:
                plain.unlink()
                yield from self._reported(UnpackedFile(packed, f"{name}.gz", scan(packed)))

    @contextmanager
    def _saved(self, *contents: Iterable[bytes]) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._folder) as folder:
            path = Path(folder, "unpacked")
            with path.open("wb") as file:
                for piece in (piece for content in contents for piece in content):
                    self._spend(file.write(piece))
            yield path

    def _spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise TooLarge("it unpacks to more than store.max_expansion allows")


def _zip_content(
    package: zipfile.ZipFile, info: zipfile.ZipInfo, report: Report
) -> Iterator[bytes]:
    try:
        with package.open(info) as member:
            # A wrong checksum would take the last bytes with it. Records have their own checks.
            expected, member._expected_crc, found = info.CRC, None, 0  # type: ignore[attr-defined]
            while piece := member.read(BLOCK):
                found = zlib_ng.crc32(piece, found)
                yield piece
        if found != expected:
            report(ReadProblem(None, "it does not have the checksum that its ZIP gives"))
    except BAD_STREAM as error:
        report(ReadProblem(None, f"it cannot be unzipped to its end ({error})"))


def _by_record(path: Path, report: Report) -> Iterator[bytes]:
    """A plain file's records, as they are, each in a gzip member."""
    with RecordReader.open(path) as reader:
        for read in reader.records(lambda record: None, report):
            packer = zlib_ng.compressobj(wbits=31)
            yield from map(packer.compress, reader.pieces(read.offset, read.length))
            yield packer.flush()
