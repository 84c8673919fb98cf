"""The titles and dates of pages that only a reading room may read, where a rule lists them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from archiver.model.rules import AccessFilter, Restriction
from archiver.search.backends.clauses import EVERYTHING, NOTHING, Clause, both, without
from archiver.search.backends.snapshot import EngineMatch
from archiver.search.index import SearchIndex
from archiver.search.query.access_clauses import AccessClauses
from archiver.search.query.request import SearchQuery, SortOrder
from archiver.search.query.rule_clauses import keys_in
from archiver.search.query.syntax import FilterTerm, Node, Phrase, Word, WordScope
from archiver.search.query.version import PageVersion
from archiver.search.ranking import ordering
from archiver.search.ranking.plan import QueryPlan
from archiver.search.ranking.scoring import Scoring
from archiver.urls import key_ranges

#: The other filters would tell what a page says: its links, its places and its language.
_FILTERS = ("site", "category", "type", "crawl", "collection")
_READ_AT_ONCE = 100


@dataclass(frozen=True, slots=True)
class ListedPage:
    """All that a visitor may know of a listed capture."""

    url: str
    timestamp: str
    title: str


class TitlePlan(QueryPlan):
    """A query that matches titles and addresses alone. To match a page's text would reveal it."""

    def _clause(self, node: Node, scoring: Scoring, idf: float | None = None) -> Clause:
        if isinstance(node, Word | Phrase) and node.scope is WordScope.ANYWHERE:
            node = replace(node, scope=WordScope.TITLE)
        elif isinstance(node, FilterTerm) and node.name not in _FILTERS:
            return NOTHING
        return super()._clause(node, scoring, idf)


class ListedPages:
    """Finds the pages that are hidden from a visitor by no rules but those that list them."""

    def __init__(self, index: SearchIndex, access_filter: AccessFilter) -> None:
        self._index, self._readable = index, access_filter
        self._listable = access_filter.at_least(Restriction.READING_ROOM)

    def search(self, query: SearchQuery, *, offset: int = 0, limit: int = 10) -> list[ListedPage]:
        """Each page once, the newest first. An order by relevance would depend on the text."""
        if not (plan := self._plan(query, EVERYTHING)):
            return []
        matches = ordering.in_order(plan, SortOrder.NEWEST, EVERYTHING, _READ_AT_ONCE)
        chosen = islice(ordering.each_page_once(matches), offset, offset + limit)
        return [dates[-1] for dates in self._captures(plan, list(chosen))]

    def of_url(self, url: str, limit: int = 50) -> list[ListedPage]:
        """The latest captures of one URL, the newest first."""
        if not (plan := self._plan(SearchQuery(), keys_in(key_ranges(url)))):
            return []
        matches = islice(ordering.in_order(plan, SortOrder.NEWEST, EVERYTHING, limit), limit)
        every = [each for dates in self._captures(plan, list(matches)) for each in dates]
        return sorted(every, key=lambda each: each.timestamp, reverse=True)[:limit]

    def _plan(self, query: SearchQuery, among: Clause) -> QueryPlan | None:
        if self._listable is self._readable:
            return None
        plan = TitlePlan(self._index, self._listable, self._index.snapshot(), query)
        readable = AccessClauses.of(self._readable, plan.snapshot).during(plan.window)
        plan.matching = both(plan.matching, among, without(readable))
        return plan

    def _captures(self, plan: QueryPlan, matches: Sequence[EngineMatch]) -> list[list[ListedPage]]:
        versions = (PageVersion.decode(record) for record, _ in plan.snapshot.load(matches))
        listed = (
            [
                ListedPage(each.url, each.timestamp, version.title)
                for each in version.visible_captures(self._listable, plan.window)
            ]
            for version in versions
        )
        return list(filter(None, listed))
