"""Search statistics. Only the query and the day are stored, nothing about the visitor."""

import atexit
import threading
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

from archiver.catalog import Catalog, searches
from archiver.errors import ArchiverError
from archiver.model.dates import to_timestamp
from archiver.model.userinfo import mask_passwords
from replay.common.errors import log

_MAX_QUERY_LENGTH = 200
_MAX_PENDING = 10_000
_WRITE_SECONDS = 2


def day(days_ago: int = 0) -> str:
    return to_timestamp(datetime.now(UTC) - timedelta(days_ago))[:8]


class SearchLog:
    """Counts queries, and writes them in a thread so that no search waits for a crawl's commit."""

    def __init__(self, catalog: Catalog, days: int) -> None:
        self._catalog = catalog
        self._days = days
        self._pending: Counter[tuple[str, str, bool]] = Counter()
        self._oldest: str | None = None
        self._lock = threading.Lock()
        self._writer: threading.Thread | None = None

    def count(self, query: str, *, found: bool) -> None:
        query = mask_passwords(" ".join(query.lower().split()))[:_MAX_QUERY_LENGTH]
        with self._lock:
            if query and self._days and len(self._pending) < _MAX_PENDING:
                self._pending[day(), query, found] += 1
            if self._writer is None:
                # Started on first use, because a thread does not survive a fork.
                self._writer = threading.Thread(target=self._write_loop, daemon=True)
                self._writer.start()
                atexit.register(self.write)

    def write(self) -> None:
        """Add the pending counts to the catalog, and delete the expired ones."""
        with self._lock:
            counts, self._pending = self._pending, Counter()
        oldest = day(self._days - 1)
        if not counts and oldest == self._oldest:
            return
        try:
            with self._catalog.write() as connection:
                searches.add(connection, counts)
                searches.forget_before(connection, oldest)
            self._oldest = oldest
        except ArchiverError as error:
            log.warning("%d searches were not counted. %s", counts.total(), error)

    def _write_loop(self) -> None:
        while True:
            time.sleep(_WRITE_SECONDS)
            self.write()
