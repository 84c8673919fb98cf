"""A reply, and the part of it that a Range header asks for."""

import errno
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from http.client import responses
from wsgiref.types import StartResponse, WSGIEnvironment

from werkzeug.http import parse_range_header

from archiver.errors import ArchiverError
from replay.common.errors import log

Headers = list[tuple[str, str]]
Stream = Generator[bytes, None, None]


@dataclass(frozen=True, slots=True)
class Reply:
    """An HTTP response whose body is in memory or streamed."""

    status: int
    headers: Headers
    body: bytes | Stream = b""
    #: The length of a streamed body, if it is known.
    size: int | None = None
    #: Raises if the record behind a stream is damaged, which may show only at its end.
    check: Callable[[], None] | None = None

    @property
    def length(self) -> int | None:
        return len(self.body) if isinstance(self.body, bytes) else self.size

    def with_headers(self, headers: Headers) -> "Reply":
        return Reply(self.status, self.headers + headers, self.body, self.size, self.check)

    def send(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        headers = self.headers
        if self.length is not None and self.status not in (204, 304):
            headers = [*headers, ("Content-Length", str(self.length))]
        start_response(f"{self.status} {responses.get(self.status, 'Unknown')}", headers)
        if environ["REQUEST_METHOD"] == "HEAD" or self.status in (204, 304):
            self._discard()
            return ()
        return (self.body,) if isinstance(self.body, bytes) else _abort_on_error(self.body)

    def part(self, range_header: str) -> "Reply":
        """The requested range. Several ranges or a malformed one get the whole, as HTTP allows."""
        length = self.length
        if self.status != 200 or not length or not (span := requested_span(range_header, length)):
            return self
        start, stop = span
        if start >= length:
            self._discard()
            return Reply(416, [("Content-Range", f"bytes */{length}")])
        headers = [*self.headers, ("Content-Range", f"bytes {start}-{stop - 1}/{length}")]
        if isinstance(self.body, bytes):
            return Reply(206, headers, self.body[start:stop])
        return Reply(206, headers, _slice(self.body, start, stop, self.check), stop - start)

    def _discard(self) -> None:
        if not isinstance(self.body, bytes):
            self.body.close()


def requested_span(range_header: str, length: int) -> tuple[int, int] | None:
    """The start and stop of a single range of bytes. The start may be past the end."""
    requested = parse_range_header(range_header)
    if not requested or requested.units != "bytes" or len(requested.ranges) > 1:
        return None
    start, stop = requested.ranges[0]
    # Werkzeug's `range_for_length` refuses a suffix longer than the body, which HTTP allows.
    return (max(length + start, 0) if start < 0 else start), min(stop or length, length)


def _slice(body: Stream, start: int, stop: int, check: Callable[[], None] | None) -> Stream:
    position = 0
    with closing(body):
        for piece in body:
            is_last = position + len(piece) >= stop
            if is_last and check:
                check()
            if position + len(piece) > start:
                yield piece[max(start - position, 0) : stop - position]
            if is_last:
                return
            position += len(piece)


def _abort_on_error(body: Stream) -> Stream:
    """The status has been sent, so the only way to report an error is to close the connection."""
    try:
        yield from body
    except ArchiverError as error:
        log.warning("%s", error)
        # On this error gunicorn closes the connection, and logs no traceback.
        raise ConnectionResetError(errno.ECONNRESET, "The reply was broken off.") from None
