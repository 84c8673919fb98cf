"""What a visitor may see of collections: those published, and their sites that no rule hides."""

from contextlib import closing
from dataclasses import dataclass
from itertools import islice

from archiver.access import collection_downloads
from archiver.access.collection_downloads import CollectionDownload
from archiver.access.rulebook import Rulebook
from archiver.access.view import CaptureView
from archiver.model.capture import Capture, Selection
from archiver.model.collection import CuratedCollection, CuratedSeed
from archiver.storage import collections
from archiver.storage.storage import Storage
from archiver.urls import key_ranges

#: The seeds that one call looks up, and the captures of each that it reads.
_MAX_SEEDS, _MAX_CAPTURES = 500, 50


@dataclass(frozen=True, slots=True)
class CollectionSite:
    """A seed's label, with its latest good capture in the collection."""

    label: str
    capture: Capture


class CollectionView:
    """The published collections, with the captures that a view admits."""

    def __init__(self, storage: Storage, view: CaptureView) -> None:
        self._storage, self._view = storage, view

    def every(self) -> list[CuratedCollection]:
        """The newest first."""
        published = collections.every(self._storage, only_published=True)
        return sorted(published, key=lambda each: each.published or "", reverse=True)

    def find(self, name: str) -> CuratedCollection | None:
        return collections.find(self._storage, name, only_published=True)

    def sites(
        self, collection: CuratedCollection, start: int, limit: int
    ) -> tuple[list[CollectionSite], int | None]:
        """The sites from the seed numbered `start`, and the `start` of those that follow."""
        crawls = tuple(crawl.name for crawl in collection.crawls(self._storage.crawls()))
        found: list[CollectionSite] = []
        for number, seed in enumerate(collection.seeds[start:] if crawls else (), start):
            if number == start + _MAX_SEEDS:
                return found, number
            if capture := latest_capture(self._view, seed, crawls):
                if len(found) == limit:
                    return found, number
                found.append(CollectionSite(seed.label, capture))
        return found, None

    def download(self, collection: CuratedCollection) -> CollectionDownload | None:
        if not collection.download:
            return None
        rulebook = Rulebook(self._storage.catalog, self._storage.writable_stores)
        return collection_downloads.find(self._storage, collection, rulebook)


def seed_captures(view: CaptureView, seed: CuratedSeed, crawls: tuple[str, ...]) -> list[Capture]:
    """A seed's latest captures in these crawls, the newest first."""
    selection = Selection(keys=key_ranges(seed.url), crawls=crawls)
    with closing(view.captures(selection, reverse=True)) as captures:
        latest = islice(captures, _MAX_CAPTURES)
        return [each for each in latest if not (each.is_self_redirect or each.is_waiting)]


def latest_capture(view: CaptureView, seed: CuratedSeed, crawls: tuple[str, ...]) -> Capture | None:
    """The latest that is no error. A site that has closed is shown as it last was."""
    captures = (c for c in seed_captures(view, seed, crawls) if (c.status or 200) < 400)
    return min(captures, key=lambda capture: bool(capture.redirect), default=None)
