"""What the picture index should hold for some URLs. A content is decoded the first time."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import sqlalchemy as sa

from archiver.catalog import pictures
from archiver.catalog.pictures import PictureCapture, ReferringCapture
from archiver.model.dates import to_datetime
from archiver.model.pictures import PictureContent
from archiver.search.backends import fields
from archiver.search.pictures.entry import PageCapture, PageText, PictureEntry
from archiver.search.query.version import VersionCapture
from archiver.settings.indexing import IndexSettings
from archiver.spill import batches
from archiver.storage.storage import Storage
from archiver.urls import surt_key
from pipelines.indexing.pictures.reading import read_contents


@dataclass(slots=True)
class ExpectedPicture:
    """An entry that the index should hold."""

    #: A hash of all that goes into the entry.
    stamp: int
    urlkey: str
    sha256: str
    size: int
    captures: tuple[VersionCapture, ...]
    entry: PictureEntry
    #: The capture to read the page's words from. None if there is no page, or `entry` has them.
    unread: ReferringCapture | None
    #: The URL key that the page refers to, if that redirects to the picture.
    via: str

    @property
    def label(self) -> str:
        return self.entry.label(self.urlkey, self.sha256)

    def set_text(self, text: PageText) -> None:
        self.entry, self.unread = self.entry._replace(text=text), None


class ExpectedPictures(NamedTuple):
    """The entries of some URLs, and the contents that were decoded for them."""

    entries: list[ExpectedPicture]
    decoded: dict[str, tuple[int, PictureContent]]


def expected_pictures(
    storage: Storage, targets: Sequence[int], *, settings: IndexSettings
) -> ExpectedPictures:
    with storage.catalog.read() as connection:
        captures = pictures.captures_of(connection, targets)
        bodies = [capture for capture in captures if not capture.redirect]
        contents = pictures.contents(connection, {capture.sha256 for capture in bodies})
    decoded = read_contents(storage, [c for c in bodies if c.sha256 not in contents], settings)
    contents |= {sha256: content for sha256, (_, content) in decoded.items()}
    searched = {sha256: content for sha256, content in contents.items() if content.is_searched}
    with storage.catalog.read() as connection:
        pages = _pages(connection, {c.target for c in bodies if c.sha256 in searched})
    entries: list[ExpectedPicture] = []
    for target, own in groupby(captures, attrgetter("target")):
        entries += _of_url(list(own), pages[target], searched)
    return ExpectedPictures(entries, decoded)


def _pages(connection: sa.Connection, targets: set[int]) -> dict[int, list[ReferringCapture]]:
    """By target: the pages that refer to it, or to a URL that redirected to it in their time."""
    found = defaultdict(list)
    for page in pictures.pages_of(connection, targets):
        found[page.target].append(page)
    for keys in batches(sorted(pictures.redirected_from(connection, targets)), 1000):
        sources = list(map(fields.number, keys))
        by_source = groupby(pictures.captures_of(connection, sources), attrgetter("target"))
        captures = {source: list(own) for source, own in by_source}
        for page in pictures.pages_of(connection, captures.keys()):
            if (capture := _nearest(captures[page.target], page.timestamp)).redirect:
                target = fields.number(surt_key(capture.redirect))
                found[target].append(page._replace(via=capture.urlkey))
    return found


def _of_url(
    captures: list[PictureCapture],
    pages: list[ReferringCapture],
    contents: Mapping[str, PictureContent],
) -> Iterator[ExpectedPicture]:
    """A page showed the capture that is nearest to it in time, as it does in replay."""
    versions = defaultdict(list)
    for capture in captures:
        if not capture.redirect:
            versions[capture.sha256].append(capture)
    for sha256, own in versions.items():
        if sha256 in contents:
            yield _expected(own, PictureEntry(contents[sha256]), None)
    shown = defaultdict(list)
    for page in pages:
        if not (picture := _nearest(captures, page.timestamp)).redirect:
            shown[picture.sha256, page.urlkey, page.sha256].append((page, picture))
    for (sha256, page_key, page_sha256), pairs in shown.items():
        if sha256 in contents:
            seen = {
                PageCapture(page.timestamp, page.url, its.timestamp, page.crawl)
                for page, its in pairs
            }
            entry = PictureEntry(contents[sha256], page_key, page_sha256, tuple(sorted(seen)))
            yield _expected([picture for _, picture in pairs], entry, pairs[0][0])


def _nearest(captures: list[PictureCapture], timestamp: str) -> PictureCapture:
    after = bisect_left(captures, timestamp, key=attrgetter("timestamp"))
    around = captures[max(after - 1, 0) : after + 1]
    return min(around, key=lambda c: abs(to_datetime(c.timestamp) - to_datetime(timestamp)))


def _expected(
    captures: list[PictureCapture], entry: PictureEntry, page: ReferringCapture | None
) -> ExpectedPicture:
    seen = sorted(
        {VersionCapture(c.timestamp, c.url, c.crawl, c.series, c.digest) for c in captures}
    )
    first = captures[0]
    via = page.via if page else ""
    stamp = fields.number(ascii((first.sha256, seen, entry, via)))
    return ExpectedPicture(
        stamp, first.urlkey, first.sha256, first.size, tuple(seen), entry, page, via
    )
