"""The captures that a search query matches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise, product

from archiver.model import dates
from archiver.model.capture import Capture, Selection
from archiver.search import Searcher, SearchQuery
from archiver.search.backends import fields
from archiver.search.query import syntax
from archiver.search.query.syntax import And, DateFilter, FilterTerm, Node, Not, Or
from archiver.spill import SpilledDict

_EARLIEST, _LATEST = "10000101000000", "99991231235959"


@dataclass(frozen=True, slots=True)
class _Slice:
    """A period and some crawls, within which each `date:` or `crawl:` is always or never true."""

    since: str | None
    until: str | None
    #: Empty for all crawls.
    crawls: tuple[str, ...]

    def contains(self, capture: Capture) -> bool:
        time = capture.timestamp
        is_in_period = (self.since or time) <= time <= (self.until or time)
        return is_in_period and (not self.crawls or capture.crawl in self.crawls)


class QueryMatches:
    """The captures that match a search query.

    The index holds versions, not captures, so each period and group of crawls is searched apart.
    """

    def __init__(
        self, searcher: Searcher, query: str, within: Selection, crawls: Sequence[str]
    ) -> None:
        terms = list(_terms(syntax.parse(query).tree))
        groups = [(within.crawl,)] if within.crawl else _crawl_groups(terms, crawls)
        self._slices = [
            _Slice(since, until, group)
            for (since, until), group in product(_periods(terms, within), groups)
        ]
        #: The `_entry` of each capture that matches in a slice. A body that scripts fill may
        #: have shown the words at only some of its times.
        self._matches = SpilledDict[None]()
        self._keys = SpilledDict[None]()
        for number, part in enumerate(self._slices):
            in_slice = SearchQuery(query, part.since, part.until, crawls=part.crawls)
            for key, sha256, times in searcher.sightings(in_slice):
                self._keys[key] = None
                self._matches.update((_entry(key, sha256, time, number), None) for time in times)

    @property
    def keys(self) -> Iterator[str]:
        """The keys of the URLs that match, in order."""
        return iter(self._keys)

    def among(self, key: str, captures: Iterable[Capture]) -> Iterator[Capture]:
        """Those of a URL key's captures that match."""
        for capture in captures:
            slices = (n for n, part in enumerate(self._slices) if part.contains(capture))
            entries = (_entry(key, capture.sha256 or "", capture.timestamp, n) for n in slices)
            if any(entry in self._matches for entry in entries):
                yield capture


def _entry(key: str, sha256: str, timestamp: str, slice_number: int) -> str:
    return f"{key} {timestamp} {sha256} {slice_number}"


def _terms(node: Node | None) -> Iterator[Node]:
    if isinstance(node, And | Or):
        for part in node.parts:
            yield from _terms(part)
    elif isinstance(node, Not):
        yield from _terms(node.part)
    elif node:
        yield node


def _periods(terms: list[Node], within: Selection) -> Iterator[tuple[str | None, str | None]]:
    """The selection's period, split wherever one of the query's periods begins or ends."""
    first, last = within.since or _EARLIEST, within.until or _LATEST
    periods = [term for term in terms if isinstance(term, DateFilter)]
    starts = {period.since for period in periods if period.since}
    starts |= {_shifted(p.until, 1) for p in periods if p.until and p.until < _LATEST}
    boundaries = sorted(start for start in starts if first < start <= last)
    for since, following in pairwise([within.since, *boundaries, None]):
        yield since, _shifted(following, -1) if following else within.until


def _shifted(timestamp: str, seconds: int) -> str:
    return dates.to_timestamp(dates.to_datetime(timestamp) + timedelta(seconds=seconds))


def _crawl_groups(terms: list[Node], crawls: Sequence[str]) -> list[tuple[str, ...]]:
    """Each crawl that the query names, and the others in groups that one search can take."""
    named = {
        fields.crawl_label(term.value)
        for term in terms
        if isinstance(term, FilterTerm) and term.name == "crawl"
    }
    if not named:
        return [()]
    others = [crawl for crawl in crawls if fields.crawl_label(crawl) not in named]
    group_size = syntax.MAX_WORDS
    return [
        *((crawl,) for crawl in crawls if fields.crawl_label(crawl) in named),
        *(tuple(others[start : start + group_size]) for start in range(0, len(others), group_size)),
    ]
