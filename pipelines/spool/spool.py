"""A worker's spool: the WARC file that it is writing, and the rows that wait for a commit."""

import os
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import sqlalchemy as sa

from archiver.catalog import captures, fetches, files
from archiver.catalog.captures import Original
from archiver.catalog.repeats import CaptureIdentity, is_in_crawl
from archiver.catalog.session import CatalogSession
from archiver.catalog.workers import LeaseLost
from archiver.model.capture import Capture
from archiver.model.crawl import Crawl
from archiver.model.crawl_log import LogEntry
from archiver.model.erasure import ErasedUrls
from archiver.settings.crawling import CrawlSettings
from archiver.storage.storage import Storage
from archiver.store import layout
from archiver.store.folder import sync
from archiver.warc.writer import Fields, WarcWriter, timestamp_at
from pipelines.spool.originals import CheckedOriginals
from pipelines.spool.upload import SealedFile, Uploader


class SpoolClosed(Exception):
    """The crawl has stopped, or a write has failed. What was not committed is fetched again."""


def spool_folder(root: Path, settings: CrawlSettings) -> Path:
    return root / Path(settings.spool).expanduser()


def as_original(capture: Capture) -> Original:
    return Original(capture.url, capture.timestamp, capture.digest, capture.place)


@dataclass(slots=True)
class _OpenFile:
    id: int
    key: str
    path: Path
    warc: WarcWriter
    #: The length at the last commit.
    committed_length: int = 0
    begun: float = field(default_factory=time.monotonic)


class Spool:
    """A worker's open WARC file, with its uncommitted captures and log entries.

    A commit calls `sync`, then `record` in its transaction, then `committed`.
    """

    def __init__(
        self,
        storage: Storage,
        settings: CrawlSettings,
        session: CatalogSession,
        crawl: Crawl,
        writer: str,
        warcinfo: Fields,
        clock: Callable[[], float],
    ) -> None:
        self._settings = settings
        self.crawl, self.writer = crawl, writer
        self.folder = spool_folder(storage.root, settings)
        #: Holds temporary files for long bodies.
        self.scratch = self.folder / writer
        self.level = self._settings.compression_level
        self.uploader = Uploader(storage)
        self._session, self._warcinfo, self._clock = session, warcinfo, clock
        self._file: _OpenFile | None = None
        self._serial = 0
        self._sealed_bytes = 0
        self.is_closed = False
        #: What must not be written, though it has been fetched.
        self.erased: ErasedUrls | None = None
        self._captures: list[Capture] = []
        self._log: list[LogEntry] = []
        #: The originals among those captures, which the catalog does not know yet.
        self._originals: dict[tuple[str | None, str], Original] = {}
        self._committed_originals = CheckedOriginals(storage, session, writer)

    @property
    def key(self) -> str:
        return self._current().key

    @property
    def written(self) -> int:
        return self._sealed_bytes + (self._file.warc.offset if self._file else 0)

    @property
    def is_full(self) -> bool:
        return self._file is not None and self._file.warc.offset >= self._settings.warc_bytes

    async def original(self, sha256: str, framing: str) -> Original | None:
        content = sha256, framing
        found = self._originals.get(content) or await self._committed_originals.find(*content)
        # Another fetch may have stored it in full while a damaged original was being read.
        return found or self._originals.get(content)

    def uncommitted_identities(self) -> set[CaptureIdentity]:
        return {CaptureIdentity(c.url, c.request_key, c.status, c.sha256) for c in self._captures}

    def has_committed(self, identity: CaptureIdentity) -> bool:
        """Whether any worker has, in this crawl."""
        return is_in_crawl(self._session, self.crawl, identity)

    @contextmanager
    def appending(self) -> Iterator[WarcWriter]:
        try:
            yield self._current().warc
        except BaseException:
            # Half a record may follow the last whole one, so nothing more can be committed.
            self.is_closed = True
            raise

    def add(
        self, entry: LogEntry, capture: Capture | None = None, renderings: Sequence[Capture] = ()
    ) -> None:
        """Add a log entry, and any capture and renderings that it has, to the next commit."""
        # Even a refusal needs a file, since the log is kept in manifests.
        self._current()
        self._log.append(entry)
        if capture:
            self._captures += (capture, *renderings)
            if capture.framing:
                self._originals[capture.sha256, capture.framing] = as_original(capture)

    def _check_open(self) -> None:
        if self.is_closed:
            raise SpoolClosed

    def sync(self) -> None:
        """Before the commit: the catalog must never point past the end of a file."""
        self._check_open()
        if self._file and self._log:
            with self.appending() as warc:
                warc.file.flush()
                os.fsync(warc.file.fileno())

    def record(self, connection: sa.Connection) -> None:
        if (file := self._file) and self._log:
            if not files.advance(connection, file.id, file.warc.offset):
                raise LeaseLost(f"{file.key} was given up after this worker's lease expired.")
            captures.add(connection, file.id, self._captures)
            fetches.add(connection, file.id, self._log)

    def committed(self) -> None:
        if file := self._file:
            file.committed_length = file.warc.offset
            self._captures, self._log, self._originals = [], [], {}
            if self.is_full or time.monotonic() - file.begun >= self._settings.warc_seconds:
                self.seal()

    def seal(self) -> None:
        """Queue the committed part of the open file for upload."""
        if (file := self._file) is None:
            return
        self._file = None
        self._sealed_bytes += file.committed_length
        # On a full disk the buffer cannot be written out, but nothing in it was committed.
        with suppress(OSError):
            file.warc.file.close()
        self.uploader.add(
            SealedFile(file.id, file.key, self.crawl.uid, file.path, file.committed_length)
        )

    def seal_if_among(self, keys: Collection[str]) -> None:
        if self._file and self._file.key in keys:
            self.seal()

    def close(self) -> None:
        self.is_closed = True
        self._committed_originals.close()
        self.seal()

    def _current(self) -> _OpenFile:
        self._check_open()
        if self._file is None:
            self._begin_file()
        assert self._file
        return self._file

    def _begin_file(self) -> None:
        self._serial += 1
        timestamp, uid = timestamp_at(self._clock()), self.crawl.uid
        name = f"{uid}-{timestamp}-{self._serial:05}-{self.writer}.warc.gz"
        key, path = f"{layout.WARCS}{uid}/{name}", self.folder / name

        def begin(connection: sa.Connection) -> int:
            known = files.find(connection, key=key, state=None)
            return known[0].id if known else files.begin(connection, key, uid, self.writer)

        # The row comes first, so a file in the spool that has no row is never ours to delete.
        file_id = self._session.write(begin)
        warc = WarcWriter(path.open("xb", buffering=2**18), level=self.level)
        self._file = _OpenFile(file_id, key, path, warc)
        sync(self.folder)
        warc.warcinfo(name, timestamp, self._warcinfo)
