"""The settings and the mapping of a new OpenSearch index."""

from archiver.search.backends.fields import FORMAT, FieldKind, IndexField
from archiver.search.backends.opensearch_query import LISTED_WORDS, Json

#: BM25 without the IDF, which comes in the boost and so is the same on every shard.
_SIMILARITY = """
double length = doc.length * (double) field.docCount / field.sumTotalTermFreq;
return query.boost * 2.2 * doc.freq / (doc.freq + 1.2 * (0.25 + 0.75 * length));
"""
_TEXT = {"type": "text", "analyzer": "whitespace", "similarity": "weighted"}
_MAPPED: dict[FieldKind, Json] = {
    FieldKind.FREQUENCIES: _TEXT | {"index_options": "freqs"},
    FieldKind.POSITIONS: _TEXT | {"position_increment_gap": 1},
    FieldKind.LABELS: {"type": "keyword"},
    FieldKind.NUMBER: {"type": "long"},
    FieldKind.COLUMN: {"type": "long", "index": False},
    FieldKind.FACTOR: {"type": "float", "index": False},
    FieldKind.STORED: {"type": "text", "index": False},
}
#: Only these labels are ever listed, and so need columns.
_LISTED = (
    IndexField.SPELLINGS,
    IndexField.STEMMER,
    IndexField.SITE_NAME,
    IndexField.DAYS,
    IndexField.CRAWLS,
    IndexField.VERSION,
)


def definition(shards: int, replicas: int) -> Json:
    properties: Json = {field: _MAPPED[field.kind] for field in IndexField}
    properties[LISTED_WORDS] = {"type": "keyword", "index": False}
    for field in IndexField:
        if field.kind is FieldKind.LABELS and field not in _LISTED:
            properties[field] = properties[field] | {"doc_values": False}
    return {
        "settings": {
            "number_of_shards": shards,
            "number_of_replicas": replicas,
            "codec": "best_compression",
            "similarity": {"weighted": {"type": "scripted", "script": {"source": _SIMILARITY}}},
        },
        "mappings": {
            "_meta": {"archiver": FORMAT},
            "_source": {"includes": [IndexField.RECORD, IndexField.TEXT]},
            "dynamic": "strict",
            "properties": properties,
        },
    }
