"""CDXJ lines, as pywb and ReplayWeb.page read them."""

import heapq
import io
import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from typing import IO, BinaryIO, Self

from archiver.catalog import file_pages
from archiver.errors import Damaged, Missing
from archiver.http.head import head_length, parse_head
from archiver.model.capture import Capture, RecordLocation
from archiver.spill import SpilledDict
from archiver.storage.storage import Storage
from archiver.urls import pywb_key
from pipelines.export.counts import ExportCounts
from pipelines.export.originals import ExportedOriginals
from pipelines.export.selection import ExportSelection
from pipelines.export.warc import request_of

_RUN_BYTES = 32 << 20
#: Each run is an open file, so this many of one size are merged into a larger one.
_MERGED_RUNS = 64


class CdxjIndex:
    """A CDXJ index of any size: sorted runs are written to disk, then merged."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._files = ExitStack()
        #: By how often they have been merged.
        self._runs: list[list[IO[bytes]]] = []
        self._lines: list[bytes] = []
        self._size = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._files.close()

    def add(
        self,
        capture: Capture,
        location: RecordLocation,
        digest: str,
        *,
        is_revisit: bool,
        original: RecordLocation | None = None,
    ) -> None:
        """`original` is the record with a revisit's payload, if it has no line of its own."""
        url = capture.url
        fields = {
            "url": url,
            "mime": "warc/revisit" if is_revisit and not original else capture.mime or "unk",
            "status": str(capture.status or 200),
            "digest": digest,
            **_location_fields(location),
        }
        if original:
            # The form in which pywb lists a revisit that it has resolved.
            fields |= {f"orig.{name}": value for name, value in _location_fields(original).items()}
        if request := request_of(self._storage, capture):
            body = _encoded_body(capture.method, request[1])
            fields |= {"method": capture.method, "requestBody": body}
            url += f"{'&' if '?' in url else '?'}__wb_method={capture.method}{body and '&'}{body}"
        self._append(f"{pywb_key(url)} {capture.timestamp} {json.dumps(fields)}\n".encode())

    def lines(self) -> Iterator[bytes]:
        return iter(heapq.merge(sorted(self._lines), *chain(*self._runs)))

    def _append(self, line: bytes) -> None:
        self._lines.append(line)
        self._size += len(line)
        if self._size >= _RUN_BYTES:
            self._write_run(sorted(self._lines), 0)
            self._lines, self._size = [], 0

    def _write_run(self, lines: Iterable[bytes], level: int) -> None:
        run = self._files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        run.writelines(lines)
        run.seek(0)
        if level == len(self._runs):
            self._runs.append([])
        runs = self._runs[level]
        runs.append(run)
        if len(runs) == _MERGED_RUNS:
            self._write_run(heapq.merge(*runs), level + 1)
            while runs:
                runs.pop().close()


def write_cdxj(selection: ExportSelection, file: BinaryIO, counts: ExportCounts) -> None:
    """Index the stored records. A file name is a store key, or the path of a file in place."""
    storage = selection.storage
    in_place = SpilledDict(
        (f.key, f.location) for f in file_pages.every(storage.catalog) if f.location
    )

    def located(location: RecordLocation) -> RecordLocation:
        return RecordLocation(
            in_place.get(location.file, location.file), location.offset, location.length
        )

    listed = ExportedOriginals()
    with CdxjIndex(storage) as index:
        for capture in filter(counts.admits, selection.originals_first()):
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


def _location_fields(location: RecordLocation) -> dict[str, str]:
    return {
        "length": str(location.length),
        "offset": str(location.offset),
        "filename": location.file,
    }


def _encoded_body(method: str, request: bytes) -> str:
    """A request's body as a query string, by the IIPC's "CDX for non-GET requests"."""
    from pywb.warcserver.inputrequest import MethodQueryCanonicalizer

    body = request[head_length(request) or len(request) :]
    head = parse_head(b"HTTP/1.1 200\n" + request.partition(b"\n")[2])
    try:
        form = MethodQueryCanonicalizer(
            method, head.get("content-type"), len(body), io.BytesIO(body)
        )
    except (ValueError, TypeError):
        # The body does not match its Content-Type.
        return ""
    return str(form.query or "")
