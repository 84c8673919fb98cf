"""Views of a query's results for researchers: the list as CSV, and its hubs and authorities."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from flask import Blueprint, Response, request

from archiver.model.capture import Selection
from archiver.model.dates import parse_range, readable
from archiver.model.pictures import PictureSize
from archiver.search.query.request import SortOrder
from archiver.urls import key_ranges
from replay.common.context import context
from replay.portal import parameters
from replay.portal.downloads import MAX_ROWS, csv_file
from replay.portal.searching import requested_query
from replay.portal.theme import render

_LISTED = 15
_HIT_FIELDS = ("url", "title", "site", "type", "language", "size", "versions", "sha256")
_CAPTURE_FIELDS = ("url", "status", "mime", "sha256")
_PICTURE_FIELDS = ("url", "mime", "width", "height", "size", "sha256", "page_url")
_PAGE_FIELDS = ("url", "title", "is_result", "hub", "authority")

pages = Blueprint("research", __name__)


@pages.get("/search.csv")
def results_csv() -> Response:
    order = request.args.get("order", SortOrder.RELEVANCE, type=SortOrder)
    hits = context().view.search.hits(requested_query(), order=order, best_snippets=False)
    return _dated_csv("results.csv", _HIT_FIELDS, islice(hits, MAX_ROWS))


@pages.get("/images.csv")
def pictures_csv() -> Response:
    order = request.args.get("order", SortOrder.RELEVANCE, type=SortOrder)
    sizes = request.args.getlist("size", type=PictureSize)
    hits = context().view.pictures.hits(requested_query(), sizes=sizes, order=order)
    return _dated_csv("pictures.csv", _PICTURE_FIELDS, islice(hits, MAX_ROWS))


@pages.get("/history.csv")
def history_csv() -> Response:
    since, until = parse_range(*parameters.date_range())
    selection = Selection(keys=key_ranges(parameters.url()), since=since, until=until)
    captures = context().view.captures(selection)
    return _dated_csv("history.csv", _CAPTURE_FIELDS, islice(captures, MAX_ROWS))


@pages.get("/hubs")
def hubs() -> str:
    query = requested_query()
    graph = context().view.search.graph(query)
    return render("hubs.html", query=query.text, graph=graph, listed=_LISTED)


@pages.get("/hubs/pages.csv")
def graph_pages_csv() -> Response:
    graph = context().view.search.graph(requested_query())
    return _dated_csv("pages.csv", _PAGE_FIELDS, graph.pages)


@pages.get("/hubs/links.csv")
def graph_links_csv() -> Response:
    graph = context().view.search.graph(requested_query())
    return csv_file("links.csv", ("source", "target"), graph.links)


def _dated_csv(name: str, columns: tuple[str, ...], items: Iterable[Any]) -> Response:
    """Each row ends with its capture's date and permanent address."""
    links = context().links
    rows = (
        (
            *(getattr(item, column) for column in columns),
            readable(item.timestamp),
            links.replay(item.url, item.timestamp),
        )
        for item in items
    )
    return csv_file(name, (*columns, "date", "replay"), rows)
