"""One socket to a server or proxy, which carries one request at a time."""

import asyncio
import ssl
from collections.abc import Callable
from typing import cast

from archiver.http.head import MAX_HEAD, ResponseHead, head_length, parse_head
from archiver.model.crawl_log import FetchFailure
from spiders.fetch.limits import BandwidthLimit
from spiders.fetch.reader import ResponseReader
from spiders.fetch.result import FetchError, Truncation
from spiders.fetch.tls import TlsSession


class HttpConnection(asyncio.BufferedProtocol):
    """A client connection. All of them share `buffer`, and copy out of it after each read."""

    def __init__(self, buffer: memoryview, bandwidth: BandwidthLimit | None) -> None:
        self.is_open = False
        #: Crawl log notes for every fetch on this connection.
        self.notes: tuple[str, ...] = ()
        #: Bytes received since the last request.
        self.received = 0
        #: The event loop time until which the bandwidth limit has paused reading.
        self.throttled_until = 0.0
        self._buffer, self._bandwidth = buffer, bandwidth
        self._loop = asyncio.get_running_loop()
        self._tls: TlsSession | None = None
        self._reader: ResponseReader | None = None
        # Takes received bytes, and returns True when it needs no more.
        self._consume: Callable[[bytes], bool] | None = None
        self._waiter: asyncio.Future[None] | None = None

    @property
    def has_obsolete_tls(self) -> bool:
        return self._tls is not None and self._tls.is_obsolete

    async def tunnel(self, request: bytes) -> ResponseHead:
        """Send CONNECT to a proxy, and return the head of its response."""
        received = bytearray()

        def consume(data: bytes) -> bool:
            received.extend(data)
            return head_length(received) is not None or len(received) > MAX_HEAD

        await self._send(request, consume)
        return parse_head(bytes(received))

    async def start_tls(self, host: str, *, verify: bool) -> None:
        """Raises `ssl.SSLError`, also if the server disconnects: old servers refuse that way."""
        tls = TlsSession(host, verify=verify)

        def consume(data: bytes) -> bool:
            tls.handshake(data)
            self._transport.write(tls.outgoing())
            return tls.is_established

        tls.handshake(b"")
        try:
            await self._send(tls.outgoing(), consume)
        except FetchError as error:
            raise ssl.SSLError(ssl.SSL_ERROR_EOF, error.detail) from None
        self._tls = tls

    def exchange(self, request: bytes, reader: ResponseReader) -> asyncio.Future[None]:
        """Send a request. The future is done when `reader` is, and raises what `reader` raises."""

        def consume(data: bytes) -> bool:
            reader.feed(data)
            return reader.done

        self._reader = reader
        if self._tls and self.is_open:
            self._tls.encrypt(request)
            request = self._tls.outgoing()
        return self._send(request, consume)

    def close(self, cause: Truncation | None = Truncation.DISCONNECT) -> None:
        """Close the socket. A response in progress is truncated, with `cause` as the reason."""
        if self.is_open:
            self.is_open = False
            self._transport.abort()
        if self._waiter is None or self._waiter.done():
            return
        try:
            if self._reader is None:
                raise FetchError(FetchFailure.CONNECTION, "the server closed the connection")
            self._reader.end(cause)
        except FetchError as error:
            self._finish(error)
        else:
            self._finish()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport, self.is_open = cast(asyncio.Transport, transport), True

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_open = False
        self.close(Truncation.DISCONNECT if exc else None)

    def eof_received(self) -> None:
        self.close(None)

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        data = bytes(self._buffer[:nbytes])
        if self._tls:
            try:
                data = self._tls.decrypt(data)
            except ssl.SSLError:
                self.close()
                return
            # The server may renew its keys in mid-response, and waits for our part.
            self._transport.write(self._tls.outgoing())
        if data:
            self._deliver(data)
        if self._tls and self._tls.is_closed:
            self.close(None)
        if self._bandwidth:
            self._throttle(self._bandwidth, nbytes)

    def _send(self, data: bytes, consume: Callable[[bytes], bool]) -> asyncio.Future[None]:
        waiter = self._waiter = self._loop.create_future()
        self._consume, self.received = consume, 0
        if self.is_open:
            self._transport.write(data)
        else:
            self.close()
        return waiter

    def _deliver(self, data: bytes) -> None:
        if self._consume is None:
            # Unrequested bytes would be read as the start of the next response.
            self.close()
            return
        self.received += len(data)
        try:
            if self._consume(data):
                self._finish()
        except Exception as error:
            # Errors such as a full disk must reach the caller, not only the event loop's log.
            self._finish(error)
            self.close()

    def _finish(self, error: Exception | None = None) -> None:
        waiter, self._waiter, self._consume, self._reader = self._waiter, None, None, None
        if waiter is None or waiter.done():
            return
        if error:
            waiter.set_exception(error)
        else:
            waiter.set_result(None)

    def _throttle(self, bandwidth: BandwidthLimit, count: int) -> None:
        bandwidth.count_bytes(count)
        if self.is_open and self._reader:
            self.throttled_until = self._loop.time() + bandwidth.wait_seconds
            self._transport.pause_reading()
            self._loop.call_at(self.throttled_until, self._transport.resume_reading)
