"""The entry point of search: every kind of query, under one visitor's access filter."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, islice

from archiver.access.view import CaptureView
from archiver.errors import Blocked, UsageError
from archiver.model.capture import Capture, Selection
from archiver.model.dates import parse_range
from archiver.model.renderings import texts, texts_digest
from archiver.model.rules import AccessFilter
from archiver.search.backends import fields
from archiver.search.backends.clauses import EVERYTHING, OneOf, both, without
from archiver.search.backends.fields import IndexField
from archiver.search.backends.snapshot import EngineMatch, IndexSnapshot
from archiver.search.index import SearchIndex
from archiver.search.places.filters import unknown_places
from archiver.search.query import syntax
from archiver.search.query.access_clauses import AccessClauses
from archiver.search.query.capture_range import ALWAYS, CaptureRange
from archiver.search.query.request import (
    SearchQuery,
    SortOrder,
    TrendInterval,
    could_be_url,
    is_url,
)
from archiver.search.query.rule_clauses import keys_in
from archiver.search.query.version import PageVersion, StoredText
from archiver.search.ranking import ordering
from archiver.search.ranking.choice import exact_plan, wider_plan
from archiver.search.ranking.partial import FEW_PAGES, QUESTION_WORDS, plain_words
from archiver.search.ranking.plan import QueryPlan
from archiver.search.results import browsing, counting, suggestions, trends
from archiver.search.results.counting import PageSample
from archiver.search.results.hits import hits_of, mark_more_from_site
from archiver.search.results.hubs import QueryGraph, query_graph
from archiver.search.results.new_pages import new_pages
from archiver.search.results.places import ResultPlaces, result_places
from archiver.search.results.sightings import Sighting, sightings_of
from archiver.search.results.texts import TextReader
from archiver.search.results.types import FacetCount, Facets, Hit, SearchResults, Trend
from archiver.storage import categories
from archiver.urls import typed_url

#: The limit of paging. `Searcher.hits` has no limit.
MOST_HITS = 10_000
_STREAMED_AT_ONCE = 200


class Searcher:
    """Runs queries on the search index, and returns only what an access filter allows."""

    def __init__(self, index: SearchIndex, access_filter: AccessFilter) -> None:
        self._index = index
        self._access_filter = access_filter
        self._captures = CaptureView(index.storage, access_filter)
        self._texts = TextReader(self._captures, index.extraction)

    def search(
        self,
        query: SearchQuery | str,
        *,
        offset: int = 0,
        limit: int = 10,
        per_site: int | None = None,
        order: SortOrder = SortOrder.RELEVANCE,
        facets: bool = False,
        explain: bool = False,
    ) -> SearchResults:
        """A page of results: for each matching page, its best version within the dates.

        `per_site` applies across all the pages of results, unless the query names a single site.
        A question that few pages match goes on with partial matches, in order of relevance only.
        With a model, any plain query goes on with the pages that are near to it in meaning.
        """
        _check_paging(offset, limit, MOST_HITS)
        query = SearchQuery(query) if isinstance(query, str) else query
        planning = self._index, self._access_filter, self._index.snapshot(), query
        plan = exact_plan(*planning) if order is SortOrder.RELEVANCE else QueryPlan(*planning)
        end = offset + limit
        per_site = None if plan.is_single_site else per_site or None
        top = ordering.first_round(plan, order, end + 1)
        ranked = ordering.best_pages(plan, order, end + 1, per_site, top)
        hits = list(hits_of(plan, ranked[offset:end], self._texts, order, explain=explain))
        sample = PageSample.of(plan.snapshot, plan.clause, facets=facets, top=top)
        full, widest = len(ranked), plan
        has_room = top and limit and full <= end and sample.total < FEW_PAGES
        if has_room and (wider := wider_plan(*planning)):
            widest = wider
            ranked = ordering.best_pages(widest, order, end + 1, per_site, before=ranked)
            hits += hits_of(widest, ranked[max(offset, full) : end], self._texts, explain=explain)
        if per_site:
            hits = mark_more_from_site(widest, hits, ranked, per_site, top.matches if top else ())
        return SearchResults(
            hits=tuple(hits),
            total=max(sample.total, full),
            exact=sample.scale == 1,
            more=len(ranked) > end and end < MOST_HITS,
            facets=sample.facets(plan) if facets and full else Facets(),
            shortened=plan.shortened,
            invalid_dates=plan.invalid_dates,
        )

    def count(self, query: SearchQuery | str, *, versions: bool = False) -> int:
        """Exactly how many pages match, or how many versions."""
        plan = self._plan(query)
        if versions:
            return plan.snapshot.count(plan.clause)
        return counting.count_pages(plan.snapshot, plan.clause)

    def hits(
        self,
        query: SearchQuery | str,
        *,
        versions: bool = False,
        order: SortOrder = SortOrder.RELEVANCE,
        explain: bool = False,
        best_snippets: bool = True,
    ) -> Iterator[Hit]:
        """Every matching page, or every matching version, streamed in order.

        Without `best_snippets` no capture is read, and a snippet may miss the query's words.
        """
        plan, texts = self._plan(query), self._texts if best_snippets else None
        matches = ordering.in_order(plan, order, EVERYTHING, 1000)
        matches = matches if versions else ordering.each_page_once(matches)
        while batch := list(islice(matches, _STREAMED_AT_ONCE)):
            yield from hits_of(plan, batch, texts, order, explain=explain)

    def new_pages(self, query: SearchQuery | str, limit: int = 50) -> list[Hit]:
        """The pages that most lately began to match, each as its first matching capture."""
        plan = self._plan(query)
        return list(hits_of(plan, new_pages(plan, limit), None, SortOrder.OLDEST))

    def sightings(self, query: SearchQuery | str) -> Iterator[Sighting]:
        """Every matching version with its matching captures, in no order and in bounded memory."""
        return sightings_of(self._plan(query))

    def places(self, query: SearchQuery | str) -> ResultPlaces:
        """The places of the best matching pages, for a map."""
        return result_places(self._plan(query))

    def unknown_places(self, text: str) -> tuple[str, ...]:
        """A query's `place:` and `near:` filters that name no place, and so match nothing."""
        return unknown_places(text, self._index.places)

    def url_meant(self, text: str) -> str | None:
        """The URL whose history a query asks for. `a.pt` is one only if it is archived."""
        if not could_be_url(text):
            return None
        url = typed_url(text)
        if is_url(text):
            return url
        return url if self._captures.count(Selection.typed(url)) else None

    def suggest(self, text: str, limit: int = 8) -> list[str]:
        """Whole queries that complete the last word, and that have results."""
        if len(text) > syntax.MAX_LENGTH or not (word := suggestions.last_word(text)):
            return []
        before = text[: word.start()]
        # What follows an OR need not be on the same page as what comes before it.
        context = "" if before.rstrip().endswith(" OR") else before.rstrip("-")
        plan = self._plan(context)
        among = plan.visible.during() if plan.matches_nothing else plan.clause
        return [
            before + found
            for found in suggestions.completions(plan.snapshot, word[0], among, limit)
        ]

    def did_you_mean(self, text: str) -> str | None:
        """The query with its unknown or very rare words corrected, if it then finds more."""
        snapshot = self._index.snapshot()
        corrected = text = text[: syntax.MAX_LENGTH]

        def count(query: str) -> int:
            return snapshot.count(self._plan(query, snapshot).clause)

        for word in reversed(suggestions.correctable(text)):
            uses = count(word[0])
            if uses and not count(f'"{word[0]}"'):
                # No page has the word itself, so its stem may be another word's by chance.
                uses = math.ceil(uses / 10)
            if better := suggestions.correction(
                snapshot, self._texts, word[0], uses, self._visible(snapshot).during()
            ):
                corrected = corrected[: word.start()] + better + corrected[word.end() :]
        return corrected if corrected != text and count(corrected) > count(text) else None

    def with_fewer_words(self, query: SearchQuery) -> list[str]:
        """For a short query of plain words, those with one word less that have results."""
        typed, snapshot = plain_words(query.text), self._index.snapshot()
        if not 1 < len(typed) < QUESTION_WORDS:
            return []
        shorter = dict.fromkeys(" ".join(kept) for kept in combinations(typed, len(typed) - 1))
        is_stop_word = self._index.lexicon().is_stop_word
        return [
            text
            for text in shorter
            if not all(map(is_stop_word, syntax.wanted(syntax.parse(text).tree)))
            and snapshot.count(self._plan(replace(query, text=text), snapshot).clause)
        ]

    def graph(self, query: SearchQuery | str) -> QueryGraph:
        """The query's best pages and their neighbours, scored as hubs and as authorities."""
        return query_graph(self._plan(query), self._texts)

    def similar(self, capture: Capture, limit: int = 10) -> list[Hit]:
        """Other pages that share this one's distinctive words. Copies of it are left out."""
        snapshot = self._index.snapshot()
        if not (matches := self._version_of(capture, snapshot)):
            return []
        ((record, text),) = snapshot.load(matches)
        version = PageVersion.decode(record)
        (whole,) = self._texts.whole([(version, StoredText.decode(text))])
        words = suggestions.distinctive_words(snapshot, version, whole.body)
        plan = self._plan(" OR ".join(words), snapshot)
        content = fields.content_label(capture.sha256 or "")
        itself = OneOf(IndexField.PAGE, [matches[0].page]), OneOf(IndexField.CONTENT, [content])
        plan.matching = both(plan.matching, without(*itself))
        best = ordering.best_pages(plan, SortOrder.RELEVANCE, limit, None)
        return list(hits_of(plan, best, self._texts))

    def linking_to(self, url: str, *, offset: int = 0, limit: int = 10) -> SearchResults:
        """The pages that link to a URL, under any spelling of it."""
        return self.search(SearchQuery(links=(typed_url(url),)), offset=offset, limit=limit)

    def trend(
        self,
        terms: Sequence[str],
        *,
        by: TrendInterval = TrendInterval.YEAR,
        series: str | None = None,
        since: str | None = None,
        until: str | None = None,
        exact: bool = False,
        among: SearchQuery | None = None,
    ) -> Trend:
        """For each period, how many pages were seen and how many of them match each query.

        The filters of `among` narrow both numbers.
        """
        if len(terms) > trends.MAX_TERMS:
            raise UsageError(f"A trend takes at most {trends.MAX_TERMS} terms.")
        window = ALWAYS.between(*parse_range(since, until))
        if series:
            window = window.within([fields.series_label(series)])
        snapshot = self._index.snapshot()
        queries = (replace(among or SearchQuery(), text=term) for term in ("", *terms))
        whole, *plans = (self._plan(query, snapshot, window) for query in queries)
        return trends.trend(whole, terms, plans, TrendInterval(by), exact=exact)

    def text(self, capture: Capture) -> str:
        """A capture's text, with a line for each block and its menus last; empty if it has none."""
        snapshot = self._index.snapshot()
        stored = [
            StoredText.decode(t) for _, t in snapshot.load(self._version_of(capture, snapshot))
        ]
        # The index leaves out error pages and the like, and has only the opening of a long text.
        text = stored[0] if stored and stored[0].is_whole else self._texts.extracted(capture)
        return "\n".join(filter(None, (text.body, text.menus)))

    def describe(self, capture: Capture) -> Hit | None:
        """A capture as a hit, for its title, language and opening words, if it is indexed."""
        plan = self._plan("", window=ALWAYS.between(capture.timestamp, capture.timestamp))
        return next(hits_of(plan, self._version_of(capture, plan.snapshot), self._texts), None)

    def sites(
        self, prefix: str = "", *, category: str | None = None, offset: int = 0, limit: int = 50
    ) -> list[FacetCount]:
        """The sites whose names have this prefix, with their numbers of versions, largest first."""
        _check_paging(offset, limit, browsing.MAX_SITES)
        snapshot = self._index.snapshot()
        among = self._visible(snapshot).during()
        if category:
            among = both(among, keys_in(categories.load(self._index.storage).keys(category)))
        return browsing.sites(snapshot, among, prefix, offset + limit)[offset:]

    def categories(self) -> list[FacetCount]:
        """Each category that has visible pages, as a path, with the number of its sites."""
        known, snapshot = categories.load(self._index.storage), self._index.snapshot()
        return browsing.categories(snapshot, self._visible(snapshot).during(), known)

    def _visible(self, snapshot: IndexSnapshot) -> AccessClauses:
        return AccessClauses.of(self._access_filter, snapshot)

    def _plan(
        self,
        query: SearchQuery | str,
        snapshot: IndexSnapshot | None = None,
        window: CaptureRange = ALWAYS,
    ) -> QueryPlan:
        query = SearchQuery(query) if isinstance(query, str) else query
        return QueryPlan(
            self._index, self._access_filter, snapshot or self._index.snapshot(), query, window
        )

    def _version_of(self, capture: Capture, snapshot: IndexSnapshot) -> list[EngineMatch]:
        if not self._access_filter.admits(capture):
            raise Blocked(f"Access to {capture.url} is restricted.")
        rendered = texts_digest(texts(self._captures.renderings(capture)))
        label = fields.version_label(capture.urlkey, capture.sha256 or "", rendered)
        return list(snapshot.ranked(OneOf(IndexField.VERSION, [label]), 2))[:1]


def _check_paging(offset: int, limit: int, most: int) -> None:
    if offset < 0 or limit < 0 or offset + limit > most:
        raise UsageError(f"Only the first {most:,} can be paged. Narrow the search.")
