"""CDXJ lines, as pywb and ReplayWeb.page read them."""

import heapq
import io
import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, Self

from archiver.archive import Archive
from archiver.http.head import head_length, parse_head
from archiver.model.capture import Capture, RecordLocation
from archiver.urls import pywb_key
from pipelines.export.warc import request_of

_RUN_BYTES = 64 << 20


class CdxjIndex:
    """A CDXJ index of any size: sorted runs wait on disk, and are merged at the end."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._files = ExitStack()
        self._runs: list[IO[bytes]] = []
        self._lines: list[bytes] = []
        self._size = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._files.close()

    def add(
        self,
        capture: Capture,
        place: RecordLocation,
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
            **_place_fields(place),
        }
        if original:
            # The form in which pywb lists a revisit that it has resolved.
            fields |= {f"orig.{name}": value for name, value in _place_fields(original).items()}
        if request := request_of(self._archive, capture):
            body = _encoded_body(capture.method, request[1])
            fields |= {"method": capture.method, "requestBody": body}
            url += f"{'&' if '?' in url else '?'}__wb_method={capture.method}{body and '&'}{body}"
        self._keep(f"{pywb_key(url)} {capture.timestamp} {json.dumps(fields)}\n".encode())

    def lines(self) -> Iterator[bytes]:
        return iter(heapq.merge(sorted(self._lines), *self._runs))

    def _keep(self, line: bytes) -> None:
        self._lines.append(line)
        self._size += len(line)
        if self._size >= _RUN_BYTES:
            run = self._files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            run.writelines(sorted(self._lines))
            run.seek(0)
            self._runs.append(run)
            self._lines, self._size = [], 0


def _place_fields(place: RecordLocation) -> dict[str, str]:
    return {"length": str(place.length), "offset": str(place.offset), "filename": place.file}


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
        # The body is not what its type says.
        return ""
    return str(form.query or "")
