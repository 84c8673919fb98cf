"""The one gate out: all that a visitor sees is read through a `View`."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from enum import Enum, auto
from functools import lru_cache, partial
from typing import TYPE_CHECKING, BinaryIO

from archiver.catalog import lookup, nearest
from archiver.catalog.lookup import CaptureKind
from archiver.errors import ArchiverError, Blocked, NotArchived, Unavailable
from archiver.http.challenges import challenge_vendor
from archiver.model import versions
from archiver.model.capture import Capture, Selection
from archiver.model.dates import Period, parse_period
from archiver.model.rules import UNRESTRICTED, AccessFilter
from archiver.model.tracking import without_tracking
from archiver.model.versions import CaptureQuality, grade
from archiver.storage.storage import Storage
from archiver.store import FolderStore, Store, layout
from archiver.urls import normalize, typed_url
from archiver.warc.streams import BLOCK

if TYPE_CHECKING:
    from archiver.storage.responses import ArchivedResponse

_LATEST = "9999"
_MOST_CHALLENGES_READ = 200
_END_OF_TIME = Period("99991231235959", "99991231235959")
#: All the embeds of a page ask for one date.
_period = lru_cache(maxsize=1024)(parse_period)


class LookupPurpose(Enum):
    """Why a URL is asked for at a date, which decides whether an error may answer."""

    #: A person or a program chose the date. A full timestamp names a capture, however poor.
    DIRECT = auto()
    #: The date is that of the page or the redirect that led here.
    LINK = auto()
    #: The same for a part of a page, where any success is better than a gap.
    EMBED = auto()


class CaptureView:
    """The captures that an access filter admits."""

    def __init__(self, storage: Storage, access_filter: AccessFilter) -> None:
        self._storage = storage
        self.access_filter = access_filter

    def captures(
        self, selection: Selection, *, reverse: bool = False, skip: int = 0
    ) -> Generator[Capture, None, None]:
        """In order of key and time, streamed."""
        with self._storage.catalog.read() as connection:
            yield from lookup.select(
                connection, selection, self.access_filter, reverse=reverse, skip=skip
            )

    def count(self, selection: Selection, most: int | None = None) -> int:
        """Counting stops once it has reached `most`."""
        with self._storage.catalog.read() as connection:
            return lookup.count(connection, selection, self.access_filter, most)

    def pages(self, selection: Selection, limit: int) -> list[Capture]:
        """The first web pages in order of key, each by its latest good capture."""
        with self._storage.catalog.read() as connection:
            return lookup.pages(connection, selection, self.access_filter, limit)

    def same_content(self, selection: Selection, limit: int) -> list[str]:
        """URLs that show a content which the selected captures have, hidden or not."""
        with self._storage.catalog.read() as connection:
            return lookup.same_content(connection, selection, self.access_filter, limit)

    def nearest(
        self,
        url: str,
        at: str | None = None,
        kind: CaptureKind | None = None,
        purpose: LookupPurpose = LookupPurpose.DIRECT,
    ) -> Capture:
        """The best capture to show for a URL at a date, by default the latest.

        A URL that is not archived is tried again without tracking parameters and session ids.
        """
        url = typed_url(url)
        timestamp, variant = versions.split_variant(at or _LATEST)
        if variant and (named := self._variant(url, timestamp, variant)):
            return named
        period = _period(timestamp)
        for spelling in _spellings(url):
            if not (found := self._closest(spelling, period, kind)):
                continue
            if grade(found) is CaptureQuality.WHOLE or not (kind or versions.shows_a_page(found)):
                return found
            is_named = found.timestamp == period.first == period.last and not (kind or variant)
            if is_named and purpose is LookupPurpose.DIRECT:
                return found
            found = self._best(spelling, period, kind or CaptureKind.PAGE, purpose) or found
            if not self.is_challenge(found):
                return found
        raise NotArchived(f"{url} is not archived.")

    def _closest(self, url: str, period: Period, kind: CaptureKind | None) -> Capture | None:
        """The nearest capture, whatever its grade.

        Where a rule hides some dates, the nearest of the others is shown, unless the period is the
        very second of a hidden capture and no `kind` is sought.
        """
        with self._storage.catalog.read() as connection:
            for wanted in (kind,) if kind else (CaptureKind.PAGE, CaptureKind.ANY):
                if not (found := nearest.nearest(connection, url, period, UNRESTRICTED, wanted)):
                    continue
                if self.access_filter.admits(found):
                    return found
                is_named = not kind and found.timestamp == period.first == period.last
                other = nearest.nearest(connection, url, period, self.access_filter, wanted)
                if other and (not is_named or other.timestamp == found.timestamp):
                    return other
                raise _blocked(url)
        return None

    def _best(
        self, url: str, period: Period, kind: CaptureKind, purpose: LookupPurpose
    ) -> Capture | None:
        """The nearest capture of the best grade, unless the page had ended by then for good."""
        with self._storage.catalog.read() as connection:
            near = partial(
                nearest.nearest, connection, url, access_filter=self.access_filter, kind=kind
            )
            if purpose is not LookupPurpose.EMBED:
                answer = near(period, worst=CaptureQuality.GONE)
                if answer and grade(answer) is CaptureQuality.GONE:
                    last = near(_END_OF_TIME, worst=CaptureQuality.PARTIAL)
                    if not last or last.timestamp < answer.timestamp:
                        return answer
            return next(filter(None, (near(period, worst=worst) for worst in CaptureQuality)), None)

    def _variant(self, url: str, timestamp: str, variant: str) -> Capture | None:
        with self._storage.catalog.read() as connection:
            same = nearest.at_second(connection, url, timestamp, UNRESTRICTED)
        named = [capture for capture in same if versions.variant_of(capture) == variant]
        if not named:
            return None
        if not (shown := list(filter(self.access_filter.admits, named))):
            raise _blocked(url)
        return versions.with_variant(min(shown, key=lambda capture: capture.url != url))

    def exactly(self, url: str, at: str) -> Capture | None:
        """The capture of this very spelling at this very second, even if it is only a redirect."""
        timestamp, variant = versions.split_variant(at)
        if variant:
            return self._variant(typed_url(url), timestamp, variant)
        with self._storage.catalog.read() as connection:
            same = nearest.at_second(connection, typed_url(url), timestamp, self.access_filter)
        for spelling in (url, typed_url(url)):
            if named := [capture for capture in same if capture.url == spelling]:
                return versions.best(named)
        return None

    def find(self, url: str, at: str | None = None) -> Capture:
        """The very capture that a URL and a full timestamp name, or else the best one near it."""
        date, variant = versions.split_variant(at or _LATEST)
        period = parse_period(date)
        is_named = period.first == period.last and not variant
        return (self.exactly(url, period.first) if is_named else None) or self.nearest(url, at)

    def neighbours(self, capture: Capture) -> tuple[Capture | None, Capture | None]:
        """The previous and the next version whose content is different."""
        with self._storage.catalog.read() as connection:
            return nearest.neighbours(connection, capture, self.access_filter)

    def is_challenge(self, capture: Capture) -> bool:
        """Whether it is a firewall's page. Only a catalog made by an earlier release lists any."""
        if capture.status not in versions.CHALLENGE_STATUSES:
            return False
        # Histories and TimeMaps are served while the store is down.
        with suppress(ArchiverError), self.open(capture) as response:
            return challenge_vendor(response.head) is not None
        return capture.status == 202

    def without_challenges(self, captures: Iterable[Capture]) -> Iterator[Capture]:
        """One record is read for each status and content, and for a bounded number of those."""
        known: dict[tuple[int | None, str | None], bool] = {}
        for capture in captures:
            response = capture.status, capture.sha256
            is_new = capture.status in versions.CHALLENGE_STATUSES and response not in known
            if is_new and len(known) < _MOST_CHALLENGES_READ:
                known[response] = self.is_challenge(capture)
            if not known.get(response, capture.status == 202):
                yield capture

    def open(self, capture: Capture) -> AbstractContextManager["ArchivedResponse"]:
        """The response that a capture stands for. The gate judges it, and not its original."""
        from archiver.storage.responses import open_response

        if not self.access_filter.admits(capture):
            raise _blocked(capture.url)
        return open_response(self._storage, capture)

    def record(self, capture: Capture) -> Iterator[bytes]:
        """The capture's own record, as its file holds it."""
        if not self.access_filter.admits(capture):
            raise _blocked(capture.url)
        stores, key = self._storage.copies(capture.file)
        return _pieces(stores.open(key, capture.offset, capture.length))

    def series(self) -> list[str]:
        """The names of the series of crawls."""
        return sorted({crawl.series for crawl in self._storage.crawls()})

    def check_store(self) -> None:
        """Raises unless the store or a replica answers, and is not an empty mount point."""
        stores, is_new = self._storage.stores, not self._storage.crawls()

        def check(store: Store) -> None:
            if not (layout.check_format(store) or is_new):
                raise Unavailable(
                    f"The store at {store.url} is empty, but the catalog lists crawls. "
                    "Check store.url, and that its disk is mounted."
                )

        # A new archive's folder is made by its first crawl.
        if not (is_new and isinstance(stores.primary, FolderStore)):
            stores.first(check)


def _spellings(url: str) -> Iterator[str]:
    yield url
    if (plain := without_tracking(normalize(url) or url)) != url:
        yield plain


def _blocked(url: str) -> Blocked:
    return Blocked(f"Access to {url} is restricted.")


def _pieces(stream: BinaryIO) -> Iterator[bytes]:
    with stream:
        yield from iter(lambda: stream.read(BLOCK), b"")
