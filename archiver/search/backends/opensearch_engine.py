"""The engine at scale: an index in an OpenSearch cluster."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from archiver.errors import ArchiverError, Unavailable
from archiver.search.backends.clauses import EVERYTHING, Clause, OneOf
from archiver.search.backends.engine import EngineMatch
from archiver.search.backends.fields import FORMAT, Entry, FieldKind, IndexField, label
from archiver.search.backends.opensearch_client import NoIndex, OpenSearchClient
from archiver.search.backends.opensearch_query import Json, definition, unscored, with_priors
from archiver.settings.searching import SearchSettings

#: The most hits and buckets in one answer, by OpenSearch's default.
_WINDOW = 10_000
_MOST_BUCKETS = 60_000
_BULK_CHARACTERS = 1_000_000
_KEEP_ALIVE = "10m"
#: How long indexing waits for an overloaded cluster. A search waits for `search.timeout`.
WRITER_SECONDS = 600
#: No two entries have the same stamp, so it makes any order total.
_BY_STAMP = {IndexField.STAMP: {"order": "asc", "unmapped_type": "long"}}
_STRICT = {"allow_partial_search_results": "false"}
_EMPTY: Json = {"hits": {"total": {"value": 0}, "hits": []}}


class OpenSearchEngine:
    def __init__(self, url: str, settings: SearchSettings) -> None:
        self._client = OpenSearchClient(url, settings.timeout, WRITER_SECONDS)
        self._reader = OpenSearchClient(url, settings.timeout, settings.timeout)
        self._settings = settings

    def snapshot(self) -> "OpenSearchSnapshot":
        return OpenSearchSnapshot(self._reader)

    @contextmanager
    def writing(self) -> Iterator["OpenSearchWriter"]:
        settings = self._settings
        if self._format() == FORMAT:
            self._client.request("PUT", "_settings", {"number_of_replicas": settings.replicas})
        else:
            self.clear()
            self._client.request("PUT", "", definition(settings.shards, settings.replicas))
        writer = OpenSearchWriter(self._client)
        # What a run wrote before it was stopped must be seen, to be compared.
        writer.commit()
        yield writer
        writer.commit()

    def clear(self) -> None:
        if self._format() is not None:
            self._client.request("DELETE", "")

    def _format(self) -> int | None:
        """None if there is no index. One that we did not make is never touched."""
        try:
            (found, *_) = self._client.request("GET", "_mapping").values()
        except NoIndex:
            return None
        if "archiver" not in found["mappings"].get("_meta", {}):
            raise ArchiverError(
                f"The index at {self._client.url} was not made by archiver. Nothing was changed.\n"
                "End search.url with another name."
            )
        return int(found["mappings"]["_meta"]["archiver"])


class OpenSearchSnapshot:
    """Each request sees the index as it then is. One that takes many answers keeps its view."""

    def __init__(self, client: OpenSearchClient) -> None:
        self._client = client

    def ranked(self, clause: Clause, batch: int) -> Iterator[EngineMatch]:
        body = _listing(with_priors(clause), [IndexField.PAGE, IndexField.SITE])
        body["sort"] = ["_score", _BY_STAMP]
        # Lengths are compared with the average of all shards, so that equal versions score alike.
        for hit in self._hits(body, min(batch, _WINDOW), search_type="dfs_query_then_fetch"):
            (page,), (site,) = hit["fields"][IndexField.PAGE], hit["fields"][IndexField.SITE]
            yield EngineMatch(hit["_score"], page, site, hit["_id"])

    def count(self, clause: Clause) -> int:
        return int(self._search(_counting(clause))["hits"]["total"]["value"])

    def columns(self, clause: Clause, wanted: Sequence[IndexField]) -> list[list[int]]:
        body = _listing(unscored(clause), wanted) | {"sort": [_BY_STAMP]}
        rows = [hit["fields"] for hit in self._hits(body, _WINDOW)]
        return [[row[field][0] for row in rows] for field in wanted]

    def load(self, matches: Sequence[EngineMatch]) -> list[tuple[str, str]]:
        if not matches:
            return []
        answer = self._client.request("POST", "_mget", {"ids": [m.address for m in matches]})
        sources = [document.get("_source") for document in answer["docs"]]
        if None in sources:
            raise Unavailable("The search index changed while it was being read. Try again.")
        return [(source[IndexField.RECORD], source[IndexField.TEXT]) for source in sources]

    def terms(
        self, field: IndexField, prefix: str, clause: Clause, limit: int
    ) -> list[tuple[str, int]]:
        listed: Json = {"field": field, "size": limit}
        query = unscored(clause)
        if prefix:
            listed["include"] = re.sub(r"\W", r"\\\g<0>", prefix) + ".*"
            query = {"bool": {"filter": [query, {"prefix": {field: prefix}}]}}
        answer = self._search({"size": 0, "query": query, "aggs": {"found": {"terms": listed}}})
        buckets = answer.get("aggregations", {}).get("found", {}).get("buckets", ())
        return [(bucket["key"], bucket["doc_count"]) for bucket in buckets]

    def labels(self, field: IndexField) -> dict[str, int]:
        return dict(self.terms(field, "", EVERYTHING, _MOST_BUCKETS))

    def frequencies(self, terms: Sequence[tuple[IndexField, str]]) -> list[int]:
        counts = (
            {"size": 0, "track_total_hits": True, "query": {"term": dict([t])}} for t in terms
        )
        found = []
        for answer in self._client.many("_msearch", [(_STRICT, count) for count in counts]):
            if "error" in answer:
                with suppress(NoIndex):
                    raise self._client.refusal(answer)
            found.append(answer.get("hits", _EMPTY["hits"])["total"]["value"])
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
        given = {hit["_id"] for hit in first}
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
                answer = self._client.request("POST", "/_search", body, **_STRICT, **parameters)
                hits = answer["hits"]["hits"]
                yield from (hit for hit in hits if hit["_id"] not in given)
                if len(hits) < _WINDOW:
                    return
                body["search_after"] = hits[-1]["sort"]
        finally:
            with suppress(Unavailable):
                self._client.request("DELETE", "/_search/point_in_time", {"pit_id": [pit]})


def _listing(query: Json, wanted: Sequence[IndexField]) -> Json:
    return {"query": query, "_source": False, "docvalue_fields": list(wanted)}


def _counting(clause: Clause) -> Json:
    return {"size": 0, "track_total_hits": True, "query": unscored(clause)}


class OpenSearchWriter:
    """Every request can be sent twice with the same effect."""

    def __init__(self, client: OpenSearchClient) -> None:
        self._client = client
        self._waiting: list[tuple[Json, Json]] = []
        self._characters = 0

    def put(self, entry: Entry, *, replacing: bool) -> None:
        values = {
            field.value: str(value).split() if field.kind is FieldKind.LABELS else value
            for field, value in entry.items()
        }
        self._waiting.append(({"index": {"_id": entry[IndexField.VERSION]}}, values))
        self._characters += len(str(entry[IndexField.TEXT])) + 500
        if self._characters > _BULK_CHARACTERS:
            self._send()

    def remove(self, stamps: Collection[int]) -> None:
        body = {"query": unscored(OneOf(IndexField.STAMP, stamps))}
        answer = self._client.request("POST", "_delete_by_query", body, conflicts="proceed")
        if answer["failures"]:
            raise self._client.refusal(answer["failures"])

    def commit(self) -> None:
        self._send()
        self._client.request("POST", "_refresh")

    def _send(self) -> None:
        pairs, self._waiting, self._characters = self._waiting, [], 0
        for result in self._client.many("_bulk", pairs):
            if "error" in result:
                raise self._client.refusal(result["error"])
