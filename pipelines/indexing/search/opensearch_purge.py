"""Removing deleted entries from the segments and the translog of an OpenSearch index."""

import time

from archiver.errors import Unavailable
from archiver.search.backends.opensearch_client import NoIndex, OpenSearchClient
from pipelines.indexing.search.opensearch_writer import WRITER_SECONDS

#: A merge answers when it has ended.
_MERGE_SECONDS = 24 * 3600
_PAUSE_SECONDS = 3


def purge(url: str) -> None:
    """The caller holds the indexing lock."""
    client = OpenSearchClient(url, _MERGE_SECONDS, WRITER_SECONDS)
    try:
        # By default, a segment is left alone until a tenth of it is deleted.
        client.request("PUT", "_settings", {"index.merge.policy.expunge_deletes_allowed": 0})
    except NoIndex:
        return
    # A shard keeps deleted entries for its replicas to recover from, for about a minute.
    for _ in range(WRITER_SECONDS // _PAUSE_SECONDS):
        client.request("POST", "_flush", force="true")
        client.request("POST", "_forcemerge", only_expunge_deletes="true")
        client.request("POST", "_refresh")
        client.request("POST", "_flush", force="true")
        if not _has_deleted_entries(client):
            return
        time.sleep(_PAUSE_SECONDS)
    raise Unavailable(
        f"OpenSearch at {client.url} still keeps deleted entries, as it does while a copy of a "
        "shard is missing. Wait until the cluster is green."
    )


def _has_deleted_entries(client: OpenSearchClient) -> bool:
    (index,) = client.request("GET", "_segments")["indices"].values()
    copies = (copy for shard in index["shards"].values() for copy in shard)
    return any(each["deleted_docs"] for copy in copies for each in copy["segments"].values())
