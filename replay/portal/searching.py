"""The search box, its results, and the advanced form."""

from dataclasses import replace

from flask import Blueprint, Response, current_app, jsonify, redirect, request
from flask.typing import ResponseReturnValue

from archiver.model.capture import Selection
from archiver.model.tracking import without_tracking
from archiver.search.query.request import SearchQuery, SortOrder, could_be_url, is_url
from archiver.search.results.types import SearchResults
from archiver.urls import has_public_suffix, key_ranges, site, typed_url
from replay.common.charts import year_bars
from replay.common.context import context
from replay.portal import advanced_form, other_archives, parameters, players
from replay.portal.downloads import MAX_ROWS
from replay.portal.error_pages import find_or_abort
from replay.portal.parameters import InputError
from replay.portal.theme import link, render

#: The key of the app's `SearchLog`.
LOG = "portal.searchlog"
HITS_PER_PAGE = 10
HITS_PER_SITE = 2
LAST_PAGE = 1000
#: The parameters that narrow a search, in the order of `SearchQuery`'s fields.
FILTERS = ("site", "type", "language", "crawl", "category", "collection")
_IN_THE_FORM = ("site", "type", "language", "category", "collection")
#: Pages of the reading room that are named under the first results.
LISTED_PAGES = 5

pages = Blueprint("searching", __name__)


@pages.get("/search")
def search() -> ResponseReturnValue:
    query, filters = parameters.text("q"), requested_filters()
    since, until = parameters.date_range()
    if not (query or filters or since or until):
        return render("search.html", query="", filters={})
    searcher = context().view.search
    if not filters and (response := _url_response(query, since, until)):
        return response
    asked = requested_query()
    if (choice := other_archives.search_choice(asked)).chosen:
        return other_archives.fused_page(asked, filters, HITS_PER_PAGE, HITS_PER_SITE)
    page = parameters.page(LAST_PAGE)
    order = request.args.get("order", SortOrder.RELEVANCE, type=SortOrder)
    results = searcher.search(
        asked,
        offset=(page - 1) * HITS_PER_PAGE,
        limit=HITS_PER_PAGE,
        per_site=HITS_PER_SITE,
        order=order,
        facets=True,
    )
    if page == 1 and not (filters or "order" in request.args):
        current_app.extensions[LOG].count(query, found=bool(results.total))
    html = render(
        "search.html",
        query=query,
        filters=filters,
        results=results,
        choice=choice,
        unknown_places=searcher.unknown_places(query),
        playable=players.PLAYABLE,
        has_screenshot=context().view.has_screenshot,
        years=year_bars((year.value, year.count) for year in results.facets.years),
        order=order,
        page=page,
        more=results.more and page < LAST_PAGE,
        correction=_correction(query, results, page),
        shorter=() if results.total else searcher.with_fewer_words(asked),
        most_rows=MAX_ROWS,
        listed=context().view.listed.search(asked, limit=LISTED_PAGES) if page == 1 else (),
    )
    return html, players.headers(results.hits, context().links)


def requested_query() -> SearchQuery:
    filters = requested_filters()
    *chosen, collections = [(filters[name],) if name in filters else () for name in FILTERS]
    text, (since, until) = parameters.text("q"), parameters.date_range()
    return replace(SearchQuery(text, since, until, *chosen), collections=collections)


def _url_response(query: str, since: str | None, until: str | None) -> ResponseReturnValue | None:
    """The response to a query that is a URL: `naoexiste.pt` is one, and `node.js` is not."""
    if not could_be_url(query):
        return None
    url, view = typed_url(query), context().view
    spellings = dict.fromkeys((url, without_tracking(url)))
    archived = next(
        (u for u in spellings if view.count(Selection(keys=key_ranges(u)), most=1)), None
    )
    if not (archived or is_url(query) or has_public_suffix(site(url))):
        return None
    current_app.extensions[LOG].count(query, found=archived is not None)
    if not (archived or is_url(query)):
        # It may be a name after all, as ASP.NET is, so the page offers to search for it.
        find_or_abort(url, since or until, words=query.replace('"', ""))
    return redirect(link("/history", url=archived or url, **{"from": since, "to": until}))


@pages.app_errorhandler(InputError)
def _input_error_page(error: InputError) -> ResponseReturnValue:
    """Show an invalid date or URL from any page in the search form, with the error."""
    query = parameters.text("q") or parameters.text("url")
    return render("search.html", query=query, filters=requested_filters(), mistake=error), 400


def requested_filters() -> dict[str, str]:
    return {name: value for name in FILTERS if (value := parameters.text(name))}


def _correction(query: str, results: SearchResults, page: int) -> str | None:
    has_few_hits = query and page == 1 and results.total < HITS_PER_PAGE
    return context().view.search.did_you_mean(query) if has_few_hits else None


@pages.get("/advanced")
def advanced() -> ResponseReturnValue:
    """The advanced form. Submitting it redirects to the equivalent query."""
    if "go" in request.args:
        kept = {name: parameters.text(name) for name in ("from", "to", "order", *FILTERS)}
        query = advanced_form.to_query(
            {name: parameters.text(name) for name in advanced_form.FIELDS}
        )
        return redirect(link("/search", q=query, **kept))
    if query := parameters.text("q"):
        others = {name: value for name, value in request.args.items() if name != "q"}
        return redirect(link("/advanced", **others | advanced_form.to_fields(query)))
    searcher = context().view.search
    facets = searcher.search(SearchQuery(), limit=1, facets=True).facets
    kept = {name: value for name, value in requested_filters().items() if name not in _IN_THE_FORM}
    return render(
        "advanced.html",
        kept=kept,
        facets=facets,
        categories=searcher.categories(),
        collections=context().view.collections.every(),
    )


@pages.get("/suggest")
def suggest() -> Response:
    """Completions, in the form of OpenSearch suggestions."""
    query = request.args.get("q", "")
    return jsonify([query, context().view.search.suggest(query) if query.strip() else []])


@pages.get("/help")
def help_page() -> str:
    return render("help.html", links=context().links)
