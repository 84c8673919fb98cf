"""The one gate out: all that a visitor sees is read through a `View`."""

from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING, BinaryIO

from archiver.access import OPEN, Gate
from archiver.capture import Capture, Selection
from archiver.catalog import lookup
from archiver.catalog.lookup import Kind
from archiver.dates import parse_period
from archiver.errors import Blocked, NotArchived, Unavailable
from archiver.store import FolderStore, Store, layout
from archiver.store.streams import BLOCK
from archiver.urls import typed_url

if TYPE_CHECKING:
    from archiver.archive import Archive
    from archiver.search import Searcher
    from archiver.warc.response import ArchivedResponse

_LATEST = "9999"


class View:
    def __init__(self, archive: "Archive", gate: Gate) -> None:
        self._archive = archive
        self.gate = gate

    def captures(
        self, selection: Selection, *, reverse: bool = False, skip: int = 0
    ) -> Generator[Capture, None, None]:
        """In order of key and time, streamed."""
        with self._archive.catalog.read() as connection:
            yield from lookup.select(connection, selection, self.gate, reverse=reverse, skip=skip)

    def count(self, selection: Selection, most: int | None = None) -> int:
        """Counting stops once it has reached `most`."""
        with self._archive.catalog.read() as connection:
            return lookup.count(connection, selection, self.gate, most)

    def pages(self, selection: Selection, limit: int) -> list[Capture]:
        """The first web pages in order of key, each by its latest good capture."""
        with self._archive.catalog.read() as connection:
            return lookup.pages(connection, selection, self.gate, limit)

    def same_content(self, selection: Selection, limit: int) -> list[str]:
        """URLs that show a content which the selected captures have, hidden or not."""
        with self._archive.catalog.read() as connection:
            return lookup.same_content(connection, selection, self.gate, limit)

    def nearest(self, url: str, at: str | None = None, kind: Kind | None = None) -> Capture:
        """The capture to show for a URL at a date, by default the latest.

        Where a rule hides some dates, the nearest of the others is shown, unless `at` is the very
        second of a hidden capture and no `kind` is sought.
        """
        url, period = typed_url(url), parse_period(at or _LATEST)
        with self._archive.catalog.read() as connection:
            for wanted in (kind,) if kind else (Kind.PAGE, Kind.ANY):
                if not (found := lookup.nearest(connection, url, period, OPEN, wanted)):
                    continue
                if self.gate.admits(found):
                    return found
                is_named = not kind and found.timestamp == period.first == period.last
                other = lookup.nearest(connection, url, period, self.gate, wanted)
                if other and (not is_named or other.timestamp == found.timestamp):
                    return other
                raise _blocked(url)
        raise NotArchived(f"{url} is not archived.")

    def exactly(self, url: str, timestamp: str) -> Capture | None:
        """The capture of this very spelling at this very second, even if it is only a redirect."""
        with self._archive.catalog.read() as connection:
            for spelling in dict.fromkeys((url, typed_url(url))):
                if found := lookup.exactly(connection, spelling, timestamp, self.gate):
                    return found
        return None

    def find(self, url: str, at: str | None = None) -> Capture:
        """The very capture that a URL and a full timestamp name, or else the nearest."""
        period = parse_period(at or _LATEST)
        found = self.exactly(url, period.first) if period.first == period.last else None
        return found or self.nearest(url, at)

    def neighbours(self, capture: Capture) -> tuple[Capture | None, Capture | None]:
        """The previous and the next version whose content is different."""
        with self._archive.catalog.read() as connection:
            return lookup.neighbours(connection, capture, self.gate)

    def open(self, capture: Capture) -> AbstractContextManager["ArchivedResponse"]:
        """The response that a capture stands for. The gate judges it, and not its original."""
        from archiver.warc.response import open_response

        if not self.gate.admits(capture):
            raise _blocked(capture.url)
        return open_response(self._archive, capture)

    def record(self, capture: Capture) -> Iterator[bytes]:
        """The capture's own record, as its file holds it."""
        if not self.gate.admits(capture):
            raise _blocked(capture.url)
        stores, key = self._archive.copies(capture.file)
        return _pieces(stores.open(key, capture.offset, capture.length))

    def series(self) -> list[str]:
        """The names of the series of crawls."""
        return sorted({crawl.series for crawl in self._archive.crawls()})

    @cached_property
    def search(self) -> "Searcher":
        from archiver.search import Searcher

        return Searcher(self._archive, self.gate)

    def check_health(self) -> None:
        """Raises unless the store and the search engine answer. The catalog made the gate."""
        self.check_store()
        self.search.count("health")

    def check_store(self) -> None:
        """Raises unless the store or a replica answers, and is not an empty mount point."""
        stores, is_new = self._archive.stores, not self._archive.crawls()

        def check(store: Store) -> None:
            if not (layout.check_format(store) or is_new):
                raise Unavailable(
                    f"The store at {store.url} is empty, but the catalog lists crawls. "
                    "Check store.url, and that its disk is mounted."
                )

        # A new archive's folder is made by its first crawl.
        if not (is_new and isinstance(stores.primary, FolderStore)):
            stores.first(check)


def _blocked(url: str) -> Blocked:
    return Blocked(f"Access to {url} is restricted.")


def _pieces(stream: BinaryIO) -> Iterator[bytes]:
    with stream:
        yield from iter(lambda: stream.read(BLOCK), b"")
