"""Choosing the plans of a search in order of relevance."""

from archiver.model.rules import AccessFilter
from archiver.search.backends.snapshot import IndexSnapshot
from archiver.search.index import SearchIndex
from archiver.search.query.request import SearchQuery
from archiver.search.ranking.partial import PartialPlan, is_question, plain_words
from archiver.search.ranking.plan import QueryPlan


def exact_plan(
    index: SearchIndex, access_filter: AccessFilter, snapshot: IndexSnapshot, query: SearchQuery
) -> QueryPlan:
    """For the pages that match the whole query."""
    if index.settings.model and is_question(query.text):
        from archiver.search.ranking.meaning import FusedPlan, vector_store

        if store := vector_store(index):
            return FusedPlan(index, access_filter, snapshot, query, store)
    return QueryPlan(index, access_filter, snapshot, query)


def wider_plan(
    index: SearchIndex, access_filter: AccessFilter, snapshot: IndexSnapshot, query: SearchQuery
) -> QueryPlan | None:
    """For the pages that follow them if they are few. None if the query stays exact."""
    if index.settings.model and plain_words(query.text):
        from archiver.search.ranking.meaning import MeaningPlan, vector_store

        if store := vector_store(index):
            return MeaningPlan(index, access_filter, snapshot, query, store)
    return PartialPlan(index, access_filter, snapshot, query) if is_question(query.text) else None
