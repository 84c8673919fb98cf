"""The front page, and browsing by site and by category."""

from flask import Blueprint, abort
from flask.typing import ResponseReturnValue

from archiver.model.capture import Selection
from archiver.search.query.request import SearchQuery
from archiver.search.results.types import FacetCount
from archiver.urls import KeyRange, Match, key_ranges, site, typed_url
from replay.common.charts import year_bars
from replay.common.context import context
from replay.portal import parameters
from replay.portal.theme import render

SITES_PER_PAGE = 60
#: The search engine pages through 10,000 sites at most. The rest are found by name.
LAST_PAGE = 166
URLS_PER_PAGE = 25

pages = Blueprint("browsing", __name__)


@pages.get("/")
def home() -> str:
    searcher = context().view.search
    everything = searcher.search(SearchQuery(), limit=1, facets=True)
    return render(
        "home.html",
        everything=everything,
        years=year_bars((year.value, year.count) for year in everything.facets.years),
        categories=_children(searcher.categories(), ""),
    )


@pages.get("/sites")
def sites() -> str:
    searcher = context().view.search
    category, page = parameters.text("category"), parameters.page(LAST_PAGE)
    categories = searcher.categories()
    if category and category not in {facet.value for facet in categories}:
        abort(404)
    found = searcher.sites(
        _site_prefix(parameters.text("name")),
        category=category or None,
        offset=(page - 1) * SITES_PER_PAGE,
        limit=SITES_PER_PAGE + 1,
    )
    return render(
        "sites.html",
        category=category,
        categories=_children(categories, category),
        sites=found[:SITES_PER_PAGE],
        page=page,
        more=len(found) > SITES_PER_PAGE and page < LAST_PAGE,
    )


@pages.get("/site")
def one_site() -> ResponseReturnValue:
    """A site's pages in URL order, starting `after` a key."""
    view, host = context().view, site(typed_url(parameters.url("host")))
    after = parameters.text("after")
    start = KeyRange.exactly(after).high if after else ""
    keys = tuple(KeyRange(max(r.low, start), r.high) for r in key_ranges(host, Match.HOST))
    found = view.pages(Selection(keys=keys), URLS_PER_PAGE + 1)
    facets = view.search.search(SearchQuery(sites=(host,)), limit=1, facets=True).facets
    listed = [] if after else view.listed.search(SearchQuery(sites=(host,)))
    page = render(
        "site.html",
        host=host,
        listed=[(capture, view.search.describe(capture)) for capture in found[:URLS_PER_PAGE]],
        more=len(found) > URLS_PER_PAGE,
        in_reading_room=listed,
        years=year_bars((year.value, year.count) for year in facets.years),
    )
    return page, 200 if found or facets.years or listed else 404


def _site_prefix(typed: str) -> str:
    """The start of a site's name, from text that may be a whole URL."""
    return typed.lower().rpartition("://")[2].partition("/")[0].removeprefix("www.")


def _children(categories: list[FacetCount], parent: str) -> list[FacetCount]:
    return [facet for facet in categories if facet.value.rpartition("/")[0] == parent]
