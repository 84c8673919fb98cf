"""Giving an OpenSearch index more shards, with its own split and so with no document sent again.

After a split the name in `search.url` is an alias. Searches go on throughout.
"""

import logging
import time

from archiver.errors import ArchiverError, Unavailable
from archiver.search.backends.opensearch_client import OpenSearchClient

log = logging.getLogger(__name__)

#: The upper end of the shard size that OpenSearch advises.
LARGE_SHARD_BYTES = 50 * 2**30
_SPLIT_SECONDS = 3600


def grow(client: OpenSearchClient, shards: int, replicas: int) -> None:
    """Split the index if it has fewer shards than this. It can be stopped and run again."""
    ((index, found),) = client.request("GET", "_settings").items()
    current = int(found["settings"]["index"]["number_of_shards"])
    if shards > current:
        _check_factor(current, shards)
        _split(client, index, shards, replicas)
        return
    if found["settings"]["index"].get("blocks", {}).get("write") == "true":
        # A split was stopped, and search.shards has been set back since.
        delete_unfinished(client, index)
        client.request("PUT", "_settings", {"blocks.write": None})
    client.request("PUT", "_settings", {"number_of_replicas": replicas})
    stored = client.request("GET", "_stats/store")["_all"]["primaries"].get("store", {})
    if stored.get("size_in_bytes", 0) > current * LARGE_SHARD_BYTES:
        log.warning("The search index's shards are large. Set search.shards to %d.", 2 * current)


def delete_unfinished(client: OpenSearchClient, index: str) -> None:
    """Delete what stopped splits have left beside the index that is in use."""
    for name, found in client.request("GET", f"/{client.index}.shards-*/_mapping").items():
        if name != index and "archiver" in found["mappings"].get("_meta", {}):
            client.request("DELETE", f"/{name}")


def _check_factor(current: int, shards: int) -> None:
    factor, rest = divmod(shards, current)
    if current > 1 and (rest or factor.bit_count() > 1):
        raise ArchiverError(
            f"The search index has {current} shards, which cannot be split into {shards}. "
            f"Nothing was changed.\nSet search.shards to {2 * current}, {4 * current} or so on."
        )


def _split(client: OpenSearchClient, index: str, shards: int, replicas: int) -> None:
    log.warning("Splitting the search index into %d shards.", shards)
    target = f"{client.index}.shards-{shards}"
    delete_unfinished(client, index)
    client.request("PUT", "_settings", {"blocks.write": True})
    settings = {"number_of_shards": shards, "number_of_replicas": replicas, "blocks.write": None}
    settings = {f"index.{name}": value for name, value in settings.items()}
    client.request(
        "POST", f"/{index}/_split/{target}", {"settings": settings}, wait_for_active_shards=0
    )
    deadline = time.monotonic() + _SPLIT_SECONDS
    while client.request("GET", f"/_cluster/health/{target}")["active_primary_shards"] < shards:
        if time.monotonic() > deadline:
            raise Unavailable(
                f"The shards of {target} have not started. Searches still use the old index.\n"
                "Check the cluster's free disk space, then run: archiver index"
            )
        time.sleep(0.5)
    switch = [{"remove_index": {"index": index}}, {"add": {"index": target, "alias": client.index}}]
    client.request("POST", "/_aliases", {"actions": switch})
