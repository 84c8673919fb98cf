"""Search by words and dates. Ask through `view.search`, a `Searcher` bound to the view's gate."""

from archiver.search.answers import Facets, Hit, Results, Tally, Trend, TrendPoint
from archiver.search.question import Interval, Order, Question, is_url
from archiver.search.searcher import Searcher

__all__ = [
    "Facets",
    "Hit",
    "Interval",
    "Order",
    "Question",
    "Results",
    "Searcher",
    "Tally",
    "Trend",
    "TrendPoint",
    "is_url",
]
