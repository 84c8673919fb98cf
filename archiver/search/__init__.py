"""The read side of search. `view.search` is a `Searcher` with the view's access filter."""

from archiver.search.index import SearchIndex
from archiver.search.query.request import SearchQuery, SortOrder, TrendInterval, is_url
from archiver.search.results.types import FacetCount, Facets, Hit, SearchResults, Trend, TrendPoint
from archiver.search.searcher import Searcher

__all__ = [
    "FacetCount",
    "Facets",
    "Hit",
    "SearchIndex",
    "SearchQuery",
    "SearchResults",
    "Searcher",
    "SortOrder",
    "Trend",
    "TrendInterval",
    "TrendPoint",
    "is_url",
]
