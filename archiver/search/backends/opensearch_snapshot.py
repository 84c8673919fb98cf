"""Reading an index in an OpenSearch cluster."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from archiver.errors import Unavailable
from archiver.search.backends.clauses import EVERYTHING, Clause
from archiver.search.backends.fields import IndexField, label
from archiver.search.backends.opensearch_client import NoIndex, OpenSearchClient
from archiver.search.backends.opensearch_query import LISTED_WORDS, Json, unscored, with_priors
from archiver.search.backends.snapshot import (
    EngineMatch,
    PageHistory,
    TopMatches,
    by_page,
    histories_in,
)

#: The most hits and buckets in one response, by OpenSearch's default.
_WINDOW = 10_000
_MAX_BUCKETS = 60_000
_KEEP_ALIVE = "10m"
#: No two entries have the same stamp, so it makes any order total.
_BY_STAMP = {IndexField.STAMP: {"order": "asc", "unmapped_type": "long"}}
_STRICT = {"allow_partial_search_results": "false"}
#: Lengths are compared with the average of all shards, so that equal versions score alike.
_ALL_SHARDS = {"search_type": "dfs_query_then_fetch"}
#: An entry's id is its version.
_MATCH_FIELDS = IndexField.PAGE, IndexField.SITE, IndexField.VERSION
_EMPTY: Json = {"hits": {"total": {"value": 0}, "hits": []}}


class OpenSearchSnapshot:
    """An `IndexSnapshot` on OpenSearch. Only a paged request keeps one point in time."""

    def __init__(self, client: OpenSearchClient) -> None:
        self._client = client

    def top(self, clause: Clause, limit: int) -> TopMatches:
        body = _ranking(clause) | {"size": limit, "track_total_hits": True}
        found = self._search(body, **_ALL_SHARDS)["hits"]
        return TopMatches(list(map(_match, found["hits"])), found["total"]["value"])

    def ranked(self, clause: Clause, batch: int) -> Iterator[EngineMatch]:
        return map(_match, self._hits(_ranking(clause), min(batch, _WINDOW), **_ALL_SHARDS))

    def count(self, clause: Clause) -> int:
        return int(self._search(_counting(clause))["hits"]["total"]["value"])

    def pages(self, clause: Clause) -> int:
        return len(set(self.columns(clause, [IndexField.PAGE])[0]))

    def columns(self, clause: Clause, wanted: Sequence[IndexField]) -> list[list[int]]:
        body = _listing(unscored(clause), wanted) | {"sort": [_BY_STAMP]}
        rows = [hit["fields"] for hit in self._hits(body, _WINDOW)]
        return [[row[field][0] for row in rows] for field in wanted]

    def histories(self, clause: Clause, pages: int) -> dict[int, PageHistory]:
        response = self._search({"size": 0, "query": unscored(clause), "aggs": by_page(pages)})
        return histories_in(response.get("aggregations", {}))

    def load(self, matches: Sequence[EngineMatch]) -> list[tuple[str, str]]:
        if not matches:
            return []
        response = self._client.request("POST", "_mget", {"ids": [m.address for m in matches]})
        sources = [document.get("_source") for document in response["docs"]]
        if None in sources:
            raise Unavailable("The search index changed while it was being read. Try again.")
        return [(source[IndexField.RECORD], source[IndexField.TEXT]) for source in sources]

    def terms(
        self, field: IndexField, prefix: str, clause: Clause, limit: int
    ) -> list[tuple[str, int]]:
        listed: Json = {
            "field": LISTED_WORDS if field is IndexField.WORDS else field,
            "size": limit,
        }
        query = unscored(clause)
        if prefix:
            listed["include"] = re.sub(r"\W", r"\\\g<0>", prefix) + ".*"
            query = {"bool": {"filter": [query, {"prefix": {field: prefix}}]}}
        response = self._search({"size": 0, "query": query, "aggs": {"found": {"terms": listed}}})
        buckets = response.get("aggregations", {}).get("found", {}).get("buckets", ())
        return [(bucket["key"], bucket["doc_count"]) for bucket in buckets]

    def labels(self, field: IndexField) -> dict[str, int]:
        return dict(self.terms(field, "", EVERYTHING, _MAX_BUCKETS))

    def frequencies(self, terms: Sequence[tuple[IndexField, str]]) -> list[int]:
        counts = (
            {"size": 0, "track_total_hits": True, "query": {"term": dict([t])}} for t in terms
        )
        found = []
        for response in self._client.batch("_msearch", [(_STRICT, count) for count in counts]):
            if "error" in response:
                with suppress(NoIndex):
                    raise self._client.error_from(response)
            found.append(response.get("hits", _EMPTY["hits"])["total"]["value"])
        return found

    def _search(self, body: Json, **parameters: Any) -> Any:
        # The same copies of the shards for the same query, so that paging sees the same scores.
        preference = label(json.dumps(body["query"]))
        try:
            return self._client.request(
                "POST", "_search", body, preference=preference, **_STRICT, **parameters
            )
        except NoIndex:
            return _EMPTY

    def _hits(self, body: Json, batch: int, **parameters: str) -> Iterator[Json]:
        """Most queries need only the first page, so only the others open a point in time.

        A scroll would skip a page whenever a request was retried, by us or by a proxy.
        """
        body = body | {"track_total_hits": False}
        first = self._search(body | {"size": batch}, **parameters)["hits"]["hits"]
        yield from first
        if len(first) < batch:
            return
        received = set(map(_identity, first))
        pit = self._client.request(
            "POST",
            "_search/point_in_time",
            keep_alive=_KEEP_ALIVE,
            allow_partial_pit_creation="false",
            preference=label(json.dumps(body["query"])),
        )["pit_id"]
        body |= {"size": _WINDOW, "pit": {"id": pit, "keep_alive": _KEEP_ALIVE}}
        try:
            while True:
                response = self._client.request("POST", "/_search", body, **_STRICT, **parameters)
                hits = response["hits"]["hits"]
                yield from (hit for hit in hits if _identity(hit) not in received)
                if len(hits) < _WINDOW:
                    return
                body["search_after"] = hits[-1]["sort"]
        finally:
            with suppress(Unavailable):
                self._client.request("DELETE", "/_search/point_in_time", {"pit_id": [pit]})


def _ranking(clause: Clause) -> Json:
    listing = _listing(with_priors(clause), _MATCH_FIELDS)
    return listing | {"sort": ["_score", _BY_STAMP]}


def _match(hit: Json) -> EngineMatch:
    return EngineMatch(hit["_score"], *(hit["fields"][field][0] for field in _MATCH_FIELDS))


def _identity(hit: Json) -> object:
    """Its version if that was listed, and otherwise its stamp."""
    return hit["fields"].get(IndexField.VERSION, hit["sort"])[-1]


def _listing(query: Json, wanted: Sequence[IndexField]) -> Json:
    """With no `_id`, for which OpenSearch would decompress a block of records for each hit."""
    return {"query": query, "stored_fields": "_none_", "docvalue_fields": list(wanted)}


def _counting(clause: Clause) -> Json:
    return {"size": 0, "track_total_hits": True, "query": unscored(clause)}
