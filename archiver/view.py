"""The one gate out: all that a visitor sees is read through a `View`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from archiver.access import OPEN, Gate
from archiver.capture import Capture, Selection
from archiver.catalog import lookup
from archiver.dates import parse_period
from archiver.errors import Blocked, NotArchived
from archiver.urls import typed_url

if TYPE_CHECKING:
    from archiver.archive import Archive
    from archiver.warc.response import ArchivedResponse

_LATEST = "9999"


class View:
    def __init__(self, archive: "Archive", gate: Gate) -> None:
        self._archive = archive
        self.gate = gate

    def captures(self, selection: Selection, *, reverse: bool = False) -> Iterator[Capture]:
        """In order of key and time, streamed."""
        with self._archive.catalog.read() as connection:
            yield from lookup.select(connection, selection, self.gate, reverse=reverse)

    def nearest(self, url: str, at: str | None = None) -> Capture:
        """The capture to show for a URL at a date, by default the latest."""
        url, period = typed_url(url), parse_period(at or _LATEST)
        with self._archive.catalog.read() as connection:
            if found := lookup.nearest(connection, url, period, self.gate):
                return found
            if self.gate.bars and lookup.nearest(connection, url, period, OPEN):
                raise Blocked(f"Access to {url} is restricted.")
        raise NotArchived(f"{url} is not archived.")

    def find(self, url: str, at: str | None = None) -> Capture:
        """The very capture that a URL and a full timestamp name, or else the nearest."""
        if at and (period := parse_period(at)).first == period.last:
            with self._archive.catalog.read() as connection:
                for spelling in dict.fromkeys((url, typed_url(url))):
                    if found := lookup.exactly(connection, spelling, period.first, self.gate):
                        return found
        return self.nearest(url, at)

    def open(self, capture: Capture) -> AbstractContextManager["ArchivedResponse"]:
        """The response that a capture stands for. The gate judges it, and not its original."""
        from archiver.warc.response import open_response

        if not self.gate.admits(capture):
            raise Blocked(f"Access to {capture.url} is restricted.")
        return open_response(self._archive, capture)
