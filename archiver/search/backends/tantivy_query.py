"""Translating clauses into Tantivy queries."""

import math
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import Any

import tantivy
from tantivy import FieldType, Occur, Query

from archiver.search.backends.clauses import (
    All,
    Between,
    Clause,
    Either,
    Occurs,
    OneOf,
    Resembles,
    StartsWith,
)
from archiver.search.backends.fields import ROOT_PARTITION, FieldKind, IndexField

#: In timestamps as numbers, a month. Within it, reading the dates' terms is faster than a scan.
_NARROW = 10**8
#: Tantivy compiles a set of terms anew for each search, which takes half a millisecond at least.
#: So a few terms are looked up one by one, and a large set is worth trimming.
_FEW_TERMS, _MANY_TERMS = 32, 1000
#: Each level of a query copies those below it.
_MAX_NESTED = 40


class TantivyQueryBuilder:
    """Builds the Tantivy query for a clause."""

    def __init__(self, index: tantivy.Index, searcher: tantivy.Searcher) -> None:
        self._index = index
        self._schema = index.schema
        self._searcher = searcher
        #: How many versions hold a term, deleted ones included, as in Tantivy's own statistics.
        self.frequency = lru_cache(maxsize=4096)(searcher.doc_freq)
        self._size = searcher.doc_freq(IndexField.PARTITIONS, ROOT_PARTITION)
        self._present = lru_cache(maxsize=32)(partial(_present, searcher))

    def query(self, clause: Clause, *, scored: bool = False) -> Query:
        return self._query(clause, scored) or Query.empty_query()

    def _query(self, clause: Clause, scored: bool) -> Query | None:
        """None if it plainly matches nothing. Each clause left out saves work in each segment."""
        match clause:
            case Occurs():
                return self._occurs(clause, scored)
            case All():
                return self._all(clause, scored)
            case Either(choices):
                return _boolean(self._each(Occur.Should, choices, scored))
            case OneOf(field, values, weight):
                return _constant(self._one_of(field, list(values)), weight, scored)
            case Between():
                return _constant(self._between(clause), 0, scored)
            case StartsWith(field, prefix, weight):
                return _constant(self._starts_with(field, prefix), weight, scored)
            case Resembles(field, term, edits):
                return Query.fuzzy_term_query(self._schema, field, term, edits)

    def _all(self, clause: All, scored: bool) -> Query | None:
        musts = self._each(Occur.Must, clause.required, scored)
        if len(musts) < len(clause.required):
            return None
        everything = [(Occur.Must, Query.const_score_query(Query.all_query(), 0))]
        query = _boolean((musts or everything) + self._each(Occur.MustNot, clause.excluded, False))
        bonuses = self._each(Occur.Should, clause.bonuses if scored else (), True)
        # Tantivy scores every version of every bonus in a union, but skips through a single one.
        for group in ([bonus] for bonus in bonuses) if len(bonuses) <= _MAX_NESTED else [bonuses]:
            query = query and Query.boolean_query([(Occur.Must, query), *group])
        return query

    def _each(
        self, occur: Occur, clauses: Iterable[Clause], scored: bool
    ) -> list[tuple[Occur, Query]]:
        return [(occur, query) for clause in clauses if (query := self._query(clause, scored))]

    def _occurs(self, clause: Occurs, scored: bool) -> Query | None:
        field, terms = clause.field, clause.terms
        idf = 0.0
        for term in terms:
            if not (count := self.frequency(field, term)):
                return None
            idf += math.log(1 + (self._size - count + 0.5) / (count + 0.5))
        if len(terms) == 1:
            query = Query.term_query(self._schema, field, terms[0], "freq" if scored else "basic")
        else:
            query = Query.phrase_query(self._schema, field, list(terms), clause.slop)
        # The weight replaces the IDF that Tantivy multiplies by.
        return Query.boost_query(query, clause.weight / idf) if scored else query

    def _one_of(self, field: IndexField, values: list[str | int]) -> Query | None:
        if len(values) > _MANY_TERMS and field.kind is FieldKind.LABELS:
            values = self._present(field, tuple(values))
        if len(values) > _FEW_TERMS:
            return Query.term_set_query(self._schema, field, values)
        present = (value for value in values if self.frequency(field, value))
        terms = (Query.term_query(self._schema, field, value, "basic") for value in present)
        return _boolean([(Occur.Should, term) for term in terms])

    def _starts_with(self, field: IndexField, prefix: str) -> Query | None:
        if field is IndexField.SPELLINGS:
            # A word has few spellings, and listing them is faster than compiling a pattern.
            found = self._searcher.terms_with_prefix(field, prefix)
            return self._one_of(field, [term for term, _ in found])
        escaped = "".join(f"\\x{{{ord(letter):x}}}" for letter in prefix)
        return Query.regex_query(self._schema, field, f"{escaped}.*")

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


def _boolean(parts: list[tuple[Occur, Query]]) -> Query | None:
    return Query.boolean_query(parts) if len(parts) > 1 else parts[0][1] if parts else None


def _constant(query: Query | None, score: float, scored: bool) -> Query | None:
    return Query.const_score_query(query, score) if query and scored else query
