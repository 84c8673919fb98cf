"""The captures that a CDX query lists, whichever its dialect."""

import dataclasses
import heapq
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import dropwhile, islice

from flask import request

from archiver.model.capture import Capture, Selection
from archiver.model.dates import parse_period, to_datetime
from archiver.urls import KeyRange, Match
from archiver.view import View
from replay.api import parameters
from replay.api.counters import CdxLine, grouped
from replay.api.fields import Field, Filter, collapse_key
from replay.api.parameters import invalid

PAGE_SIZE = 15_000
#: A query that skips captures may read this many times the rows that a reply may hold.
READ_FACTOR = 10
_MAX_CONDITIONS = 20


@dataclass(frozen=True, slots=True)
class ResumeKey:
    """The position at which a listing resumes: a URL key, a timestamp and a hash of the record."""

    urlkey: str
    timestamp: str
    record_hash: str

    @classmethod
    def of(cls, capture: Capture) -> "ResumeKey":
        record_hash = zlib.crc32(f"{capture.file} {capture.offset}".encode())
        return cls(capture.urlkey, capture.timestamp, f"{record_hash:x}")

    @classmethod
    def decode(cls, resume_key: str) -> "ResumeKey":
        try:
            text = urlsafe_b64decode(resume_key + "===").decode("ascii")
            if text.isprintable():
                return cls(*text.split(" "))
        except (ValueError, TypeError):
            pass
        raise invalid("resumeKey", "give the key from the end of the previous reply.")

    def encode(self) -> str:
        text = f"{self.urlkey} {self.timestamp} {self.record_hash}"
        return urlsafe_b64encode(text.encode()).decode().rstrip("=")

    def is_after(self, capture: Capture) -> bool:
        key, capture_key = (self.urlkey, self.timestamp), (capture.urlkey, capture.timestamp)
        return key > capture_key or (key == capture_key and self != ResumeKey.of(capture))


class CdxListing:
    """A CDX query, read from the request's parameters. It can be iterated once, for its lines."""

    def __init__(self, view: View, max_rows: int, read_filter: Callable[[str], Filter]) -> None:
        self._view, self._max_rows, self._max_read = view, max_rows, max_rows * READ_FACTOR
        self._selection = _selection()
        self._filters = [read_filter(text) for text in _repeated("filter")]
        self._collapses = [collapse_key(text) for text in _repeated("collapse")]
        if digits := parameters.number("collapseTime"):
            self._collapses.append(lambda c: c.urlkey + c.timestamp[:digits])
        order = parameters.choice("sort", ("regular", "reverse", "closest"))
        self._closest = parameters.date("closest")
        if order == "closest" and not self._closest:
            raise invalid("closest", "sort=closest needs the date to be closest to.")
        self._reverse = order == "reverse" or parameters.flag("reverse")
        self._page = parameters.number("page")
        self.page_size = min(parameters.number("pageSize", 1) or PAGE_SIZE, max_rows)
        self._skip = (parameters.number("offset") or 0) + (self._page or 0) * self.page_size
        limit = parameters.number("limit", None)
        maximum = max_rows if self._page is None else self.page_size
        self._limit = maximum if limit is None else min(abs(limit), maximum)
        self._from_the_end = limit is not None and limit < 0
        self._can_resume = False
        #: Whether each line counts the captures that are skipped after it.
        self.counts_skipped = False
        self._start: ResumeKey | None = None
        #: Set after the last line: where the next reply begins, if there is more.
        self.next_key: ResumeKey | None = None

    def resume(self, resume_key: str | None) -> None:
        """Start at `resume_key`, if it is given, and set `next_key` when a limit is reached."""
        if self._reverse or self._closest or self._from_the_end:
            raise invalid("resumeKey", "it cannot go with sort, closest or a negative limit.")
        self._can_resume = True
        if resume_key:
            self._start = start = ResumeKey.decode(resume_key)
            remaining = (keys for keys in self._selection.keys if keys.high > start.urlkey)
            ranges = tuple(KeyRange(max(keys.low, start.urlkey), keys.high) for keys in remaining)
            if not ranges:
                raise invalid("resumeKey", "it belongs to another query.")
            self._selection = dataclasses.replace(self._selection, keys=ranges)

    @property
    def is_later_page(self) -> bool:
        return bool(self._page)

    def count_pages(self) -> int:
        if self._filters or self._collapses:
            self._check_size()
            rows = sum(1 for _ in self._lines(self._view.captures(self._selection)))
        else:
            rows = self._view.count(self._selection, self._max_read * READ_FACTOR)
        return -(-rows // self.page_size)

    def __iter__(self) -> Iterator[CdxLine]:
        skips_captures = self._filters or self._collapses or self._closest or self._start
        if skips_captures and not self._can_resume:
            self._check_size()
        if self._from_the_end:
            yield from self._last()
            return
        lines: Iterator[CdxLine]
        if skips_captures:
            lines = islice(self._lines(self._in_order()), self._skip, None)
        else:
            captures = self._view.captures(self._selection, reverse=self._reverse, skip=self._skip)
            lines = map(CdxLine, captures)
        yield from islice(lines, self._limit)
        if self._can_resume and (next_key := next(lines, None)):
            self.next_key = ResumeKey.of(next_key.capture)

    def _last(self) -> Iterable[CdxLine]:
        if self._collapses or self._closest or (self._filters and self.counts_skipped):
            return deque(self._lines(self._in_order()), self._limit)
        backwards = self._view.captures(self._selection, reverse=not self._reverse)
        return reversed(list(islice(self._lines(backwards), self._limit)))

    def _in_order(self) -> Iterator[Capture]:
        if self._closest:
            yield from self._by_distance(parse_period(self._closest).first)
            return
        captures: Iterator[Capture] = self._view.captures(self._selection, reverse=self._reverse)
        if self._start:
            captures = dropwhile(self._start.is_after, captures)
        yield from islice(captures, self._max_read)
        if unread := next(captures, None):
            self.next_key = ResumeKey.of(unread)

    def _by_distance(self, at: str) -> Iterator[Capture]:
        selection, moment = self._selection, to_datetime(at)

        def distance(capture: Capture) -> timedelta:
            return abs(to_datetime(capture.timestamp) - moment)

        if not self._is_one_url:
            every = self._filtered(self._view.captures(selection))
            return iter(heapq.nsmallest(self._max_rows, every, key=distance))
        just_before = f"{int(at) - 1:014}"
        later = dataclasses.replace(selection, since=max(at, selection.since or at))
        earlier = dataclasses.replace(selection, until=min(just_before, selection.until or at))
        sides = self._view.captures(earlier, reverse=True), self._view.captures(later)
        return heapq.merge(*sides, key=distance)

    @property
    def _is_one_url(self) -> bool:
        return self._selection.keys == (KeyRange.exactly(self._selection.keys[0].low),)

    def _filtered(self, captures: Iterator[Capture]) -> Iterator[Capture]:
        for test in self._filters:
            captures = filter(test, captures)
        return captures

    def _lines(self, captures: Iterator[Capture]) -> Iterator[CdxLine]:
        tests = [*self._filters, *map(_collapse_filter, self._collapses)]

        def keeps(capture: Capture) -> bool:
            return all(test(capture) for test in tests)

        if self.counts_skipped:
            return grouped(captures, keeps)
        return map(CdxLine, filter(keeps, captures))

    def _check_size(self) -> None:
        maximum = self._max_read
        if not self._is_one_url and self._view.count(self._selection, maximum + 1) > maximum:
            raise invalid(
                "url",
                f"it covers over {maximum:,} captures, too many to filter at once. Narrow "
                "it or the dates, or go through them with showResumeKey=true at /cdx/search/cdx.",
            )


def _collapse_filter(key: Field) -> Filter:
    """A filter that keeps a capture if its key differs from the previous capture's."""
    last = None

    def differs(capture: Capture) -> bool:
        nonlocal last
        previous, last = last, key(capture)
        return previous != last

    return differs


def _selection() -> Selection:
    url, match = parameters.required("url"), parameters.choice("matchType", tuple(Match))
    (since, until), crawl = parameters.date_range(), parameters.text("collection")
    with parameters.errors_for("url"):
        return Selection.typed(url, match=match, since=since, until=until, crawl=crawl)


def _repeated(name: str) -> Sequence[str]:
    values = [value for value in request.args.getlist(name) if value]
    if len(values) > _MAX_CONDITIONS:
        raise invalid(name, f"it may be given at most {_MAX_CONDITIONS} times.")
    return values
