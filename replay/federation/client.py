"""Requests to other archives, bounded in time, in size and in the threads that wait for them."""

import asyncio
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from http import HTTPStatus
from typing import TYPE_CHECKING

import ada_url

from archiver import __version__
from archiver.settings import Settings
from replay.common.clients import FEDERATION_VIA
from replay.common.errors import log
from replay.federation.answers import AnswerProblem, RawAnswer, web_link

if TYPE_CHECKING:
    from aiohttp import ClientResponse, ClientSession

MAX_REDIRECTS = 3
_REDIRECTS = (301, 302, 303, 307, 308)


class FederationClient:
    """One server process's requests. It knows nothing of the visitor, so it passes nothing on."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings.federation
        self._headers = {
            "User-Agent": f"archiver/{__version__} (+{settings.archive.contact})",
            "Via": f"1.1 {FEDERATION_VIA}",
            # A compressed body could expand past the limit.
            "Accept-Encoding": "identity",
        }
        self._waiting = threading.BoundedSemaphore(max(settings.serve.threads // 4, 1))
        self._lock = threading.Lock()
        # Started on first use, because the server forks after it makes this.
        self._loop: asyncio.AbstractEventLoop | None = None
        self._running: dict[str, Future[RawAnswer]] = {}

    def get(self, addresses: Mapping[str, str], max_bytes: int) -> dict[str, RawAnswer]:
        """Ask all the archives at once. Both mappings are by the archive's name."""
        if not (addresses and self._waiting.acquire(blocking=False)):
            return dict.fromkeys(addresses, RawAnswer(AnswerProblem.BUSY))
        try:
            started = {name: self._start(name, each, max_bytes) for name, each in addresses.items()}
            return {name: answer.result() for name, answer in started.items()}
        finally:
            self._waiting.release()

    def _start(self, name: str, address: str, max_bytes: int) -> Future[RawAnswer]:
        """Equal requests share one, which also ends a loop through an aggregator that drops Via."""
        with self._lock:
            if not self._loop:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, daemon=True).start()
            if address not in self._running:
                request = self._request(name, address, max_bytes)
                self._running[address] = asyncio.run_coroutine_threadsafe(request, self._loop)
            return self._running[address]

    async def _request(self, name: str, address: str, max_bytes: int) -> RawAnswer:
        # Imported here: most archives never use it, and it is slow to import.
        import aiohttp

        try:
            async with (
                asyncio.timeout(self._settings.timeout),
                aiohttp.ClientSession(
                    headers=self._headers,
                    cookie_jar=aiohttp.DummyCookieJar(),
                    auto_decompress=False,
                    proxy=self._settings.proxy,
                    timeout=aiohttp.ClientTimeout(),
                ) as session,
            ):
                return await _follow(session, address, max_bytes)
        except TimeoutError:
            return RawAnswer(AnswerProblem.TIMEOUT)
        except (
            aiohttp.ClientError,
            aiohttp.http.HttpProcessingError,
            OSError,
            ValueError,
        ) as error:
            if isinstance(error, aiohttp.ClientConnectorError):
                # The text of the other errors may hold what the visitor looked for.
                log.warning("The archive %s cannot be reached: %s", name, error)
                return RawAnswer(AnswerProblem.UNREACHABLE)
            return RawAnswer(AnswerProblem.INVALID)
        finally:
            with self._lock:
                del self._running[address]


async def _follow(session: "ClientSession", address: str, max_bytes: int) -> RawAnswer:
    """Redirects are followed within the origin that the operator named, and to no other."""
    from yarl import URL

    first = ada_url.URL(address)
    address = first.href
    for _ in range(MAX_REDIRECTS + 1):
        async with session.get(URL(address, encoded=True), allow_redirects=False) as response:
            if response.status not in _REDIRECTS:
                return await _read(response, address, max_bytes)
            target = web_link(response.headers.get("Location"), address)
        if not target or ada_url.URL(target).origin != first.origin:
            break
        address = target
    return RawAnswer(AnswerProblem.REDIRECT)


async def _read(response: "ClientResponse", address: str, max_bytes: int) -> RawAnswer:
    if response.status != HTTPStatus.OK:
        return RawAnswer(AnswerProblem.ERROR, response.status)
    body = bytearray()
    async for piece in response.content.iter_chunked(1 << 16):
        body += piece
        if len(body) > max_bytes:
            return RawAnswer(AnswerProblem.TOO_LONG, response.status, bytes(body), address)
    return RawAnswer(None, response.status, bytes(body), address)
