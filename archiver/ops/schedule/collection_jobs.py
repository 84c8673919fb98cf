"""The jobs that come from collections' schedules."""

import logging
import time

from archiver.errors import ArchiverError
from archiver.model.collection import CuratedCollection
from archiver.settings.jobs import JobSettings
from archiver.storage import collections
from archiver.storage.storage import Storage

_REREAD_SECONDS = 60

log = logging.getLogger(__name__)


class CollectionJob(JobSettings):
    """The recurring crawl of a collection."""

    #: Its crawls are named after this, since the collection's own name may not be public.
    series: str


def job_name(collection: CuratedCollection) -> str:
    return f"collection:{collection.name}"


def job_of(collection: CuratedCollection) -> CollectionJob:
    return CollectionJob(
        command="crawl",
        every=collection.every,
        arguments=(f"--collection={collection.name}",),
        series=collection.series,
    )


class CollectionJobs:
    """The jobs as they are now: curators change schedules while a long job runs."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._jobs: dict[str, JobSettings] = {}
        self._next_read = 0.0
        #: The collections could not be read, at least once.
        self.has_failed = False

    def current(self) -> dict[str, JobSettings]:
        if time.monotonic() >= self._next_read:
            try:
                scheduled = (each for each in collections.every(self._storage) if each.is_scheduled)
                self._jobs = {job_name(each): job_of(each) for each in scheduled}
            except ArchiverError as error:
                # The other jobs must still run. One of them may be the repair.
                self.has_failed = True
                log.warning("The collections' schedules cannot be read. %s", error)
            self._next_read = time.monotonic() + _REREAD_SECONDS
        return self._jobs
