"""All the places of one page."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from archiver.extract.places import coordinates
from archiver.extract.places.gazetteer import Gazetteer, gazetteer
from archiver.extract.places.names import places_named
from archiver.model.places import Place, Point
from archiver.settings import Settings

#: Raised when the same page would give other places, so that the index is updated.
VERSION = 1
MAX_NAMES = 50


@dataclass(frozen=True, slots=True)
class PlaceFinder:
    """Finds places for one archive. It pickles small, and each process loads the gazetteer once."""

    country: str
    languages: tuple[str, ...]

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.archive.country, tuple(settings.scope.languages))

    @property
    def gazetteer(self) -> Gazetteer:
        return gazetteer(self.country, self.languages)

    def of_position(self, latitude: float | None, longitude: float | None) -> tuple[Place, ...]:
        if latitude is None or longitude is None:
            return ()
        return (self.gazetteer.at(Point(latitude, longitude)),)

    def of_page(self, text: str, language: str | None, hrefs: Iterable[str]) -> tuple[Place, ...]:
        """Its points, then the places that it names most often."""
        known = self.gazetteer
        named = places_named(text, language or next(iter(self.languages), None), known)
        return *map(known.at, coordinates.in_links(hrefs)), *named[:MAX_NAMES]
