"""Which captures an extract holds. They are read as an unknown visitor, so rules apply."""

import dataclasses
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter

from archiver.archive import Archive
from archiver.model.capture import Capture, Selection
from archiver.model.rules import Visitor
from archiver.urls import KeyRange, Match, join_ranges


@dataclass(frozen=True, slots=True, kw_only=True)
class ExportFilter:
    """As a person types it. A capture must meet every condition, and match any one URL."""

    urls: tuple[str, ...] = ()
    match: Match | None = None
    crawl: str | None = None
    since: str | None = None
    until: str | None = None
    query: str | None = None


class ExportSelection:
    """Gives its captures in order of key and time, as often as it is asked."""

    def __init__(self, archive: Archive, wanted: ExportFilter) -> None:
        if wanted.crawl is not None:
            archive.storage.crawl(wanted.crawl)
        self.view = archive.view(Visitor())
        typed = (Selection.typed(url, match=wanted.match) for url in wanted.urls)
        ranges = join_ranges(keys for selection in typed for keys in selection.keys)
        dated = Selection.typed(since=wanted.since, until=wanted.until, crawl=wanted.crawl)
        self._selection = dataclasses.replace(dated, keys=ranges)
        self._matches = None
        if wanted.query is not None:
            # Only a query needs the search engine, which is slow to load.
            from pipelines.export.query import QueryMatches

            crawls = [crawl.name for crawl in archive.storage.crawls()]
            self._matches = QueryMatches(self.view.search, wanted.query, dated, crawls)

    def __iter__(self) -> Iterator[Capture]:
        if self._matches is None:
            yield from self.view.captures(self._selection)
            return
        ranges = self._selection.keys
        for key in self._matches.keys:
            if not ranges or key in ranges[bisect_right(ranges, key, key=attrgetter("low")) - 1]:
                one = dataclasses.replace(self._selection, keys=(KeyRange.exactly(key),))
                yield from (c for c in self.view.captures(one) if c in self._matches)

    def originals_first(self) -> Iterator[Capture]:
        """Full records and then revisits, each in order of key and time."""
        for revisits in (False, True):
            yield from (capture for capture in self if capture.revisit is revisits)
