"""One socket to a server or proxy, on which requests take turns."""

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
    """All connections read into the same `buffer`, which each empties at once."""

    def __init__(self, buffer: memoryview, bandwidth: BandwidthLimit | None) -> None:
        self.is_open = False
        #: Remarks that hold for every fetch on this connection.
        self.notes: tuple[str, ...] = ()
        #: Bytes that came since the last request.
        self.received = 0
        #: Until when our own bandwidth cap has held it back, by the event loop's clock.
        self.throttled_until = 0.0
        self._buffer, self._bandwidth = buffer, bandwidth
        self._loop = asyncio.get_running_loop()
        self._tls: TlsSession | None = None
        self._reader: ResponseReader | None = None
        # What takes the next bytes, and says whether they were the last it needs.
        self._consume: Callable[[bytes], bool] | None = None
        self._waiter: asyncio.Future[None] | None = None

    @property
    def has_obsolete_tls(self) -> bool:
        return self._tls is not None and self._tls.is_obsolete

    async def tunnel(self, request: bytes) -> ResponseHead:
        """Send a proxy its CONNECT, and give the head of its answer."""
        answer = bytearray()

        def consume(data: bytes) -> bool:
            answer.extend(data)
            return head_length(answer) is not None or len(answer) > MAX_HEAD

        await self._send(request, consume)
        return parse_head(bytes(answer))

    async def start_tls(self, host: str, *, verify: bool) -> None:
        """Raises `ssl.SSLError`, also if the server hangs up: old ones refuse in that way."""
        tls = TlsSession(host, verify=verify)

        def consume(data: bytes) -> bool:
            tls.shake_hands(data)
            self._transport.write(tls.outgoing())
            return tls.is_established

        tls.shake_hands(b"")
        try:
            await self._send(tls.outgoing(), consume)
        except FetchError as trouble:
            raise ssl.SSLError(ssl.SSL_ERROR_EOF, trouble.detail) from None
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
        """Hang up. A response that is under way ends where it is, for this `cause`."""
        if self.is_open:
            self.is_open = False
            self._transport.abort()
        if self._waiter is None or self._waiter.done():
            return
        try:
            if self._reader is None:
                raise FetchError(FetchFailure.CONNECTION, "the server closed the connection")
            self._reader.end(cause)
        except FetchError as trouble:
            self._finish(trouble)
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
            # Bytes that nobody asked for would be taken for the start of the next response.
            self.close()
            return
        self.received += len(data)
        try:
            if self._consume(data):
                self._finish()
        except Exception as trouble:
            # A full disk, too, must reach the caller and not just the event loop's log.
            self._finish(trouble)
            self.close()

    def _finish(self, trouble: Exception | None = None) -> None:
        waiter, self._waiter, self._consume, self._reader = self._waiter, None, None, None
        if waiter is None or waiter.done():
            return
        if trouble:
            waiter.set_exception(trouble)
        else:
            waiter.set_result(None)

    def _throttle(self, bandwidth: BandwidthLimit, count: int) -> None:
        bandwidth.spend(count)
        if self.is_open and self._reader:
            self.throttled_until = self._loop.time() + bandwidth.debt
            self._transport.pause_reading()
            self._loop.call_at(self.throttled_until, self._transport.resume_reading)
