"""The filters `place:NAME` and `near:LAT,LON,KM`."""

import re
from collections import defaultdict
from functools import lru_cache

from archiver.extract.places.finder import PlaceFinder
from archiver.extract.places.gazetteer import GazetteerEntry
from archiver.model.places import Place, Point
from archiver.search.analysis.words import fold, words
from archiver.search.backends.clauses import NOTHING, Clause, one_of
from archiver.search.backends.fields import IndexField
from archiver.search.places.terms import circle_terms, place_term
from archiver.search.query.syntax import filter_terms

DEFAULT_KM = 10

_NUMBER = r"\s*([-+]?[0-9]{1,5}(?:\.[0-9]{1,20})?)\s*"
_CIRCLE = re.compile(rf"{_NUMBER},{_NUMBER}(?:,{_NUMBER}(?:km)?)?", re.I)


def place_filter(name: str, value: str, finder: PlaceFinder) -> Clause:
    """It is `NOTHING` if the value is no known place, or no circle."""
    if name == "place":
        return one_of(IndexField.PLACES, sorted(map(place_term, _meant(value, finder))))
    if not (found := _CIRCLE.fullmatch(value)):
        return NOTHING
    centre, km = Point(float(found[1]), float(found[2])), float(found[3] or DEFAULT_KM)
    return one_of(
        IndexField.PLACES, circle_terms(centre, km) if centre.is_valid and km >= 0 else ()
    )


def unknown_places(query: str, finder: PlaceFinder) -> tuple[str, ...]:
    return tuple(
        f"{term.name}:{term.value}"
        for term in filter_terms(query)
        if term.name in ("place", "near") and place_filter(term.name, term.value, finder) == NOTHING
    )


def _meant(typed: str, finder: PlaceFinder) -> set[Place]:
    """The places of this name in the country that follows it, or else in the likeliest one."""
    known = _by_folded_name(finder)
    if entries := known.get(_folded(typed)):
        best = min(entries, key=_preference).place
        if not best.geonameid:
            return {best}
        countries = {best.country}
    else:
        name, _, country = typed.rpartition(",")
        entries = known.get(_folded(name), [])
        named = (entry.place for entry in known.get(_folded(country), ()))
        countries = {place.country for place in named if not place.geonameid}
    return {e.place for e in entries if e.place.geonameid and e.place.country in countries}


def _preference(entry: GazetteerEntry) -> tuple[bool, bool, int]:
    return bool(entry.place.geonameid), not entry.is_national, -entry.population


def _folded(name: str) -> str:
    return " ".join(map(fold, words(name)))


@lru_cache(maxsize=4)
def _by_folded_name(finder: PlaceFinder) -> dict[str, list[GazetteerEntry]]:
    """A country is also under its code."""
    found: dict[str, list[GazetteerEntry]] = defaultdict(list)
    for name, entries in finder.gazetteer.names.items():
        found[_folded(name)] += entries
        for entry in entries:
            if not entry.place.geonameid:
                found[entry.place.country.lower()].append(entry)
    found.pop("", None)
    return dict(found)
