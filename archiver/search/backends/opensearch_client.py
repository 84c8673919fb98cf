"""Requests to one OpenSearch index, with its failures as our errors."""

import json
import logging
import os
import random
import re
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import unquote, urlsplit

import opensearchpy

from archiver.errors import Unavailable

DEFAULT_INDEX = "archiver"
#: The first and the longest pause, in seconds, while the cluster is overloaded.
FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 15
_NOT_JSON = "its answer is not OpenSearch's. Check search.url."

# The client would print a traceback for each failed request, which we report ourselves.
logging.getLogger("opensearch").addHandler(logging.NullHandler())
logging.getLogger("opensearch").propagate = False


class NoIndex(Unavailable):
    """The cluster answered, and has no such index."""


class OpenSearchClient:
    """A client for one index. It retries, so no request may advance a cursor on the server."""

    def __init__(self, url: str, timeout: float, overload_seconds: float) -> None:
        """`overload_seconds` is how long to retry a request that gets a 429."""
        self._overload_seconds = overload_seconds
        self.index = urlsplit(url).path.strip("/") or DEFAULT_INDEX
        #: For messages: without any password.
        self.url = re.sub(r"//.*@", "//", url)
        self._transport = _transport(url, timeout, os.getpid())

    def request(self, method: str, path: str, body: Any = None, **parameters: Any) -> Any:
        """`path` follows the index's name, unless it starts with a slash."""
        path = path if path.startswith("/") else f"/{self.index}/{path}".rstrip("/")
        try:
            response = self._perform(method, path, body, parameters)
        except opensearchpy.ConnectionError as error:
            cause = "it took too long" if error.error == "TIMEOUT" else _root_cause(error.info)
            raise Unavailable(
                f"OpenSearch at {self.url} does not answer: {cause}.\n"
                "Nothing is lost. Check that it runs, and check search.url."
            ) from error
        except opensearchpy.TransportError as error:
            raise self.error_from(
                error.info if isinstance(error.info, dict) else error.error
            ) from error
        except opensearchpy.SerializationError as error:
            raise self.error_from(_NOT_JSON) from error
        if not isinstance(response, dict):
            raise self.error_from(_NOT_JSON)
        return response

    def batch(self, path: str, pairs: Sequence[tuple[Any, Any]]) -> list[Any]:
        """The result of each item of a `_bulk` or `_msearch`. Those rejected are sent again."""
        results: dict[int, Any] = {}
        waiting, pauses = list(range(len(pairs))), self._backoff()
        while waiting:
            body = "".join(f"{json.dumps(line)}\n" for n in waiting for line in pairs[n])
            response = self.request("POST", path, body)
            received = response.get("responses") or [item["index"] for item in response["items"]]
            results.update(zip(waiting, received, strict=True))
            rejected = [n for n in waiting if _is_transient(results[n].get("status"), results[n])]
            if len(rejected) < len(waiting):
                pauses = self._backoff()
            if not rejected or (pause := next(pauses, None)) is None:
                break
            time.sleep(pause)
            waiting = rejected
        return list(results.values())

    def _perform(self, method: str, path: str, body: Any, parameters: dict[str, Any]) -> Any:
        pauses = self._backoff()
        while True:
            try:
                return self._transport.perform_request(method, path, dict(parameters), body)
            except opensearchpy.TransportError as error:
                is_overloaded = error.status_code == 429 and _is_transient(429, error.info)
                if not is_overloaded or (pause := next(pauses, None)) is None:
                    raise
            time.sleep(pause)

    def _backoff(self) -> Iterator[float]:
        pause, left = FIRST_PAUSE, self._overload_seconds
        while pause <= left:
            yield pause * random.uniform(0.5, 1)
            pause, left = min(pause * 2, _LONGEST_PAUSE), left - pause

    def error_from(self, response: Any) -> Unavailable:
        message = response if isinstance(response, str) else json.dumps(response)
        kind = NoIndex if "index_not_found_exception" in message else Unavailable
        advice = ""
        if re.search("too_many_(nested_)?clauses", message):
            advice = "\nRaise its setting indices.query.bool.max_clause_count."
        return kind(f"OpenSearch at {self.url} refused a request: {message[:400]}{advice}")


def _is_transient(status: int | None, response: Any) -> bool:
    """429 is a full queue, and 503 a shard that is moving. A full disk is 429 too, but persists."""
    return status in (429, 503) and "cluster_block_exception" not in str(response)


def _root_cause(error: Any) -> str:
    while inner := getattr(error, "__cause__", None):
        error = inner
    return str(getattr(error, "strerror", None) or error)


@lru_cache(maxsize=8)
def _transport(url: str, timeout: float, _process: int) -> opensearchpy.Transport:
    parts = urlsplit(url)
    secure = parts.scheme == "https"
    host = {"host": parts.hostname, "port": parts.port or (443 if secure else 9200)}
    login = parts.username and (unquote(parts.username), unquote(parts.password or ""))
    return opensearchpy.Transport(
        [host],
        use_ssl=secure,
        http_auth=login or None,
        timeout=timeout,
        max_retries=1,
        pool_maxsize=16,
    )
