"""A map of the places in a query's results."""

import math
from typing import NamedTuple

from flask import Blueprint

from archiver.model.places import Place, Point
from archiver.search.results.places import ResultPlaces
from replay.common.context import context
from replay.common.maps import HEIGHT, WIDTH, MapView
from replay.portal import parameters
from replay.portal.searching import FILTERS, requested_query
from replay.portal.theme import language, link, render

MAX_MARKERS = 300
_MIN_RADIUS, _MAX_RADIUS = 7, 22
#: The room that a label takes, in units of the map.
_LABEL_WIDTH, _LABEL_HEIGHT, _MAX_LABELS = 170, 36, 12

pages = Blueprint("places", __name__)


class MapMarker(NamedTuple):
    """A place on the map."""

    name: str
    pages: int
    #: The query's filter for it.
    term: str
    x: float
    y: float
    radius: float
    has_label: bool


@pages.get("/map")
def result_map() -> str:
    query, (since, until) = parameters.text("q"), parameters.date_range()
    filters = {name: value for name in FILTERS if (value := parameters.text(name))}
    searcher = context().view.search
    found = searcher.places(requested_query())
    country = parameters.text("country")
    points = [
        (place, point, count)
        for place, count in found.points
        if (point := place.point) and country in ("", place.country)
    ][:MAX_MARKERS]
    view = MapView.around([point for _, point, _ in points]) if points else None

    def results(term: str = "") -> str:
        dates = {"from": since, "to": until}
        return link("/search", q=f"{query} {term}".strip(), **dates, **filters)

    return render(
        "map.html",
        query=query,
        filters=filters,
        found=found,
        unknown_places=searcher.unknown_places(query),
        view=view,
        size=(WIDTH, HEIGHT),
        markers=_markers(view, points) if view else [],
        countries=_countries(found),
        country=country,
        results=results,
    )


def _markers(view: MapView, points: list[tuple[Place, Point, int]]) -> list[MapMarker]:
    """The commonest first. Each has a label unless an earlier one's is in the way."""
    markers: list[MapMarker] = []
    labels: list[tuple[float, float]] = []
    zones = language().locale.time_zones
    # GeoNames' own name for a capital is often English, and CLDR translates those of time zones.
    cities = {key.rpartition("/")[2].replace("_", " "): z.get("city") for key, z in zones.items()}
    for place, point, count in points:
        x, y = view.position(point)
        has_label = bool(place.name) and len(labels) < _MAX_LABELS
        has_label &= all(abs(x - a) > _LABEL_WIDTH or abs(y - b) > _LABEL_HEIGHT for a, b in labels)
        labels += [(x, y)] * has_label
        position = f"{point.latitude:.3f},{point.longitude:.3f}"
        term = f'place:"{place.name}, {place.country}"' if place.name else f"near:{position},2"
        name = cities.get(place.name) or place.name or position
        radius = _MAX_RADIUS * math.sqrt(count / max(points[0][2], 10))
        markers.append(
            MapMarker(name, count, term, x, y, round(max(radius, _MIN_RADIUS), 1), has_label)
        )
    return markers


def _countries(found: ResultPlaces) -> list[tuple[str, str, int, bool]]:
    """Each one's code, name and pages, and whether it has a marker."""
    names, marked = language().locale.territories, {place.country for place, _ in found.points}
    return [(code, names.get(code, code), count, code in marked) for code, count in found.countries]
