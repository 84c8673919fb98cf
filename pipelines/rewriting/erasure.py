"""The `erase` job. It can be stopped or killed at any step, and run again."""

import dataclasses
import time

from archiver.catalog import erasures as erasure_table
from archiver.catalog import runs
from archiver.catalog.purge import purge
from archiver.errors import ArchiverError, Damaged
from archiver.model import dates
from archiver.model.crawl import Crawl, CrawlState
from archiver.model.erasure import Erasure
from archiver.model.progress import Exclusion
from archiver.ops.drop_queue import drop_queue
from archiver.settings import Settings
from archiver.storage import erasures
from archiver.storage.rewrite_lock import rewrite_lock
from archiver.storage.storage import Storage
from archiver.store import layout
from pipelines import indexing
from pipelines.executor.scratch import scratch
from pipelines.indexing.stage import Progress
from pipelines.rewriting import copies, replacing, traces
from pipelines.rewriting.erased_records import RecordEraser
from pipelines.rewriting.open_files import OpenFiles
from pipelines.spool.spool import spool_folder


def erase(
    storage: Storage, settings: Settings, erasure: Erasure, progress: Progress = lambda *_: None
) -> Erasure:
    """Destroy what an erasure selects, and all that was derived from it. Returns its record."""
    if erasure.allowed:
        raise ArchiverError("That erasure has been lifted. To erase again, run: archiver erase")
    spool = spool_folder(storage.root, settings.crawl)
    open_files, started = OpenFiles(storage, spool), time.time()
    replacing.require_every_store(storage)
    # Making a scratch folder removes those of killed jobs, which may hold whole files.
    with rewrite_lock(storage.root, storage.catalog), scratch(storage.root):
        _refuse_running_crawl(storage, erasure, open_files)
        replacing.prepare(storage)
        # A release that does not know of erasures would fetch the URLs again.
        for store in storage.stores.all:
            layout.raise_format(store)
        erasures.save(storage, erasure := dataclasses.replace(erasure, finished=None))
        open_files.wait_for_workers()
        open_files.store_abandoned()
        for crawl in _whole_crawls(storage, erasure):
            _stop_for_good(storage, crawl)
        eraser = RecordEraser(storage, erasure, open_files)
        eraser.run(progress)
        copies.remove_originals(storage, erasure)
        replacing.settle(storage)
        unreached = eraser.unreached + copies.delete_copies(storage, erasure, spool, started)
        traces.remove(storage, erasure)
    indexing.index_and_purge(storage, settings, progress)
    unreached += purge(storage.catalog, is_crawling=bool(open_files.live_workers()))
    if eraser.problems:
        raise Damaged("\n".join(dict.fromkeys(eraser.problems.values())))
    with storage.catalog.read() as connection:
        captures = erasure_table.count_captures(connection, erasure.id)
    changed = [file for file in copies.erased_files(storage, erasure) if file.erasure == erasure.id]
    erasure = dataclasses.replace(
        erasure,
        finished=dates.now(),
        captures=captures,
        files=len(changed),
        unreached=tuple(dict.fromkeys(unreached)),
    )
    erasures.save(storage, erasure)
    for crawl in _whole_crawls(storage, erasure):
        # Later crawls of its series inherit its exclusions, which may be a webmaster's request.
        if not Exclusion.of_crawl(crawl):
            storage.save_crawl(dataclasses.replace(crawl, name=crawl.uid, state=CrawlState.ERASED))
    return erasure


def _whole_crawls(storage: Storage, erasure: Erasure) -> list[Crawl]:
    """Patches first, so that the crawl's name is the last to go."""
    uids = erasure.crawl_uids if erasure.is_whole_crawl else ()
    return sorted((c for c in storage.crawls() if c.uid in uids), key=lambda c: not c.patch_of)


def _refuse_running_crawl(storage: Storage, erasure: Erasure, open_files: OpenFiles) -> None:
    """Nothing would keep it from adding what is being erased."""
    live = {worker.id for worker in open_files.live_workers()}
    for crawl in (each for each in storage.crawls() if each.uid in erasure.crawl_uids):
        with storage.catalog.read() as connection:
            progress = runs.progress(connection, crawl.uid)
        if progress and live & {worker.id for worker in progress.workers}:
            raise ArchiverError(
                f"The crawl {crawl.name!r} is running. Nothing was erased. Stop it first."
            )


def _stop_for_good(storage: Storage, crawl: Crawl) -> None:
    if crawl.state is CrawlState.RUNNING:
        storage.save_crawl(crawl := dataclasses.replace(crawl, state=CrawlState.INTERRUPTED))
    drop_queue(storage, crawl)
