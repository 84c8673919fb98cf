"""The front page, and browsing by site and by category."""

from flask import Blueprint, abort
from flask.typing import ResponseReturnValue

from archiver.model.capture import Selection
from archiver.search.query.request import SearchQuery
from archiver.search.results.types import FacetCount
from archiver.urls import KeyRange, Match, key_ranges, site, typed_url
from replay.common.charts import year_bars
from replay.common.context import visit
from replay.portal import parameters
from replay.portal.theme import render

SITES_A_PAGE = 60
#: Search pages through 10,000 sites at most. The others are found by their names.
LAST_PAGE = 166
PAGES_A_PAGE = 25

pages = Blueprint("browsing", __name__)


@pages.get("/")
def home() -> str:
    searcher = visit().view.search
    everything = searcher.search(SearchQuery(), limit=1, facets=True)
    return render(
        "home.html",
        everything=everything,
        years=year_bars((counts.value, counts.count) for counts in everything.facets.years),
        categories=_children(searcher.categories(), ""),
    )


@pages.get("/sites")
def sites() -> str:
    searcher = visit().view.search
    category, page = parameters.text("category"), parameters.page(LAST_PAGE)
    categories = searcher.categories()
    if category and category not in {counts.value for counts in categories}:
        abort(404)
    found = searcher.sites(
        _name_part(parameters.text("name")),
        category=category or None,
        offset=(page - 1) * SITES_A_PAGE,
        limit=SITES_A_PAGE + 1,
    )
    return render(
        "sites.html",
        category=category,
        categories=_children(categories, category),
        sites=found[:SITES_A_PAGE],
        page=page,
        more=len(found) > SITES_A_PAGE and page < LAST_PAGE,
    )


@pages.get("/site")
def one_site() -> ResponseReturnValue:
    """A site's pages in the order of their addresses, continuing `after` a key."""
    view, host = visit().view, site(typed_url(parameters.url("host")))
    after = parameters.text("after")
    start = KeyRange.exactly(after).high if after else ""
    keys = tuple(KeyRange(max(r.low, start), r.high) for r in key_ranges(host, Match.HOST))
    found = view.pages(Selection(keys=keys), PAGES_A_PAGE + 1)
    facets = view.search.search(SearchQuery(sites=(host,)), limit=1, facets=True).facets
    page = render(
        "site.html",
        host=host,
        listed=[(capture, view.search.describe(capture)) for capture in found[:PAGES_A_PAGE]],
        more=len(found) > PAGES_A_PAGE,
        years=year_bars((counts.value, counts.count) for counts in facets.years),
    )
    return page, 200 if found or facets.years else 404


def _name_part(typed: str) -> str:
    """The start of a site's name, from what may be a whole address."""
    return typed.lower().rpartition("://")[2].partition("/")[0].removeprefix("www.")


def _children(categories: list[FacetCount], parent: str) -> list[FacetCount]:
    return [counts for counts in categories if counts.value.rpartition("/")[0] == parent]
