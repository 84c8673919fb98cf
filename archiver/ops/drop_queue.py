"""Deletes the frontier of a crawl that will not be resumed. Its captures and its log stay."""

from archiver.catalog import frontier, runs
from archiver.errors import ArchiverError
from archiver.model.crawl import Crawl, CrawlState
from archiver.storage.storage import Storage


def drop_queue(storage: Storage, crawl: Crawl) -> int:
    """Return how many URLs were queued. If it is interrupted, the next call deletes the rest."""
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
                    f"The crawl {crawl.name!r} did not stop cleanly, and may have files to "
                    "store. Nothing was changed. Resume it, stop it, and try again."
                )
            queued = progress.counts.queued
            runs.abandon(connection, run)
        abandoned = runs.abandoned(connection)
    for number in abandoned:
        has_rows = True
        while has_rows:
            with storage.catalog.write() as connection:
                if not (has_rows := frontier.clear_some(connection, number)):
                    runs.delete(connection, number)
    return queued
