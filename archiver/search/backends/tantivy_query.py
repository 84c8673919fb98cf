"""Translating clauses into Tantivy queries."""

import math
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import Any

import tantivy
from tantivy import FieldType, Occur, Query

from archiver.search.backends.clauses import All, Between, Clause, Either, Occurs, OneOf, Resembles
from archiver.search.backends.fields import ROOT_PARTITION, FieldKind, IndexField

#: In timestamps as numbers, a month. Within it, reading the dates' terms is faster than a scan.
_NARROW = 10**8
#: Tantivy compiles a set of terms anew for each search, so one this large is worth trimming.
_MANY_TERMS = 1000


class TantivyQueryBuilder:
    """Builds the Tantivy query for a clause."""

    def __init__(self, index: tantivy.Index, searcher: tantivy.Searcher) -> None:
        self._index = index
        self._schema = index.schema
        self._searcher = searcher
        # Tantivy's statistics count deleted versions too, as this does and `num_docs` does not.
        self._size = searcher.doc_freq(IndexField.PARTITIONS, ROOT_PARTITION)
        self._present = lru_cache(maxsize=32)(partial(_present, searcher))

    def query(self, clause: Clause, *, scored: bool = False) -> Query:
        match clause:
            case Occurs():
                return self._occurs(clause, scored)
            case OneOf(field, values, weight):
                return _constant(self._one_of(field, list(values)), weight, scored)
            case Between():
                return _constant(self._between(clause), 0, scored)
            case Resembles(field, term, edits):
                return Query.fuzzy_term_query(self._schema, field, term, edits)
            case Either(choices):
                return Query.boolean_query(self._each(Occur.Should, choices, scored))
            case All(required, excluded, bonuses):
                musts = self._each(Occur.Must, required, scored)
                return Query.boolean_query(
                    (musts or [(Occur.Must, _constant(Query.all_query(), 0, scored))])
                    + self._each(Occur.MustNot, excluded, False)
                    + self._each(Occur.Should, bonuses if scored else (), True)
                )

    def _each(
        self, occur: Occur, clauses: Iterable[Clause], scored: bool
    ) -> list[tuple[Occur, Query]]:
        return [(occur, self.query(clause, scored=scored)) for clause in clauses]

    def _occurs(self, clause: Occurs, scored: bool) -> Query:
        field, terms = clause.field, clause.terms
        if len(terms) == 1:
            query = Query.term_query(self._schema, field, terms[0], "freq")
        else:
            query = Query.phrase_query(self._schema, field, list(terms), clause.slop)
        if not scored:
            return query
        counts = [self._searcher.doc_freq(field, term) for term in terms]
        if not all(counts):
            return Query.empty_query()
        # The weight replaces the IDF that Tantivy multiplies by.
        own = sum(math.log(1 + (self._size - count + 0.5) / (count + 0.5)) for count in counts)
        return Query.boost_query(query, clause.weight / own)

    def _one_of(self, field: IndexField, values: list[str | int]) -> Query:
        if len(values) > _MANY_TERMS and field.kind is FieldKind.LABELS:
            values = self._present(field, tuple(values))
        if len(values) == 1:
            return Query.term_query(self._schema, field, values[0], "basic")
        return Query.term_set_query(self._schema, field, values)

    def _between(self, clause: Between) -> Query:
        field, low, high = clause.field, clause.low, clause.high
        if field.kind is FieldKind.LABELS:
            # Python's binding makes a range of text only through the parser.
            return self._index.parse_query(f"{field}:[{low} TO {high}]")
        narrow = int(high) - int(low) < _NARROW
        return Query.range_query(
            self._schema, field, FieldType.Integer, low, high, use_inverted_index=narrow
        )


def _present(searcher: tantivy.Searcher, field: IndexField, terms: tuple[Any, ...]) -> list[Any]:
    return [term for term in terms if searcher.doc_freq(field, term)]


def _constant(query: Query, score: float, scored: bool) -> Query:
    return Query.const_score_query(query, score) if scored else query
