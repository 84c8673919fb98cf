"""Searching for pictures, and where else one appears."""

from flask import Blueprint, redirect, request
from flask.typing import ResponseReturnValue

from archiver.model.pictures import PictureSize
from archiver.search.query.request import SortOrder, is_url
from replay.common.context import context
from replay.portal import parameters
from replay.portal.error_pages import find_or_abort
from replay.portal.parameters import InputError
from replay.portal.searching import requested_query
from replay.portal.theme import link, render

PICTURES_PER_PAGE = 24
LAST_PAGE = 400

pages = Blueprint("pictures", __name__)


@pages.get("/images")
def search() -> ResponseReturnValue:
    query = parameters.text("q")
    if is_url(query):
        return redirect(link("/images/copies", url=query))
    try:
        asked = requested_query()
    except InputError as error:
        return render("pictures.html", query=query, mistake=error), 400
    page = parameters.page(LAST_PAGE)
    order = request.args.get("order", SortOrder.RELEVANCE, type=SortOrder)
    results = context().view.pictures.search(
        asked,
        sizes=request.args.getlist("size", type=PictureSize),
        offset=(page - 1) * PICTURES_PER_PAGE,
        limit=PICTURES_PER_PAGE,
        order=order,
    )
    more = results.more and page < LAST_PAGE
    unknown = context().view.search.unknown_places(query)
    return render(
        "pictures.html",
        query=query,
        results=results,
        unknown_places=unknown,
        order=order,
        page=page,
        more=more,
    )


@pages.get("/images/copies")
def copies() -> str:
    capture = find_or_abort(parameters.url(), parameters.capture_date("timestamp"))
    picture, *others = context().view.pictures.copies(capture)
    return render("picture.html", picture=picture, copies=others)
