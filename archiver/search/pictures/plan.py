"""Planning a query for pictures: its own filters, and the rules on the pages that lend words."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from archiver.errors import UsageError
from archiver.model.pictures import PictureSize
from archiver.model.rules import AccessFilter
from archiver.search.backends.clauses import NOTHING, Clause, both, either, one_of, without
from archiver.search.backends.fields import IndexField
from archiver.search.backends.snapshot import EngineMatch, IndexSnapshot
from archiver.search.index import SearchIndex
from archiver.search.pictures.entry import PageCapture, PictureEntry, size_label
from archiver.search.query.request import SearchQuery
from archiver.search.query.version import PageVersion, VersionCapture
from archiver.search.ranking.plan import QueryPlan
from archiver.storage import categories

#: Of the matches whose page a rule may hide, the best so many are checked. The rest are left out.
MAX_CHECKED = 2000

_SIZE = re.compile(rf"(?<!\S)size:({'|'.join(PictureSize)})(?!\S)", re.I)
_TYPE_ALIASES = {"jpg": "jpeg", "svg": "svg+xml", "tif": "tiff", "ico": "x-icon"}


class VisibleEntry(NamedTuple):
    """An entry, with those of its captures that a visitor may see within a query's dates."""

    score: float
    version: PageVersion
    entry: PictureEntry
    captures: list[VersionCapture]
    page_captures: list[PageCapture]


class PicturePlan(QueryPlan):
    """A query compiled for the picture index."""

    def __init__(
        self,
        index: SearchIndex,
        access_filter: AccessFilter,
        snapshot: IndexSnapshot,
        query: SearchQuery,
        sizes: Iterable[PictureSize] = (),
    ) -> None:
        typed = (PictureSize(size.lower()) for size in _SIZE.findall(query.text))
        labels = {size_label(size) for size in (*sizes, *typed)}
        query = replace(query, text=_SIZE.sub("", query.text))
        super().__init__(index, access_filter, snapshot, query)
        if labels:
            self.matching = both(self.matching, one_of(IndexField.LINKS, labels))

    def leave_out_hidden_pages(self) -> None:
        """Call it before `clause` is used for hits or counts."""
        if (suspect := self.visible.rules.anchors_need_check) == NOTHING:
            return
        found = self.snapshot.ranked(both(self.during(self.window), suspect), MAX_CHECKED + 1)
        shown = [each.version.stamp for each in self.load(list(islice(found, MAX_CHECKED)))]
        hidden = both(suspect, without(one_of(IndexField.STAMP, shown)))
        self.matching = both(self.matching, without(hidden))

    def load(self, matches: Sequence[EngineMatch]) -> Iterator[VisibleEntry]:
        """An entry on a page needs a capture where neither the page nor the picture is hidden."""
        rules = self.visible.access_filter
        for match, (record, text) in zip(matches, self.snapshot.load(matches), strict=True):
            version, entry = PageVersion.decode(record), PictureEntry.decode(text)
            captures = version.visible_captures(rules, self.window)
            times = {capture.timestamp for capture in captures}
            pages = [
                page
                for page in entry.page_captures
                if page.picture_timestamp in times
                and not rules.hides(entry.page_key, page.timestamp, entry.page_sha256, page.crawl)
            ]
            if entry.page_key:
                times = {page.picture_timestamp for page in pages}
                captures = [capture for capture in captures if capture.timestamp in times]
            if captures:
                yield VisibleEntry(match.score, version, entry, captures, pages)

    def _filter(self, name: str, value: str) -> Clause:
        if name == "type":
            subtype = value.lower().lstrip(".").removeprefix("image/")
            return one_of(IndexField.MIME, [f"image/{_TYPE_ALIASES.get(subtype, subtype)}"])
        if name not in ("site", "category"):
            return super()._filter(name, value)
        # Many sites keep their pictures on another host, so the page's site counts too.
        try:
            known = categories.load(self._index.storage).keys if name == "category" else None
            starts = {keys.low for keys in (known or categories.site_keys)(value)}
        except UsageError:
            return NOTHING
        return either(super()._filter(name, value), one_of(IndexField.SOURCES, starts))
