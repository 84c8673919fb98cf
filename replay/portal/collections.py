"""The published collections."""

from flask import Blueprint, Response, abort, request, send_file

from archiver.model.collection import CuratedCollection
from archiver.search.query.request import SearchQuery
from replay.common.charts import year_bars
from replay.common.context import context
from replay.portal.theme import render

SITES_PER_PAGE = 30

pages = Blueprint("collections", __name__)


@pages.get("/collections")
def listing() -> str:
    return render(
        "collections.html",
        collections=context().view.collections.every(),
        takes_nominations=context().settings.portal.nominations,
    )


@pages.get("/collections/<collection>")
def one_collection(collection: str) -> str:
    view, found = context().view, _published(collection)
    start = max(request.args.get("start", 0, type=int), 0)
    sites, following = view.collections.sites(found, start, SITES_PER_PAGE)
    everything = view.search.search(SearchQuery(collections=(found.name,)), limit=1, facets=True)
    return render(
        "collection.html",
        collection=found,
        sites=[(site, view.search.describe(site.capture)) for site in sites],
        start=start,
        following=following,
        everything=everything,
        years=year_bars((year.value, year.count) for year in everything.facets.years),
        download=view.collections.download(found),
        takes_nominations=context().settings.portal.nominations,
    )


@pages.get("/collections/<collection>.wacz")
def download(collection: str) -> Response:
    made = context().view.collections.download(_published(collection)) or abort(404)
    return send_file(made.path, "application/wacz", as_attachment=True)


def _published(name: str) -> CuratedCollection:
    return context().view.collections.find(name) or abort(404)
