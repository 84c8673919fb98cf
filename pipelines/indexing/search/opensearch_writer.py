"""Writing an index in an OpenSearch cluster."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import cast

from archiver.errors import ArchiverError
from archiver.search.backends.clauses import OneOf
from archiver.search.backends.fields import FORMAT, Entry, FieldKind, IndexField
from archiver.search.backends.opensearch_client import NoIndex, OpenSearchClient
from archiver.search.backends.opensearch_query import LISTED_WORDS, Json, unscored
from archiver.settings.searching import SearchSettings
from pipelines.indexing.search.opensearch_mapping import definition
from pipelines.indexing.search.opensearch_shards import delete_unfinished, grow

#: How long indexing waits for an overloaded cluster. A search waits for `search.timeout`.
WRITER_SECONDS = 600
_BULK_CHARACTERS = 1_000_000


@contextmanager
def writing(url: str, settings: SearchSettings) -> Iterator["OpenSearchWriter"]:
    client = OpenSearchClient(url, settings.timeout, WRITER_SECONDS)
    if _format(client) == FORMAT:
        grow(client, settings.shards, settings.replicas)
    else:
        clear(url, settings)
        client.request("PUT", "", definition(settings.shards, settings.replicas))
    writer = OpenSearchWriter(client)
    # What an interrupted run wrote must be visible, so that its stamps can be compared.
    writer.commit()
    yield writer
    writer.commit()


@contextmanager
def joining(url: str, settings: SearchSettings) -> Iterator["OpenSearchWriter"]:
    """Write to an index that another process has opened, and will commit."""
    writer = OpenSearchWriter(OpenSearchClient(url, settings.timeout, WRITER_SECONDS))
    yield writer
    writer.send()


def clear(url: str, settings: SearchSettings) -> None:
    client = OpenSearchClient(url, settings.timeout, WRITER_SECONDS)
    if _format(client) is not None:
        # The name may be an alias, which cannot be deleted as an index.
        (index,) = client.request("GET", "_settings")
        delete_unfinished(client, index)
        client.request("DELETE", f"/{index}")


def _format(client: OpenSearchClient) -> int | None:
    """None if there is no index. One that we did not make is never changed."""
    try:
        (found, *_) = client.request("GET", "_mapping").values()
    except NoIndex:
        return None
    if "archiver" not in found["mappings"].get("_meta", {}):
        raise ArchiverError(
            f"The index at {client.url} was not made by archiver. Nothing was changed.\n"
            "End search.url with another name."
        )
    return int(found["mappings"]["_meta"]["archiver"])


class OpenSearchWriter:
    """An `IndexWriter` on OpenSearch. Every request is idempotent, so it can be retried."""

    def __init__(self, client: OpenSearchClient) -> None:
        self._client = client
        self._waiting: list[tuple[Json, Json]] = []
        self._characters = 0

    def put(self, entry: Entry, *, replacing: bool) -> None:
        values = {
            field.value: str(value).split() if field.kind is FieldKind.LABELS else value
            for field, value in entry.items()
        }
        passages = cast(list[str], entry[IndexField.WORDS])
        values[LISTED_WORDS] = list(set(" ".join(passages).split()))
        self._waiting.append(({"index": {"_id": entry[IndexField.VERSION]}}, values))
        self._characters += sum(map(len, passages)) + 500
        if self._characters > _BULK_CHARACTERS:
            self.send()

    def remove(self, stamps: Collection[int]) -> None:
        body = {"query": unscored(OneOf(IndexField.STAMP, stamps))}
        response = self._client.request("POST", "_delete_by_query", body, conflicts="proceed")
        if response["failures"]:
            raise self._client.error_from(response["failures"])

    def commit(self) -> None:
        self.send()
        self._client.request("POST", "_refresh")

    def send(self) -> None:
        pairs, self._waiting, self._characters = self._waiting, [], 0
        for result in self._client.batch("_bulk", pairs):
            if "error" in result:
                raise self._client.error_from(result["error"])
