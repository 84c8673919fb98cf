"""Reads the links of fetched PDF files in a subprocess, so that other fetches go on meanwhile."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from archiver.extract import sniffing
from archiver.extract.converter_process import ConverterProcess
from archiver.extract.links import Link, LinkKind
from archiver.settings.indexing import IndexSettings
from spiders.fetch.result import HttpExchange

_MAX_CHARACTERS = 1_000_000
_DOWNLOAD_TYPES = ("pdf", "download")


class PdfLinkReader:
    """Adds its links to the exchange of a PDF file. Files wait their turn on disk."""

    def __init__(self, settings: IndexSettings) -> None:
        self._max_bytes = settings.max_bytes
        self._converter = ConverterProcess("links", settings.document_seconds, _MAX_CHARACTERS)
        self._thread = ThreadPoolExecutor(1, "pdf-links")

    def accepts(self, exchange: HttpExchange) -> bool:
        mime = exchange.head.mime
        return (
            (mime.endswith(_DOWNLOAD_TYPES) or mime in sniffing.VAGUE)
            and exchange.status == 200
            and not exchange.truncated
            and exchange.measure.size <= self._max_bytes
            and b"%PDF-" in exchange.content(1024)
        )

    async def with_links(self, exchange: HttpExchange) -> HttpExchange:
        try:
            found = await asyncio.wrap_future(self._thread.submit(self._read, exchange))
        except BaseException:
            exchange.close()
            raise
        if "error" in found:
            return replace(exchange, notes=(*exchange.notes, "unreadable: PDF"))
        links = [Link(url) for url in found["links"].split("\n")]
        links += (Link(url, LinkKind.GUESSED_LINK) for url in found["printed"].split("\n"))
        return replace(exchange, document_links=tuple(links))

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        self._converter.stop()

    def _read(self, exchange: HttpExchange) -> dict[str, str]:
        return self._converter.read(exchange.content(self._max_bytes))
