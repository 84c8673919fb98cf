"""Reads captures through an access filter. Every public route goes through this module."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from enum import Enum, auto
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from archiver.catalog import crawls, lookup, nearest, renderings, similar
from archiver.catalog.lookup import CaptureKind
from archiver.errors import ArchiverError, Blocked, NotArchived, ReadingRoomOnly, Unavailable
from archiver.http.challenges import challenge_vendor
from archiver.model import versions
from archiver.model.capture import Capture, Selection
from archiver.model.crawl import Crawl
from archiver.model.dates import Period, parse_period, to_datetime
from archiver.model.renderings import PICTURE_TYPES, RenderingKind, best, texts
from archiver.model.rules import AccessFilter, Restriction
from archiver.model.tracking import without_tracking
from archiver.model.versions import CaptureQuality, grade
from archiver.storage.storage import Storage
from archiver.store import FolderStore, Store, layout
from archiver.urls import normalize, surt_key, typed_url

if TYPE_CHECKING:
    from archiver.storage.ranges import SeekableResponse
    from archiver.storage.responses import ArchivedResponse
    from archiver.warc.requests import ArchivedRequest

_LATEST = "9999"
_MAX_CHALLENGES_READ = 200
_END_OF_TIME = Period("99991231235959", "99991231235959")
#: All the embeds of a page ask for one date.
_period = lru_cache(maxsize=1024)(parse_period)


class LookupPurpose(Enum):
    """Why a URL is looked up at a date. It decides whether an error capture may be returned."""

    #: A person or a program chose the date. A full timestamp selects that capture, even an error.
    DIRECT = auto()
    #: The date is that of the page or the redirect that linked to the URL.
    LINK = auto()
    #: As LINK, for an embedded resource, where any successful capture is better than none.
    EMBED = auto()


class CaptureView:
    """The captures that an access filter admits."""

    def __init__(self, storage: Storage, access_filter: AccessFilter) -> None:
        self._storage = storage
        self.access_filter = access_filter
        #: Hides only the captures that look as if they had never been made.
        self._existing = access_filter.at_least(Restriction.ABSENT)

    def captures(
        self, selection: Selection, *, reverse: bool = False, skip: int = 0
    ) -> Generator[Capture, None, None]:
        """The selected captures, streamed in order of key and time."""
        with self._storage.catalog.read() as connection:
            yield from lookup.select(
                connection, selection, self.access_filter, reverse=reverse, skip=skip
            )

    def count(self, selection: Selection, most: int | None = None) -> int:
        """The number of selected captures. Counting stops at `most`."""
        with self._storage.catalog.read() as connection:
            return lookup.count(connection, selection, self.access_filter, most)

    def pages(self, selection: Selection, limit: int) -> list[Capture]:
        """The first web pages in order of key, each as its latest good capture."""
        with self._storage.catalog.read() as connection:
            return lookup.pages(connection, selection, self.access_filter, limit)

    def same_content(self, selection: Selection, limit: int) -> list[str]:
        """Visible URLs with the same payload as a selected capture, which may be hidden."""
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
        if variant and (matching := self._variant(url, timestamp, variant)):
            return matching
        period = _period(timestamp)
        for candidate in _url_variants(url):
            if not (found := self._closest(candidate, period, kind)):
                continue
            if grade(found) is CaptureQuality.WHOLE or not (kind or versions.shows_a_page(found)):
                return found
            is_exact = found.timestamp == period.first == period.last and not (kind or variant)
            if is_exact and purpose is LookupPurpose.DIRECT:
                return found
            found = self._best(candidate, period, kind or CaptureKind.PAGE, purpose) or found
            if not self.is_challenge(found):
                return found
        raise NotArchived(f"{url} is not archived.")

    def _closest(self, url: str, period: Period, kind: CaptureKind | None) -> Capture | None:
        """The nearest capture, whatever its quality.

        If a rule hides some dates, the nearest visible capture is returned, unless the period is
        the exact second of a hidden capture and no `kind` is given.
        """
        with self._storage.catalog.read() as connection:
            for capture_kind in (kind,) if kind else (CaptureKind.PAGE, CaptureKind.ANY):
                if not (
                    found := nearest.nearest(connection, url, period, self._existing, capture_kind)
                ):
                    continue
                if self.access_filter.admits(found):
                    return found
                is_exact = not kind and found.timestamp == period.first == period.last
                other = nearest.nearest(connection, url, period, self.access_filter, capture_kind)
                if other and (not is_exact or other.timestamp == found.timestamp):
                    return other
                raise self.refusal(found, url)
        return None

    def _best(
        self, url: str, period: Period, kind: CaptureKind, purpose: LookupPurpose
    ) -> Capture | None:
        """The nearest capture of the best quality, unless the page was permanently gone by then."""
        with self._storage.catalog.read() as connection:
            near = partial(
                nearest.nearest, connection, url, access_filter=self.access_filter, kind=kind
            )
            if purpose is not LookupPurpose.EMBED:
                found = near(period, worst=CaptureQuality.GONE)
                if found and grade(found) is CaptureQuality.GONE:
                    last = near(_END_OF_TIME, worst=CaptureQuality.PARTIAL)
                    if not last or last.timestamp < found.timestamp:
                        return found
            return next(filter(None, (near(period, worst=worst) for worst in CaptureQuality)), None)

    def nearest_matching(
        self, query: similar.CandidateQuery, at: str, matches: Callable[[Capture], bool]
    ) -> Capture | None:
        """The best candidate near a date that `matches`. Raises `Blocked` if all are hidden."""
        date = _period(at or _LATEST).first
        with self._storage.catalog.read() as connection:
            found = similar.candidates(connection, query, date)
        found.sort(key=lambda c: (grade(c), abs(to_datetime(c.timestamp) - to_datetime(date))))
        hidden = None
        for capture in filter(matches, filter(self._existing.admits, found)):
            if self.access_filter.admits(capture):
                return capture
            hidden = hidden or capture
        if hidden:
            raise self.refusal(hidden, "this URL")
        return None

    def _variant(self, url: str, timestamp: str, variant: str) -> Capture | None:
        with self._storage.catalog.read() as connection:
            same = nearest.at_second(connection, url, timestamp, self._existing)
        matching = [capture for capture in same if versions.variant_of(capture) == variant]
        if not matching:
            return None
        if not (visible := list(filter(self.access_filter.admits, matching))):
            raise self.refusal(matching[0], url)
        return versions.with_variant(min(visible, key=lambda capture: capture.url != url))

    def exactly(self, url: str, at: str) -> Capture | None:
        """The capture with exactly this URL and timestamp, even if it is a redirect."""
        timestamp, variant = versions.split_variant(at)
        if variant:
            return self._variant(typed_url(url), timestamp, variant)
        with self._storage.catalog.read() as connection:
            same = nearest.at_second(connection, typed_url(url), timestamp, self.access_filter)
        for candidate in (url, typed_url(url)):
            if matching := [capture for capture in same if capture.url == candidate]:
                return versions.best(matching)
        return None

    def find(self, url: str, at: str | None = None) -> Capture:
        """The capture with exactly this URL and timestamp, or else the best one near it."""
        date, variant = versions.split_variant(at or _LATEST)
        period = parse_period(date)
        is_exact = period.first == period.last and not variant
        return (self.exactly(url, period.first) if is_exact else None) or self.nearest(url, at)

    def neighbours(self, capture: Capture) -> tuple[Capture | None, Capture | None]:
        """The previous and the next version whose content is different."""
        with self._storage.catalog.read() as connection:
            return nearest.neighbours(connection, capture, self.access_filter)

    def renderings(self, capture: Capture) -> list[Capture]:
        """The rendered texts and screenshots of a capture. What hides the page hides them too."""
        if not self.access_filter.admits(capture):
            return []
        with self._storage.catalog.read() as connection:
            found = renderings.of_capture(connection, capture)
        return list(filter(self.access_filter.admits, found))

    def screenshot(self, capture: Capture) -> Capture | None:
        """The record of a capture's screenshot, to pass to `open`."""
        pictures = [each for each in self.renderings(capture) if each.mime in PICTURE_TYPES]
        return best(pictures, RenderingKind.SCREENSHOT)

    def rendered_text(self, capture: Capture) -> Capture | None:
        """The record of the text that a browser showed, to pass to `open`."""
        return next(iter(texts(self.renderings(capture))), None)

    def read_texts(self, records: Iterable[Capture], length: int) -> Iterator[tuple[str, bool]]:
        """About `length` characters of rendered texts, each with whether it has a title line."""
        for record in records:
            if length <= 0:
                return
            data = b""
            with self.open(record) as stored:
                for piece in stored.body():
                    if len(data := data + piece) >= 4 * length:
                        break
            text = data.decode(errors="replace")[:length]
            length -= len(text)
            # Only our own crawls give a record a scope.
            yield text, record.scope is not None

    def has_screenshot(self, url: str, at: str) -> bool:
        """For the capture with exactly this URL and timestamp, as a search hit names it."""
        with self._storage.catalog.read() as connection:
            if not renderings.may_exist(connection, surt_key(url), versions.split_variant(at)[0]):
                return False
        return bool((capture := self.exactly(url, at)) and self.screenshot(capture))

    def is_challenge(self, capture: Capture) -> bool:
        """Whether it is a bot challenge. Only a catalog from an earlier release lists any."""
        if capture.status not in versions.CHALLENGE_STATUSES:
            return False
        # Histories and TimeMaps are served while the store is down.
        with suppress(ArchiverError), self.open(capture) as response:
            return challenge_vendor(response.head) is not None
        return capture.status == 202

    def without_challenges(self, captures: Iterable[Capture]) -> Iterator[Capture]:
        """Skip bot challenges. Reads one record for each status and payload, up to a limit."""
        is_challenge: dict[tuple[int | None, str | None], bool] = {}
        for capture in captures:
            response = capture.status, capture.sha256
            is_new = capture.status in versions.CHALLENGE_STATUSES and response not in is_challenge
            if is_new and len(is_challenge) < _MAX_CHALLENGES_READ:
                is_challenge[response] = self.is_challenge(capture)
            if not is_challenge.get(response, capture.status == 202):
                yield capture

    def open(self, capture: Capture) -> AbstractContextManager["ArchivedResponse"]:
        """Open a capture's response. For a revisit, rules apply to it and not to its original."""
        from archiver.storage.responses import open_response

        if not self.access_filter.admits(capture):
            raise self.refusal(capture)
        return open_response(self._storage, capture)

    def open_seekable(self, capture: Capture) -> "SeekableResponse | None":
        """As `open`, for ranges of a large body. None if it can only be read from its start."""
        from archiver.storage.ranges import open_seekable

        if not self.access_filter.admits(capture):
            raise self.refusal(capture)
        return open_seekable(self._storage, capture)

    @contextmanager
    def open_request(self, capture: Capture) -> Iterator["ArchivedRequest"]:
        """The request that a capture answers, if that was not a GET."""
        from archiver.storage.responses import open_record
        from archiver.warc.requests import ArchivedRequest

        if not (self.access_filter.admits(capture) and capture.request_place):
            raise self.refusal(capture)
        with open_record(self._storage, capture.request_place) as record:
            yield ArchivedRequest.parse(record.payload)

    def record(self, capture: Capture) -> Iterator[bytes]:
        """The capture's own record, as its file holds it."""
        from archiver.storage.responses import record_bytes

        if not self.access_filter.admits(capture):
            raise self.refusal(capture)
        return record_bytes(self._storage, capture)

    def refusal(self, capture: Capture, url: str | None = None) -> Blocked | NotArchived:
        """The error that tells the visitor no more of a hidden capture than its rules allow."""
        url = url or capture.url
        facts = capture.urlkey, capture.timestamp, capture.sha256, capture.crawl
        match self.access_filter.restriction(*facts):
            case Restriction.ABSENT:
                return NotArchived(f"{url} is not archived.")
            case Restriction.READING_ROOM | Restriction.LISTED:
                return ReadingRoomOnly(f"{url} can be read only in the reading room.")
        return Blocked(f"Access to {url} is restricted.")

    def hides_original(self, capture: Capture) -> bool:
        """A revisit stays visible when its original is hidden, but must not reveal that URL."""
        if not (capture.original_url and self.access_filter.conditions):
            return False
        with self._storage.catalog.read() as connection:
            crawl = crawls.of_file(connection, capture.original.file) if capture.original else ""
        key, timestamp = surt_key(capture.original_url), capture.original_timestamp
        return self.access_filter.hides(key, timestamp or capture.timestamp, capture.sha256, crawl)

    def crawls(self) -> list[Crawl]:
        """Oldest first, without those that are hidden as a whole."""
        whole = (c for c in self._existing.conditions if not (c.keys or c.sha256))
        hidden = {name for condition in whole for name in condition.crawls or ()}
        return [crawl for crawl in self._storage.crawls() if crawl.name not in hidden]

    def series(self) -> list[str]:
        """The names of the series of crawls."""
        return sorted({crawl.series for crawl in self.crawls()})

    def check_store(self) -> None:
        """Raise unless the store or a replica responds, and is not an empty mount point."""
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


def _url_variants(url: str) -> Iterator[str]:
    yield url
    if (untracked := without_tracking(normalize(url) or url)) != url:
        yield untracked
