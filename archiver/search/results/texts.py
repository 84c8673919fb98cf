"""The whole text of a version, extracted again from its capture where the index has only part."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait

from archiver.access.view import CaptureView
from archiver.errors import ArchiverError
from archiver.model.capture import Capture
from archiver.search.query.version import PageVersion, StoredText
from archiver.settings.indexing import IndexSettings

log = logging.getLogger(__name__)

#: A search waits this long for each `_THREADS` of its texts, and goes on without the rest.
WAIT_SECONDS = 3.0
_THREADS = 10


class TextReader:
    """Reads the texts of the captures that a view admits."""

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
        texts = [text for _, text in stored]
        captures = {
            n: capture
            for n, (version, text) in enumerate(stored)
            if not text.is_whole and (capture := self._capture_of(version))
        }
        pool = ThreadPoolExecutor(_THREADS)
        reads = {pool.submit(self.extracted, capture): n for n, capture in captures.items()}
        done, _ = wait(reads, WAIT_SECONDS * -(-len(reads) // _THREADS))
        pool.shutdown(wait=False, cancel_futures=True)
        for read in done:
            try:
                texts[reads[read]] = read.result()._replace(meta=texts[reads[read]].meta)
            except (ArchiverError, OSError) as error:
                log.debug("No whole text of %s: %s", captures[reads[read]].url, error)
        return texts

    def _capture_of(self, version: PageVersion) -> Capture | None:
        for seen in version.visible_captures(self._captures.access_filter)[-1:]:
            capture = self._captures.exactly(seen.url, seen.timestamp)
            if capture and capture.sha256 == version.sha256:
                return capture
        return None
