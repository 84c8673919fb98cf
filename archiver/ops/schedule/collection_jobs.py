"""The jobs that come from collections' schedules."""

from archiver.model.collection import CuratedCollection
from archiver.settings.jobs import JobSettings
from archiver.storage import collections
from archiver.storage.storage import Storage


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


def collection_jobs(storage: Storage) -> dict[str, JobSettings]:
    return {
        job_name(each): job_of(each) for each in collections.every(storage) if each.is_scheduled
    }
