"""Clauses as OpenSearch's queries, and the fields as its mapping."""

from typing import Any

from archiver.search.backends.clauses import All, Between, Clause, Either, Occurs, OneOf, Resembles
from archiver.search.backends.fields import FORMAT, FieldKind, IndexField

Json = dict[str, Any]

#: BM25 without the word's rarity, which comes in the boost and so is the same on every shard.
_SIMILARITY = """
double length = doc.length * (double) field.docCount / field.sumTotalTermFreq;
return query.boost * 2.2 * doc.freq / (doc.freq + 1.2 * (0.25 + 0.75 * length));
"""
_TEXT = {"type": "text", "analyzer": "whitespace", "similarity": "weighted"}
_MAPPED: dict[FieldKind, Json] = {
    FieldKind.COUNTED: _TEXT | {"index_options": "freqs"},
    FieldKind.PLACED: _TEXT | {"position_increment_gap": 1},
    FieldKind.LABELS: {"type": "keyword"},
    FieldKind.NUMBER: {"type": "long"},
    FieldKind.COLUMN: {"type": "long", "index": False},
    FieldKind.FACTOR: {"type": "float", "index": False},
    FieldKind.STORED: {"type": "text", "index": False},
}
#: Only these labels are ever listed, and so need columns.
_LISTED = IndexField.FORMS, IndexField.STEMMER, IndexField.SITE_NAME, IndexField.DAYS


def definition(shards: int, replicas: int) -> Json:
    properties = {field: _MAPPED[field.kind] for field in IndexField}
    for field in IndexField:
        if field.kind is FieldKind.LABELS and field not in _LISTED:
            properties[field] = properties[field] | {"doc_values": False}
    return {
        "settings": {
            "number_of_shards": shards,
            "number_of_replicas": replicas,
            "similarity": {"weighted": {"type": "scripted", "script": {"source": _SIMILARITY}}},
        },
        "mappings": {
            "_meta": {"archiver": FORMAT},
            "_source": {"includes": [IndexField.RECORD, IndexField.TEXT]},
            "dynamic": "strict",
            "properties": properties,
        },
    }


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
