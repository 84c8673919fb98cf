"""Requests to one OpenSearch index, with its failures as our errors."""

import json
import logging
import os
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any
from urllib.parse import unquote, urlsplit

import opensearchpy

from archiver.errors import Unavailable

DEFAULT_INDEX = "archiver"
_NOT_JSON = "its answer is not OpenSearch's. Check search.url."

# The client would print a traceback for each failed request, which we report ourselves.
logging.getLogger("opensearch").addHandler(logging.NullHandler())
logging.getLogger("opensearch").propagate = False


class NoIndex(Unavailable):
    """The cluster answered, and has no such index."""


class Client:
    def __init__(self, url: str, timeout: float) -> None:
        self.index = urlsplit(url).path.strip("/") or DEFAULT_INDEX
        #: For messages: without any password.
        self.url = re.sub(r"//.*@", "//", url)
        self._transport = _transport(url, timeout, os.getpid())

    def request(self, method: str, path: str, body: Any = None, **parameters: Any) -> Any:
        """`path` follows the index's name, unless it starts with a slash."""
        path = path if path.startswith("/") else f"/{self.index}/{path}".rstrip("/")
        try:
            answer = self._transport.perform_request(method, path, params=parameters, body=body)
        except opensearchpy.ConnectionError as error:
            cause = "it took too long" if error.error == "TIMEOUT" else _root_cause(error.info)
            raise Unavailable(
                f"OpenSearch at {self.url} does not answer: {cause}.\n"
                "Nothing is lost. Check that it runs, and check search.url."
            ) from error
        except opensearchpy.TransportError as error:
            raise self.refusal(
                error.info if isinstance(error.info, dict) else error.error
            ) from error
        except opensearchpy.SerializationError as error:
            raise self.refusal(_NOT_JSON) from error
        if not isinstance(answer, dict):
            raise self.refusal(_NOT_JSON)
        return answer

    def lines(self, path: str, lines: Iterable[Any], **parameters: Any) -> Any:
        """Send many requests in one."""
        body = "".join(f"{json.dumps(line)}\n" for line in lines)
        return self.request("POST", path, body, **parameters)

    def refusal(self, answer: Any) -> Unavailable:
        said = answer if isinstance(answer, str) else json.dumps(answer)
        kind = NoIndex if "index_not_found_exception" in said else Unavailable
        advice = ""
        if re.search("too_many_(nested_)?clauses", said):
            advice = "\nRaise its setting indices.query.bool.max_clause_count."
        return kind(f"OpenSearch at {self.url} refused a request: {said[:400]}{advice}")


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
