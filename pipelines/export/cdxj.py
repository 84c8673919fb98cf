"""CDXJ lines, as pywb and ReplayWeb.page read them."""

import heapq
import io
import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import groupby
from typing import IO, Self

from archiver.archive import Archive
from archiver.capture import Capture, Place
from archiver.urls import surt_key
from archiver.warc.head import head_length, parse_head
from pipelines.export.warc import request_of


class Index:
    """Sorts its lines on disk. Captures come in a few sorted runs, which are merged at the end."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._files = ExitStack()
        self._runs: list[IO[bytes]] = []
        self._last = b""
        self._posts: list[bytes] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._files.close()

    def add(self, capture: Capture, place: Place, digest: str, *, is_revisit: bool) -> None:
        fields = {
            "url": capture.url,
            "mime": "warc/revisit" if is_revisit else capture.mime or "unk",
            "status": str(capture.status or 200),
            "digest": digest,
            "length": str(place.length),
            "offset": str(place.offset),
            "filename": place.file,
        }
        if request := request_of(self._archive, capture):
            key = _key_with_request(capture, request[1])
            fields["method"] = capture.method
            self._posts.append(f"{key} {capture.timestamp} {json.dumps(fields)}\n".encode())
            return
        order = f"{capture.urlkey} {capture.timestamp}".encode()
        if order < self._last or not self._runs:
            self._runs.append(self._files.enter_context(tempfile.TemporaryFile()))  # noqa: SIM115
        self._last = order
        self._runs[-1].write(b"%b %b\n" % (order, json.dumps(fields).encode()))

    def lines(self) -> Iterator[bytes]:
        for run in self._runs:
            run.seek(0)
        merged = heapq.merge(sorted(self._posts), *self._runs, key=_order)
        for _, ties in groupby(merged, _order):
            yield from sorted(ties)


def _order(line: bytes) -> list[bytes]:
    return line.split(b" ", 2)[:2]


def _key_with_request(capture: Capture, request: bytes) -> str:
    """Replay tools add the method and the form to the URL, so that a POST does not hide a GET."""
    from pywb.warcserver.inputrequest import MethodQueryCanonicalizer

    body = request[head_length(request) or len(request) :]
    head = parse_head(b"HTTP/1.1 200\n" + request.partition(b"\n")[2])
    form = MethodQueryCanonicalizer(
        capture.method, head.get("content-type"), len(body), io.BytesIO(body)
    )
    return surt_key(form.append_query(capture.url))
