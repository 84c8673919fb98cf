"""The places of a query's best pages."""

from collections import Counter
from dataclasses import dataclass

from archiver.model.places import Place
from archiver.search.query.request import SortOrder
from archiver.search.query.version import PageVersion
from archiver.search.ranking import ordering
from archiver.search.ranking.plan import QueryPlan

MAX_PAGES = 1000
#: Points outside any town are one place if they agree to so many decimals: about a kilometre.
_DECIMALS = 2


@dataclass(frozen=True, slots=True)
class ResultPlaces:
    """Places with their numbers of pages, the commonest first."""

    #: Towns, and points outside any town.
    points: tuple[tuple[Place, int], ...]
    #: By ISO 3166 code. A page counts for a country that it names, or has a town in.
    countries: tuple[tuple[str, int], ...]
    #: How many pages were looked at, and whether more match.
    pages: int
    more: bool


def result_places(plan: QueryPlan) -> ResultPlaces:
    ranked = ordering.best_pages(plan, SortOrder.RELEVANCE, MAX_PAGES + 1, None)
    points, countries = Counter[object](), Counter[str]()
    first: dict[object, Place] = {}
    for record, _ in plan.snapshot.load(ranked[:MAX_PAGES]):
        version = PageVersion.decode(record)
        if version.visible_captures(plan.visible.access_filter, plan.window):
            own = {_identity(place): place for place in version.places if place.point}
            for identity, place in own.items():
                first.setdefault(identity, place)
            points.update(own.keys())
            countries.update(sorted({place.country for place in version.places} - {""}))
    return ResultPlaces(
        points=tuple((first[identity], count) for identity, count in points.most_common()),
        countries=tuple(countries.most_common()),
        pages=min(len(ranked), MAX_PAGES),
        more=len(ranked) > MAX_PAGES,
    )


def _identity(place: Place) -> object:
    return place.geonameid or tuple(round(angle, _DECIMALS) for angle in place.point or ())
