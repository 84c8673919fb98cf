"""An incremental parser of one HTTP response. It does no network I/O."""

from collections.abc import Callable
from typing import IO

from archiver.http.body import MAX_RATIO, PayloadDigester, PayloadDigests
from archiver.http.chunks import Dechunker
from archiver.http.head import MAX_HEAD, NO_HEAD, ResponseHead, head_length, parse_head
from archiver.model.crawl_log import FetchFailure
from spiders.fetch.result import FetchError, Truncation

# Browsers look for the status line this far, past what an earlier response may have left.
_MAX_STRAY_BYTES = 4
_SLICE = 16 * 1024


class ResponseReader:
    """Splits the bytes fed to it, unchanged, into `preamble`, `head.raw` and `payload`.

    Feed it until it is `done`, or call `end` when no more will come. Both raise `FetchError` if the
    bytes are not a response. With `allows_http09`, such bytes are an HTTP/0.9 body.
    """

    def __init__(
        self,
        payload: IO[bytes],
        longest_body: Callable[[str], int],
        *,
        allows_http09: bool = False,
        expects_body: bool = True,
        on_head: Callable[[ResponseHead], None] | None = None,
    ) -> None:
        self.payload = payload
        self.preamble = b""
        self.head = NO_HEAD
        self.has_head = False
        self.length = 0
        self.done = False
        self.truncated: Truncation | None = None
        self.notes: list[str] = []
        #: Whether the connection can take another request.
        self.keeps_alive = False
        self._longest_body = longest_body
        self._allows_http09 = allows_http09
        self._expects_body = expects_body
        self._on_head = on_head
        self._buffer = bytearray()
        self._dechunker: Dechunker | None = None
        self._expected: int | None = None

    def feed(self, data: bytes) -> None:
        if self.has_head:
            self._read_body(data)
            return
        searched = len(self._buffer)
        self._buffer += data
        self._read_heads(searched)
        if self.has_head:
            data, self._buffer = bytes(self._buffer), bytearray()
            self._read_body(data)

    def end(self, cause: Truncation | None = None) -> None:
        """Mark the end of input. `cause` is None if the server closed the connection cleanly."""
        if not self.has_head:
            self._end_in_head(cause)
        chunks = self._dechunker
        if chunks and chunks.has_last_chunk:
            cause = None
        elif self._expected is not None or (chunks and chunks.is_framed):
            cause = cause or Truncation.DISCONNECT
        self.done, self.truncated = True, self.truncated or cause

    def digests(self) -> PayloadDigests:
        """Call it once, when done."""
        digests = self._digester.finish(truncated=self.truncated is not None)
        if (
            digests.size > max(self._limit, MAX_RATIO * self.length)
            or self._digester.decoder.is_bomb
        ):
            self.notes.append("compression-bomb")
        return digests

    def _read_heads(self, searched: int) -> None:
        buffer = self._buffer
        while not self.has_head:
            start = buffer[: _MAX_STRAY_BYTES + 4].upper().find(b"HTTP")
            if start < 0:
                if len(buffer) >= _MAX_STRAY_BYTES + 4:
                    self._begin_http09_body()
                return
            self._move_to_preamble(start)
            end = head_length(buffer, 0 if start else searched)
            if len(self.preamble) + (end or len(buffer)) > MAX_HEAD:
                raise FetchError(FetchFailure.NOT_HTTP, f"a head of over {MAX_HEAD} bytes")
            if end is None:
                return
            head, searched = parse_head(bytes(buffer[:end])), 0
            if 100 <= (head.status or 0) < 200:
                self._move_to_preamble(end)
            else:
                del buffer[:end]
                self._begin_body(head)

    def _move_to_preamble(self, count: int) -> None:
        if count:
            self.preamble += self._buffer[:count]
            del self._buffer[:count]

    def _begin_http09_body(self) -> None:
        if self.preamble or not self._allows_http09:
            raise FetchError(FetchFailure.NOT_HTTP, f"it starts {bytes(self._buffer[:20])!r}")
        self._begin_body(NO_HEAD)

    def _end_in_head(self, cause: Truncation | None) -> None:
        raw = bytes(self._buffer)
        if cause is Truncation.TIME:
            raise FetchError(FetchFailure.TIMEOUT, "no whole head came")
        if raw[:4].upper() != b"HTTP" or b"\n" not in raw:
            raise FetchError(FetchFailure.EMPTY, "the server closed the connection")
        self._begin_body(parse_head(raw))
        self.truncated = Truncation.DISCONNECT

    def _begin_body(self, head: ResponseHead) -> None:
        self.head, self.has_head = head, True
        if self._on_head:
            self._on_head(head)
        self._digester = PayloadDigester(head)
        self._limit = self._longest_body(head.mime)
        if head.status in (204, 304) or not self._expects_body:
            self._expected = 0
        elif head.is_chunked:
            self._dechunker = Dechunker()
        else:
            self._expected = head.content_length

    def _read_body(self, data: bytes) -> None:
        body_bytes, is_complete = self._find_end(data)
        remaining = self._limit - self.length
        written = self._write_payload(data[: min(body_bytes, remaining)])
        if written < body_bytes:
            self.done, self.truncated = True, Truncation.LENGTH
            self.notes.append("size-limit")
        elif is_complete:
            self.done = True
            self.keeps_alive = body_bytes == len(data) and self._offers_keep_alive()

    def _find_end(self, data: bytes) -> tuple[int, bool]:
        """How much of `data` belongs to the body, and whether the body ends there."""
        if chunks := self._dechunker:
            chunks.feed(data)
            if chunks.done:
                return len(data) - chunks.surplus, True
            if chunks.gave_up and not chunks.is_framed:
                self._dechunker, self._expected = None, self.head.content_length
        if self._expected is None:
            return len(data), False
        left = max(self._expected - self.length, 0)
        return min(left, len(data)), left <= len(data)

    def _write_payload(self, data: bytes) -> int:
        """Write `data` in slices, because the size limit also applies to the decoded bytes."""
        before = self.length
        for start in range(0, len(data), _SLICE):
            if self._digester.size > self._limit or self._digester.decoder.is_bomb:
                break
            piece = data[start : start + _SLICE]
            self.payload.write(piece)
            self._digester.feed(piece)
            self.length += len(piece)
        return self.length - before

    def _offers_keep_alive(self) -> bool:
        options = self.head.tokens("connection") + self.head.tokens("proxy-connection")
        if "close" in options:
            return False
        return self.head.version == "HTTP/1.1" or "keep-alive" in options
