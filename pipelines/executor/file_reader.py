"""Reads the captures of one stored file in order, reusing one stream where it can."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO, Self

from archiver.catalog import lookup
from archiver.catalog.files import CatalogFile
from archiver.errors import Damaged, Missing, Unavailable
from archiver.http.head import NO_HEAD, ResponseHead
from archiver.model.capture import Capture, RecordLocation
from archiver.storage.responses import ArchivedResponse, open_response, read_record, read_response
from archiver.storage.storage import Storage

_PAGE_SIZE = 1000
#: A longer gap between records, or a longer record, gets a new request to the store.
_MAX_BUFFERED = 4 << 20
_READ_ERRORS = (Damaged, Missing, Unavailable)


class FileReader:
    """Reads one file's captures, fastest in offset order. A failed read is retried in replicas."""

    def __init__(self, storage: Storage, file: CatalogFile) -> None:
        self._storage, self._file = storage, file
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
            with self._storage.catalog.read() as connection:
                page = lookup.of_file(connection, self._file.id, after, _PAGE_SIZE)
            yield from page
            if len(page) < _PAGE_SIZE:
                return
            after = page[-1].offset

    @contextmanager
    def open(self, capture: Capture) -> Iterator[ArchivedResponse]:
        with ExitStack() as stack:
            response = None
            if not capture.revisit and capture.length < _MAX_BUFFERED:
                try:
                    response = stack.enter_context(read_response(self._record, capture))
                except _READ_ERRORS:
                    self._close()
            yield response or stack.enter_context(open_response(self._storage, capture))

    def head(self, capture: Capture) -> ResponseHead:
        """A revisit's original is opened only if the revisit has no head of its own."""
        if capture.revisit:
            try:
                head = read_record(self._record(capture.place), capture.place, None).head
            except _READ_ERRORS:
                self._close()
                head = NO_HEAD
            if capture.is_waiting or head.status not in (None, 304):
                return head
        with self.open(capture) as response:
            return response.head

    def _record(self, location: RecordLocation) -> BinaryIO:
        gap = location.offset - self._position
        if self._stream is None or not 0 <= gap < _MAX_BUFFERED:
            self._close()
            stores, key = self._storage.copies(location.file)
            self._stream, gap = stores.open(key, location.offset), 0
        self._stream.read(gap)
        self._position = location.offset + location.length
        return io.BytesIO(self._stream.read(location.length))

    def _close(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            stream.close()
