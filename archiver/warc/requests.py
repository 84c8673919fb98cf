"""The catalog key of a request that is not a GET.

Such a capture keeps its URL's `urlkey`, so access rules on the URL hold for it. Its `request_key`
tells it from the other requests to that URL. pywb's canonical form would not do here: it is cut at
4,096 characters and drops parts of JSON, so different GraphQL queries can share it.
"""

import dataclasses
import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from urllib.parse import parse_qsl

from archiver.http.body import decode
from archiver.http.head import MAX_HEAD, head_length, parse_head
from archiver.model.capture import Capture

#: A larger body is compared byte for byte.
MAX_PARSED_BYTES = 1 << 20
_METHOD = re.compile(rb"\s*([A-Z]{3,20}) ")
_BOUNDARY = re.compile(r"""boundary\s*=\s*"?([^";\s]+)""", re.I)


@dataclass(frozen=True, slots=True)
class ArchivedRequest:
    """The parts of a request record that select its response."""

    method: str
    content_type: str
    #: Without chunking and content codings. It can be read once.
    body: Iterable[bytes]

    @classmethod
    def parse(cls, block: Iterable[bytes]) -> "ArchivedRequest":
        """From the block of a request record."""
        pieces = iter(block)
        start = next(pieces, b"")
        if not (line := _METHOD.match(start)) or line[1] == b"GET":
            return cls("GET", "", ())
        while not head_length(start) and len(start) < MAX_HEAD and (more := next(pieces, b"")):
            start += more
        head = parse_head(b"HTTP/1.1 200\n" + start.lstrip().partition(b"\n")[2])
        body = decode(head, chain([start[head_length(start) or len(start) :]], pieces))
        return cls(line[1].decode(), head.get("content-type") or "", body)

    def key(self) -> str | None:
        """None for a GET. A change to any key needs a migration."""
        if self.method == "GET":
            return None
        digest = hashlib.sha256(self.method.encode() + b" ")
        for piece in _canonical_body(self.content_type, iter(self.body)):
            digest.update(piece)
        return digest.hexdigest()[:32]


def with_request(
    capture: Capture, method: str, key: str | None, record: tuple[int, int]
) -> Capture:
    """The capture as the response to a request. `record` is the request's offset and length."""
    if method == "GET":
        return capture
    # With no framing it is never a revisit's original, which other tools would not find.
    return dataclasses.replace(
        capture, method=method, request_key=key, request_record=record, framing=None
    )


def _canonical_body(content_type: str, pieces: Iterator[bytes]) -> Iterable[bytes]:
    """The body without what varies between equal requests: order, spacing and boundaries."""
    body = bytearray()
    for piece in pieces:
        body += piece
        if len(body) > MAX_PARSED_BYTES:
            return chain([bytes(body)], pieces)
    # Scripts often send JSON as text or as a form.
    if body.lstrip().startswith((b"{", b"[")):
        with suppress(ValueError, RecursionError):
            return [json.dumps(json.loads(body), sort_keys=True).encode()]
    if content_type.lower().startswith("application/x-www-form-urlencoded"):
        fields = parse_qsl(body.decode("latin-1"), keep_blank_values=True, encoding="latin-1")
        return [json.dumps(sorted(fields, key=lambda field: field[0])).encode()] if fields else []
    if boundary := _BOUNDARY.search(content_type):
        return [bytes(body).replace(b"--" + boundary[1].encode("latin-1", "replace"), b"--")]
    return [bytes(body)]
