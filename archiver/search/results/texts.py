"""A version's whole text and its links, read from its capture: the index keeps only part."""

import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from importlib import import_module
from typing import TypeVar

from archiver.access.view import CaptureView
from archiver.errors import ArchiverError
from archiver.model.capture import Capture
from archiver.search.query.version import PageVersion, StoredText
from archiver.settings.indexing import IndexSettings
from archiver.urls import surt_key

log = logging.getLogger(__name__)

#: A search waits this long for each `_THREADS` of its texts, and goes on without the rest.
WAIT_SECONDS = 3.0
_THREADS = 10

Result = TypeVar("Result")


class TextReader:
    """Reads the texts and links of the captures that a view admits."""

    def __init__(self, captures: CaptureView, settings: IndexSettings) -> None:
        self._captures = captures
        self._settings = settings

    def extracted(self, capture: Capture) -> StoredText:
        from archiver.extract.extraction import Extractor

        with self._captures.open(capture) as response, Extractor(self._settings) as extractor:
            text = extractor.text(response.body(), capture.mime, response.head.charset)
        return StoredText(text.body, text.meta, text.secondary)

    def whole(self, stored: Sequence[tuple[PageVersion, StoredText]]) -> list[StoredText]:
        """Each text, or as much of it as the index has if the store fails or is slow."""
        cut = {n: version for n, (version, text) in enumerate(stored) if not text.is_whole}
        read = self._read_each(cut, self.extracted)
        return [
            read[n]._replace(meta=text.meta) if n in read else text
            for n, (_, text) in enumerate(stored)
        ]

    def links(self, versions: Sequence[PageVersion]) -> list[set[str] | None]:
        """The URL keys that each version links to, or None if it could not be read in time."""
        read = self._read_each(dict(enumerate(versions)), self._linked_keys)
        return [read.get(n) for n in range(len(versions))]

    def _linked_keys(self, capture: Capture) -> set[str]:
        from archiver.extract.extraction import Extractor
        from archiver.extract.links import resolve

        with self._captures.open(capture) as response, Extractor(self._settings) as extractor:
            document = extractor.links(response.body(), capture.mime, response.head.charset)
        charset = document.declared_charset or document.charset or "utf-8"
        links = resolve(document.links, capture.url, document.base, charset)
        return {surt_key(link.url) for link in links if not link.kind.is_embed}

    def _read_each(
        self, versions: Mapping[int, PageVersion], read: Callable[[Capture], Result]
    ) -> dict[int, Result]:
        captures = {n: found for n, v in versions.items() if (found := self._capture_of(v))}
        if not captures:
            return {}
        # The wait is for the store, so loading the parsers must not use it up.
        import_module("archiver.extract.extraction")
        pool = ThreadPoolExecutor(_THREADS)
        reads = {pool.submit(read, capture): n for n, capture in captures.items()}
        done, _ = wait(reads, WAIT_SECONDS * -(-len(reads) // _THREADS))
        pool.shutdown(wait=False, cancel_futures=True)
        results = {}
        for future in done:
            try:
                results[reads[future]] = future.result()
            except (ArchiverError, OSError) as error:
                log.debug("Cannot read %s: %s", captures[reads[future]].url, error)
        return results

    def _capture_of(self, version: PageVersion) -> Capture | None:
        for seen in version.visible_captures(self._captures.access_filter)[-1:]:
            capture = self._captures.exactly(seen.url, seen.timestamp)
            if capture and capture.sha256 == version.sha256:
                return capture
        return None
