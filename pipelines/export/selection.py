"""Selecting the captures to export."""

import dataclasses
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter

from archiver.model.capture import Capture, Selection
from archiver.model.collection import CuratedCollection
from archiver.storage.storage import Storage
from archiver.urls import KeyRange, Match, join_ranges
from archiver.view import View


@dataclass(frozen=True, slots=True, kw_only=True)
class ExportFilter:
    """The conditions of an export, as typed. A capture must meet all, and match any one URL."""

    urls: tuple[str, ...] = ()
    match: Match | None = None
    crawl: str | None = None
    since: str | None = None
    until: str | None = None
    query: str | None = None
    #: The names of some crawls, and the collection that they make up.
    crawls: tuple[str, ...] | None = None
    collection: CuratedCollection | None = None


class ExportSelection:
    """The captures in a view that pass an `ExportFilter`, by key and time. It can be re-read."""

    def __init__(self, storage: Storage, view: View, export_filter: ExportFilter) -> None:
        if export_filter.crawl is not None:
            storage.crawl(export_filter.crawl)
        self.storage, self.view, self.collection = storage, view, export_filter.collection
        by_url = (Selection.typed(url, match=export_filter.match) for url in export_filter.urls)
        ranges = join_ranges(keys for selection in by_url for keys in selection.keys)
        by_date = Selection.typed(
            since=export_filter.since, until=export_filter.until, crawl=export_filter.crawl
        )
        self._selection = dataclasses.replace(by_date, keys=ranges, crawls=export_filter.crawls)
        self._matches = None
        if export_filter.query is not None:
            # Only a query needs the search engine, which is slow to load.
            from pipelines.export.query import QueryMatches

            crawls = [crawl.name for crawl in storage.crawls()]
            self._matches = QueryMatches(self.view.search, export_filter.query, by_date, crawls)

    def __iter__(self) -> Iterator[Capture]:
        if self._matches is None:
            yield from self.view.captures(self._selection)
            return
        ranges = self._selection.keys
        for key in self._matches.keys:
            if not ranges or key in ranges[bisect_right(ranges, key, key=attrgetter("low")) - 1]:
                one_url = dataclasses.replace(self._selection, keys=(KeyRange.exactly(key),))
                yield from self._matches.among(key, self.view.captures(one_url))

    def originals_first(self) -> Iterator[Capture]:
        """Full records and then revisits, each in order of key and time."""
        for revisits in (False, True):
            yield from (capture for capture in self if capture.revisit is revisits)
