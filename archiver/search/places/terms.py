"""The terms of `IndexField.PLACES`: towns, countries, and the cells of a quadtree.

A point has a term for its cell at each level, so a circle is one list of terms on either engine.
"""

from collections.abc import Iterable
from functools import lru_cache

from archiver.model.places import Place, Point

#: The smallest cell is 19 m from south to north.
_LEVELS = range(2, 21)
#: A circle's edge is refined until its cells are this share of the radius, or this many.
_TOLERANCE, _MAX_EDGE_CELLS = 0.01, 1500


def place_term(place: Place) -> str:
    return f"g{place.geonameid}" if place.geonameid else f"c{place.country}"


def index_terms(places: Iterable[Place]) -> str:
    return " ".join({term for place in places for term in _terms_of(place)})


@lru_cache(maxsize=2000)
def _terms_of(place: Place) -> tuple[str, ...]:
    terms = [place_term(place), f"c{place.country}"] if place.country else []
    if point := place.point:
        east, north = (point.longitude + 180) / 360, (point.latitude + 90) / 180
        for level in _LEVELS:
            x, y = (min(int(share * 2**level), 2**level - 1) for share in (east, north))
            terms.append(_cell(level, x, y))
    return tuple(terms)


@lru_cache(maxsize=16)
def circle_terms(centre: Point, km: float) -> tuple[str, ...]:
    """Cells that cover the circle, and reach at most 2% of its radius or 50 m beyond it."""
    terms = []
    cells = [(x, y) for x in range(2 ** _LEVELS[0]) for y in range(2 ** _LEVELS[0])]
    for level in _LEVELS:
        width, height, edge = 360 / 2**level, 180 / 2**level, []
        for x, y in cells:
            middle = Point((y + 0.5) * height - 90, (x + 0.5) * width - 180)
            reach, distance = _reach(middle.latitude, width, height), centre.km_to(middle)
            if distance + reach <= km * (1 + 2 * _TOLERANCE) and distance - reach <= km:
                terms.append(_cell(level, x, y))
            elif distance - reach <= km:
                edge.append((x, y))
        if level == _LEVELS[-1] or len(edge) > _MAX_EDGE_CELLS:
            break
        cells = [
            (2 * x + east, 2 * y + north) for x, y in edge for east in (0, 1) for north in (0, 1)
        ]
    return *terms, *(_cell(level, x, y) for x, y in edge)


@lru_cache(maxsize=1000)
def _reach(latitude: float, width: float, height: float) -> float:
    """From the middle of a cell to its furthest corner."""
    corners = (Point(latitude + north, width / 2) for north in (-height / 2, height / 2))
    return max(map(Point(latitude, 0).km_to, corners))


def _cell(level: int, x: int, y: int) -> str:
    return f"{level:x}x{x:x}y{y:x}"
