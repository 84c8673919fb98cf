"""Dropping the frontier of a crawl that will not be resumed. Its captures and its log stay."""

from archiver.catalog import frontier, runs
from archiver.errors import ArchiverError
from archiver.model.crawl import Crawl, CrawlState
from archiver.storage.storage import Storage


def drop_queue(storage: Storage, crawl: Crawl) -> int:
    """Gives how many URLs were queued. It can be stopped: the next call clears what is left."""
    queued = 0
    with storage.catalog.write() as connection:
        runs.one_at_a_time(connection)
        run = runs.find(connection, crawl.uid, lock=True)
        if run and not run.closed:
            progress = runs.progress_of(connection, run)
            if progress.workers:
                raise ArchiverError(f"The crawl {crawl.name!r} is running. Stop it first.")
            # A file that turns out to be lost puts its URLs back in the queue.
            if crawl.state is CrawlState.RUNNING or runs.remaining(connection, run).unstored:
                raise ArchiverError(
                    f"The crawl {crawl.name!r} did not end in good order, and may have files to "
                    "store. Nothing was changed. Resume it, stop it, and try again."
                )
            queued = progress.counts.queued
            runs.abandon(connection, run)
        abandoned = runs.abandoned(connection)
    for number in abandoned:
        is_left = True
        while is_left:
            with storage.catalog.write() as connection:
                if not (is_left := frontier.clear_some(connection, number)):
                    runs.delete(connection, number)
    return queued
