"""The place names that an archive knows: its country's towns, the world's cities, all countries."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

from archiver.extract.places import geonames
from archiver.model.places import Place, Point

#: A point is in the nearest town, if that is no further away.
TOWN_RADIUS_KM = 10
#: From these sizes a town is well known: in the archive's country, and elsewhere.
_KNOWN_AT_HOME, _KNOWN_ABROAD = 30_000, 1_000_000
#: From this size, the main name of a town in GeoNames may be English: Munich, Naples.
_MANY_NAMES = 500_000
_KM_A_DEGREE = 111
#: Latin, Greek, Cyrillic and Armenian end here, but for the letters of Vietnamese.
_FIRST_ALPHABETS = "\u058f"
_LETTERS = [chr(code) for code in (*range(ord(_FIRST_ALPHABETS)), *range(0x1E00, 0x1F00))]
_CAPITALS, _SMALL = ("".join(filter(case, _LETTERS)) for case in (str.isupper, str.islower))
CAPITALISED = re.compile(f"[{_CAPITALS}][{_SMALL}]{{2,}}+")


class GazetteerEntry(NamedTuple):
    """A meaning of a name."""

    place: Place
    population: int
    is_national: bool
    #: A country or a large town, under a name that is commonly used for it.
    is_well_known: bool


class Gazetteer:
    """Names as they are written, each with its meanings: countries, national towns, the largest."""

    def __init__(self, country: str, languages: tuple[str, ...]) -> None:
        from babel import Locale, localedata

        self.country, self.languages = country.upper(), languages
        self.names: dict[str, tuple[GazetteerEntry, ...]] = {}
        self._towns: list[Place] = []
        locales = [Locale(code) for code in (*languages, "en") if localedata.exists(code)]
        for name, entry in self._countries([locale.territories for locale in locales]):
            self._add(name, entry)
        exonyms = {zone.get("city") for locale in locales for zone in locale.time_zones.values()}
        national = geonames.towns_of(self.country) if self.country else ()
        foreign = (r for r in geonames.large_cities() if r["countrycode"] != self.country)
        for records in (national, foreign):
            for record in sorted(records, key=lambda record: -record["population"]):
                self._add_town(record, exonyms)

    def at(self, point: Point) -> Place:
        """A point, under the name of the town that it is in."""
        latitudes, towns = self._by_latitude
        reach = TOWN_RADIUS_KM / _KM_A_DEGREE
        first, last = (bisect_left(latitudes, point.latitude + by) for by in (-reach, reach))
        distances = ((point.km_to(centre), town) for centre, town in towns[first:last])
        km, town = min(distances, default=(0, None))
        if town is None or km > TOWN_RADIUS_KM:
            return Place("", "", *point)
        return town._replace(latitude=point.latitude, longitude=point.longitude)

    @cached_property
    def by_word(self) -> dict[str, tuple[str, ...]]:
        """The names, under the longest of their capitalised words."""
        found: dict[str, tuple[str, ...]] = {}
        for name in self.names:
            if words := CAPITALISED.findall(name):
                word = words[0] if len(words) == 1 else max(words, key=len)
                found[word] = (*found.get(word, ()), name)
        return found

    @cached_property
    def _by_latitude(self) -> tuple[list[float], list[tuple[Point, Place]]]:
        towns = sorted((town.point, town) for town in self._towns if town.point)
        return [centre.latitude for centre, _ in towns], towns

    def _countries(
        self, translations: list[Mapping[str, str]]
    ) -> Iterator[tuple[str, GazetteerEntry]]:
        for record in geonames.countries():
            code = record["iso"]
            place = Place(record["name"].strip(), code)
            entry = GazetteerEntry(place, record["population"], code == self.country, True)
            for name in {place.name, *(each.get(code, place.name) for each in translations)}:
                yield name, entry

    def _add_town(self, record: geonames.Record, exonyms: set[str | None]) -> None:
        name, country, population = record["name"], record["countrycode"], record["population"]
        place = Place(name, country, record["latitude"], record["longitude"], record["geonameid"])
        self._towns.append(place)
        is_national = country == self.country
        is_known = population >= (_KNOWN_AT_HOME if is_national else _KNOWN_ABROAD)
        entry = GazetteerEntry(place, population, is_national, is_known)
        self._add(name, entry)
        # GeoNames does not say which language another name is in, and many are nicknames or codes.
        rare = entry._replace(is_well_known=False) if is_known else entry
        for other in record.get("alternatenames", ()):
            if other != name and (is_national or _may_be_exonym(other)) and not other.isupper():
                is_usual = other in exonyms or (
                    is_national and (population >= _MANY_NAMES or other[:4] == name[:4])
                )
                self._add(other, entry if is_usual else rare)

    def _add(self, name: str, entry: GazetteerEntry) -> None:
        if len(name) > 1:
            self.names[name] = (*self.names.get(name, ()), entry)


def _may_be_exonym(name: str) -> bool:
    return len(name) > 3 and name[0].isupper() and name[0] < _FIRST_ALPHABETS


@lru_cache(maxsize=4)
def gazetteer(country: str, languages: tuple[str, ...]) -> Gazetteer:
    return Gazetteer(country, languages)
