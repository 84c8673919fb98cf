"""WACZ 1.1.1: a ZIP of a WARC, its index, its list of pages, and their digests."""

import gzip
import hashlib
import io
import json
import shutil
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any, BinaryIO

from archiver import __version__
from archiver.extract.parsing import parse
from archiver.model import dates
from archiver.model.capture import Capture, RecordLocation
from archiver.model.collection import CuratedCollection
from archiver.spill import SpilledList
from archiver.warc.writer import warc_date
from pipelines.export.cdxj import CdxjIndex
from pipelines.export.counts import ExportCounts
from pipelines.export.selection import ExportSelection
from pipelines.export.warc import write_warc

_WARC, _INDEX = "data.warc.gz", "index.cdx.gz"
#: A reader fetches the index in blocks of this many lines, so a large one need not be loaded.
_BLOCK_LINES = 1024
_PAGE_TYPES = ("text/html", "application/xhtml+xml")
_TITLE_SEARCH_BYTES = 16_384


def write_wacz(selection: ExportSelection, file: BinaryIO, name: str, counts: ExportCounts) -> None:
    with (
        zipfile.ZipFile(file, "w") as zipped,
        CdxjIndex(selection.storage) as index,
        tempfile.TemporaryFile() as pages,
    ):
        package = _WaczWriter(zipped)
        pages.write(_json_line({"format": "json-pages-1.0", "id": "pages", "title": "All Pages"}))
        with package.member(f"archive/{_WARC}") as warc:
            for written in write_warc(selection, warc, _WARC, counts):
                capture = written.capture
                location = RecordLocation(_WARC, written.offset, written.length)
                index.add(
                    capture, location, f"sha1:{capture.digest}", is_revisit=written.is_revisit
                )
                if _is_page(capture):
                    pages.write(_json_line(_page(selection, capture, written.offset)))
        _write_index(package, index.lines())
        with package.member("pages/pages.jsonl") as member:
            pages.seek(0)
            shutil.copyfileobj(pages, member)
        package.write_datapackage(_description(name, selection.collection))


def _description(file_name: str, collection: CuratedCollection | None) -> dict[str, Any]:
    if collection is None:
        return {"title": file_name.rpartition(".")[0] or file_name}
    described = {
        "name": collection.name,
        "title": collection.title,
        "description": collection.description,
        "keywords": collection.subjects,
        # A data package has no fields of its own for these, and allows others.
        "dc:creator": collection.creator,
        "dc:coverage": collection.coverage,
        "dc:rights": collection.rights,
    }
    return {name: value for name, value in described.items() if value}


def _is_page(capture: Capture) -> bool:
    return capture.mime in _PAGE_TYPES and capture.status in (200, None) and capture.method == "GET"


def _page(selection: ExportSelection, capture: Capture, number: int) -> dict[str, str]:
    with selection.view.open(capture) as response:
        start = next(response.body(), b"")[:_TITLE_SEARCH_BYTES].partition(b"<body")[0]
        title = parse(start, capture.mime, response.head.charset).text_fields.title
    page = {"id": str(number), "url": capture.url, "ts": warc_date(capture.timestamp)}
    return page | {"title": title or capture.url}


def _write_index(package: "_WaczWriter", lines: Iterator[bytes]) -> None:
    summary = SpilledList(
        [b"!meta 0 " + _json_line({"format": "cdxj-gzip-1.0", "filename": _INDEX})]
    )
    offset = 0
    with package.member(f"indexes/{_INDEX}") as member:
        while block := list(islice(lines, _BLOCK_LINES)):
            compressed = gzip.compress(b"".join(block), mtime=0)
            location = {"offset": offset, "length": len(compressed), "digest": _digest(compressed)}
            summary.append(b" ".join([*block[0].split(b" ", 2)[:2], _json_line(location)]))
            offset += member.write(compressed)
    with package.member("indexes/index.idx") as member:
        member.writelines(summary)


def _json_line(values: dict[str, Any]) -> bytes:
    return json.dumps(values).encode() + b"\n"


def _digest(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


class _HashingWriter(io.RawIOBase):
    """Hashes the bytes that it passes on to a ZIP member."""

    def __init__(self, member: IO[bytes]) -> None:
        self._member = member
        self.sha256 = hashlib.sha256()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.sha256.update(data)
        return self._member.write(data)


class _WaczWriter:
    """A WACZ being written. Members are not compressed, since readers seek in them."""

    def __init__(self, zipped: zipfile.ZipFile) -> None:
        self._zipped = zipped
        self._resources: list[dict[str, Any]] = []

    @contextmanager
    def member(self, path: str) -> Iterator[BinaryIO]:
        info = _info(path)
        with self._zipped.open(info, "w", force_zip64=True) as member:
            hashing = _HashingWriter(member)
            with io.BufferedWriter(hashing) as stream:
                yield stream
        digest = f"sha256:{hashing.sha256.hexdigest()}"
        name = path.rpartition("/")[2]
        self._resources.append(
            {"name": name, "path": path, "hash": digest, "bytes": info.file_size}
        )

    def write_datapackage(self, about: dict[str, Any]) -> None:
        description = {
            "profile": "data-package",
            "wacz_version": "1.1.1",
            **about,
            "created": warc_date(dates.now()),
            "software": f"archiver {__version__}",
            "resources": self._resources,
        }
        data = json.dumps(description, indent=2).encode()
        self._zipped.writestr(_info("datapackage.json"), data)
        digest = _json_line({"path": "datapackage.json", "hash": _digest(data)})
        self._zipped.writestr(_info("datapackage-digest.json"), digest)


def _info(path: str) -> zipfile.ZipInfo:
    info = zipfile.ZipInfo(path, time.gmtime()[:6])
    info.external_attr = 0o644 << 16
    return info
