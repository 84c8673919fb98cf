"""Counting what people search for. Only the words and the day are kept, and nothing of who."""

import atexit
import threading
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

from archiver.archive import Archive
from archiver.catalog import searches
from archiver.errors import ArchiverError
from archiver.model.dates import to_timestamp
from archiver.model.userinfo import mask_passwords
from replay.common.errors import log

_LONGEST_QUERY = 200
_MOST_WAITING = 10_000
_WRITE_SECONDS = 2


def day(days_ago: int = 0) -> str:
    return to_timestamp(datetime.now(UTC) - timedelta(days_ago))[:8]


class SearchLog:
    """Writes from a thread of its own, so that a search never waits for a crawl's commit."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._days = archive.settings.portal.search_log_days
        self._waiting: Counter[tuple[str, str, bool]] = Counter()
        self._oldest: str | None = None
        self._lock = threading.Lock()
        self._writer: threading.Thread | None = None

    def count(self, query: str, *, found: bool) -> None:
        query = mask_passwords(" ".join(query.lower().split()))[:_LONGEST_QUERY]
        with self._lock:
            if query and self._days and len(self._waiting) < _MOST_WAITING:
                self._waiting[day(), query, found] += 1
            if self._writer is None:
                # Not before the first search, since a thread does not outlive a fork.
                self._writer = threading.Thread(target=self._keep_writing, daemon=True)
                self._writer.start()
                atexit.register(self.write)

    def write(self) -> None:
        """Add the waiting counts to the catalog, and delete those that have grown too old."""
        with self._lock:
            counts, self._waiting = self._waiting, Counter()
        oldest = day(self._days - 1)
        if not counts and oldest == self._oldest:
            return
        try:
            with self._archive.storage.catalog.write() as connection:
                searches.add(connection, counts)
                searches.forget_before(connection, oldest)
            self._oldest = oldest
        except ArchiverError as error:
            log.warning("%d searches were not counted. %s", counts.total(), error)

    def _keep_writing(self) -> None:
        while True:
            time.sleep(_WRITE_SECONDS)
            self.write()
