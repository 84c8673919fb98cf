"""The jobs that come from the store: collections' schedules, and watched pages."""

import logging
import time

from archiver.errors import ArchiverError
from archiver.ops.schedule.collection_jobs import collection_jobs
from archiver.ops.schedule.watch_job import watch_jobs
from archiver.settings.jobs import JobSettings
from archiver.storage.storage import Storage

_REREAD_SECONDS = 60
_SOURCES = {"The collections' schedules": collection_jobs, "The watched pages": watch_jobs}

log = logging.getLogger(__name__)


class StoredJobs:
    """The jobs as they are now: curators change schedules while a long job runs."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._jobs: dict[str, dict[str, JobSettings]] = {}
        self._next_read = 0.0
        #: Some could not be read, at least once.
        self.has_failed = False

    def current(self) -> dict[str, JobSettings]:
        if time.monotonic() >= self._next_read:
            for source, read in _SOURCES.items():
                try:
                    self._jobs[source] = read(self._storage)
                except ArchiverError as error:
                    # The other jobs must still run. One of them may be the repair.
                    self.has_failed = True
                    log.warning("%s cannot be read. %s", source, error)
            self._next_read = time.monotonic() + _REREAD_SECONDS
        return {name: job for jobs in self._jobs.values() for name, job in jobs.items()}
