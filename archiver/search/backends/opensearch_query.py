"""Translating clauses into OpenSearch queries."""

from typing import Any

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
from archiver.search.backends.fields import IndexField

Json = dict[str, Any]

#: The distinct terms of WORDS as a column, since OpenSearch lists terms only from one.
LISTED_WORDS = "listed_words"


def with_priors(clause: Clause) -> Json:
    factor = {"field": IndexField.PRIOR}
    return {"function_score": {"query": query(clause), "field_value_factor": factor}}


def unscored(clause: Clause) -> Json:
    return {"bool": {"filter": query(clause)}}


def query(clause: Clause) -> Json:
    match clause:
        case Occurs(field, (term,), weight):
            return {"term": {field: {"value": term, "boost": weight}}}
        case Occurs(field, terms, weight, slop):
            phrase = {"query": " ".join(terms), "slop": slop, "boost": weight}
            return {"match_phrase": {field: phrase}}
        case OneOf(field, values, weight):
            return _constant({"terms": {field: list(values)}}, weight)
        case Between(field, low, high):
            return _constant({"range": {field: {"gte": low, "lte": high}}}, 0)
        case StartsWith(field, prefix, weight):
            return _constant({"prefix": {field: prefix}}, weight)
        case Resembles(field, term, edits):
            fuzzy = {"value": term, "fuzziness": edits, "rewrite": "constant_score"}
            return {"fuzzy": {field: fuzzy}}
        case Either(()):
            return {"match_none": {}}
        case Either(choices):
            return {"bool": {"should": list(map(query, choices)), "minimum_should_match": 1}}
        case All(required, excluded, bonuses):
            parts = {
                "must": list(map(query, required)) or [{"match_all": {"boost": 0}}],
                "must_not": list(map(query, excluded)),
                "should": list(map(query, bonuses)),
            }
            return {"bool": parts}
    raise AssertionError(clause)


def _constant(inner: Json, score: float) -> Json:
    return {"constant_score": {"filter": inner, "boost": score}}
