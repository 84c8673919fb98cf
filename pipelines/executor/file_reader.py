"""Going through the captures of one stored file, with one stream where that is enough."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO, Self

from archiver.archive import Archive
from archiver.catalog import lookup
from archiver.catalog.files import CatalogFile
from archiver.errors import Damaged, Missing, Unavailable
from archiver.http.head import NO_HEAD, ResponseHead
from archiver.model.capture import Capture, RecordLocation
from archiver.storage.responses import ArchivedResponse, open_response, read_record, read_response

_PAGE = 1000
#: A longer gap is jumped, and a longer record is streamed, by a request of its own.
_WORTH_A_REQUEST = 4 << 20
_READ_FAILURES = (Damaged, Missing, Unavailable)


class FileReader:
    """Ask for captures in the order of their records. What fails to read is sought in replicas."""

    def __init__(self, archive: Archive, file: CatalogFile) -> None:
        self._archive, self._file = archive, file
        self._stream: BinaryIO | None = None
        self._position = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._close()

    def captures(self, start: int = 0) -> Iterator[Capture]:
        """From the offset `start` to the file's end."""
        after = start - 1
        while True:
            # Page by page, so that no transaction stays open for as long as the work takes.
            with self._archive.storage.catalog.read() as connection:
                page = lookup.of_file(connection, self._file.id, after, _PAGE)
            yield from page
            if len(page) < _PAGE:
                return
            after = page[-1].offset

    @contextmanager
    def open(self, capture: Capture) -> Iterator[ArchivedResponse]:
        with ExitStack() as stack:
            response = None
            if not capture.revisit and capture.length < _WORTH_A_REQUEST:
                try:
                    response = stack.enter_context(read_response(self._record, capture))
                except _READ_FAILURES:
                    self._close()
            yield response or stack.enter_context(open_response(self._archive.storage, capture))

    def head(self, capture: Capture) -> ResponseHead:
        """A revisit's original is opened only if the revisit has no head of its own."""
        if capture.revisit:
            try:
                head = read_record(self._record(capture.place), capture.place, None).head
            except _READ_FAILURES:
                self._close()
                head = NO_HEAD
            if capture.is_waiting or head.status not in (None, 304):
                return head
        with self.open(capture) as response:
            return response.head

    def _record(self, place: RecordLocation) -> BinaryIO:
        gap = place.offset - self._position
        if self._stream is None or not 0 <= gap < _WORTH_A_REQUEST:
            self._close()
            stores, key = self._archive.storage.copies(place.file)
            self._stream, gap = stores.open(key, place.offset), 0
        self._stream.read(gap)
        self._position = place.offset + place.length
        return io.BytesIO(self._stream.read(place.length))

    def _close(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            stream.close()
