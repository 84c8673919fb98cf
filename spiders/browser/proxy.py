"""The HTTP proxy of one browser context. Its only client is Chromium, on the loopback."""

import asyncio
from contextlib import suppress
from typing import Protocol

from archiver.urls import normalize
from spiders.browser.certificate import proxy_certificate
from spiders.browser.request import BrowserRequest
from spiders.browser.response import ProxyResponse

MAX_BODY = 2**20
_MAX_HEAD = 256 * 1024


class Responder(Protocol):
    """Answers the browser's requests, during a visit or while it fills in a login form."""

    async def respond(self, request: BrowserRequest) -> ProxyResponse: ...


class RecordingProxy:
    """Passes http and https requests to the current `recording`, and refuses all between visits.

    A WebSocket is refused, because a WARC file cannot hold one.
    """

    def __init__(self) -> None:
        self.recording: Responder | None = None
        self._server: asyncio.Server | None = None
        self._connections: set[asyncio.Task[None]] = set()

    async def start(self) -> str:
        """Listen, and return the proxy's URL."""
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0, limit=_MAX_HEAD)
        return f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    async def close(self) -> None:
        if self._server:
            self._server.close()
        for task in self._connections:
            task.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(self._serve(reader, writer))
        self._connections.add(task)
        task.add_done_callback(self._connections.discard)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # The page sees a closed connection as a network error. uvloop raises RuntimeError for a
        # write to a connection that the browser has closed.
        ended = OSError, EOFError, ValueError, RuntimeError, asyncio.LimitOverrunError
        try:
            with suppress(*ended):
                while (request := await _read(reader, writer)) and self.recording:
                    response = await self.recording.respond(request)
                    for piece in response.encode(request):
                        writer.write(piece)
                        await writer.drain()
        finally:
            writer.transport.abort()


async def _read(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> BrowserRequest | None:
    """The next request, or None if it is not one that can be recorded."""
    first, *lines = (await reader.readuntil(b"\r\n\r\n"))[:-4].decode("latin-1").split("\r\n")
    method, target, _version = first.split(" ")
    is_tunnel = writer.get_extra_info("ssl_object") is not None
    if method == "CONNECT":
        if is_tunnel:
            return None
        writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        await writer.start_tls(proxy_certificate().context)
        return await _read(reader, writer)
    headers = tuple((name, value.strip()) for name, _, value in (x.partition(":") for x in lines))
    values = {name.lower(): value for name, value in headers}
    spelled = f"https://{values.get('host')}{target}" if is_tunnel else target
    url, length = normalize(spelled), int(values.get("content-length", 0))
    if url is None or length > MAX_BODY or values.keys() & {"upgrade", "transfer-encoding"}:
        return None
    request = BrowserRequest(method, spelled, url, headers, await reader.readexactly(length))
    request.forwarded(())  # Raises ValueError if it could not be sent.
    return request
