"""One process's part in a crawl, from joining it to leaving it."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

import sqlalchemy as sa

from archiver import __version__
from archiver.catalog import erasures, rewrites, runs, workers
from archiver.catalog.runs import CrawlRun
from archiver.catalog.session import CatalogSession
from archiver.errors import ArchiverError, Unavailable
from archiver.model.crawl import Crawl, CrawlState
from archiver.model.erasure import ErasedUrls
from archiver.model.progress import CrawlProgress
from archiver.settings import Settings
from archiver.storage.storage import Storage
from archiver.warc.writer import Fields
from pipelines.spool.recovery import SpoolRecovery, worker_folder
from pipelines.spool.spool import Spool, SpoolClosed
from pipelines.spool.upload import is_temporary
from spiders.fetch.request import user_agent
from spiders.frontier import url_batches
from spiders.frontier.crawl_log import CrawlClock
from spiders.frontier.previous_captures import RetryingPreviousCaptures
from spiders.worker.commit import Committer
from spiders.worker.depth_updates import follow_stale_pages
from spiders.worker.leases import PartitionLeases
from spiders.worker.memory import CrawlMemory
from spiders.worker.options import RunOptions
from spiders.worker.retry_rounds import plan_round, start_round
from spiders.worker.sites import CrawlSites
from spiders.worker.timer import Timer

#: An idle worker checks for work after these seconds: very soon at first, then less often.
_FIRST_POLL, _MAX_POLL = 0.02, 0.2
#: Failed uploads of a file, after which a worker that has nothing else to do gives up.
_MAX_UPLOAD_FAILURES = 6
_ROBOTS_BY_SITE = "robots-by-site"


class CrawlWorker:
    """Owns one process's frontier, scheduler, spool and commit timer."""

    def __init__(
        self, storage: Storage, settings: Settings, crawl: Crawl, run: CrawlRun, options: RunOptions
    ) -> None:
        self.run, self.options = run, options
        self.id = secrets.token_hex(6)
        #: Set once it is to stop: the state in which that would leave the crawl.
        self.ending: CrawlState | None = None
        #: The error that stopped it, if one did.
        self.error: BaseException | None = None
        #: The store is slower than the crawl, and the spool is at its limit.
        self.waits_for_store = False
        self._storage, self._settings = storage, settings.crawl
        workers.name_connections(storage.catalog.engine, self.id)
        self._session = session = CatalogSession(storage.catalog, self._waits_for_catalog)
        self._held_files: set[str] = set()
        if options.previous:
            previous = RetryingPreviousCaptures(options.previous, session, self._held_files)
            self.options = options = replace(options, previous=previous)
        self._clock = clock = CrawlClock(self._settings.simulated_date)
        self.sites = sites = CrawlSites(storage, settings, crawl, run.config, options)
        self._warcinfo = warcinfo = dict(_warcinfo(settings, crawl, run))
        warcinfo[_ROBOTS_BY_SITE] = sites.robots_exceptions
        self.spool = spool = Spool(
            storage, settings.crawl, session, crawl, self.id, warcinfo, clock
        )
        self.memory = memory = CrawlMemory(
            settings, sites, session, run, spool, clock, options.previous, options.ranks
        )
        memory.preconditions.exclude(run.config.exclusions)
        memory.preconditions.refuses = options.refuses
        self._read_erasures()
        self._leases = leases = PartitionLeases(session, run.id, self.id)
        memory.frontier.parts, memory.active_sites.since = leases.held, leases.since
        self._recovery = SpoolRecovery(storage, session, spool, url_batches.requeue)
        self.committer = Committer(session, memory, spool, leases, self._settings.lease_seconds)
        self.commit_timer = Timer(self.tick)
        self._on_change: Callable[[], None] = lambda: None
        self._granted = self._received_by_others = self._idle_ticks = 0
        self._retry_due = 0.0

    @property
    def has_ended(self) -> bool:
        return self.error is not None or self.ending is not None

    @property
    def is_over_bytes(self) -> bool:
        most = self.run.config.max_bytes
        return most is not None and self._received_by_others + self.memory.counts.received >= most

    @contextmanager
    def joined(self) -> Iterator[None]:
        """Join the crawl, then leave it. Even after an error, all commits are uploaded."""
        with worker_folder(self.spool.scratch):
            lease = self._settings.lease_seconds
            self._session.write(lambda c: workers.join(c, self.run.id, self.id, lease))
            try:
                for path in self._recovery.remove_finished_files():
                    self.options.say_once(
                        f"The catalog does not know {path}, which is left as it is. "
                        "To take it in, give it to: archiver import"
                    )
                yield
                self.committer.commit()
            except BaseException:
                with suppress(ArchiverError, OSError):
                    self._leave()
                raise
            self._leave()
            self._recovery.remove_finished_files()

    def start(self, on_change: Callable[[], None]) -> None:
        """Start the commit timer. `on_change` is called after each tick, and at the end."""
        self._on_change = on_change
        self.commit_timer.set(0)

    def stop(self) -> None:
        self.ending = self.ending or CrawlState.INTERRUPTED
        self.commit_timer.cancel()
        self._on_change()

    def fail(self, error: BaseException) -> None:
        """Stop with no further commit: the state in memory can no longer be trusted."""
        if not isinstance(error, SpoolClosed):
            self.error = self.error or error
            self.spool.is_closed = True
            self._on_change()

    def tick(self) -> None:
        """Commit, read what the operator and other workers have done, and check for the end."""
        self.commit_timer.cancel()
        if self.has_ended or self.spool.is_closed:
            return
        try:
            self.committer.commit(receive=True)
            expire_leases = self.committer.may_expire_leases
            self._recovery.recover(expire_leases=expire_leases)
            self._read_shared_state(expire_leases)
            self._check_uploads()
            if self.ending is None:
                self.memory.active_sites.fill()
                if self.memory.is_idle:
                    self._check_for_end()
        except Exception as error:
            self.fail(error)
        if not self.has_ended:
            self.commit_timer.set(self._seconds_to_next_tick())
        self._on_change()

    def _seconds_to_next_tick(self) -> float:
        wait = self.committer.interval
        self._idle_ticks = self._idle_ticks + 1 if self.memory.is_idle else 0
        if self.committer.received_batches and not self.memory.scheduler.in_flight:
            wait = _FIRST_POLL
        elif self._idle_ticks:
            wait = min(wait, _MAX_POLL, _FIRST_POLL * self._idle_ticks)
        return min(wait, self.options.deadline - time.monotonic())

    def _read_shared_state(self, expire_leases: bool) -> None:
        def read(connection: sa.Connection) -> tuple[CrawlRun, CrawlProgress]:
            run = runs.current(connection, self.run)
            return run, runs.progress_of(connection, run)

        run, progress = self._session.read(read)
        if run is not self.run:
            self.run = run
            self.memory.preconditions.exclude(run.config.exclusions)
            self._read_erasures()
        if self.sites.follow(run.config):
            self._record_robots_policies()
        self.options.show(progress)
        self._received_by_others = progress.counts.received - self.memory.counts.received
        if run.closed:
            self.ending = CrawlState.COMPLETE
        elif self.options.must_stop() or any(w.stop for w in progress.workers if w.id == self.id):
            self.ending = CrawlState.INTERRUPTED
        elif self.is_over_bytes or time.monotonic() >= self.options.deadline:
            self.ending = CrawlState.BOUNDED
        else:
            present = (*progress.workers, *progress.silent)
            if self._leases.balance(present, expire_leases=expire_leases):
                self.memory.active_sites.may_have_more = True
            self._share_pages(progress)

    def _record_robots_policies(self) -> None:
        """Each file's warcinfo names the policies that hold for all of it."""
        if (policies := self.sites.robots_exceptions) != self._warcinfo[_ROBOTS_BY_SITE]:
            self.spool.seal()
            self._warcinfo[_ROBOTS_BY_SITE] = policies

    def _read_erasures(self) -> None:
        """Call just after a commit. `erase` and `compact` ask for it by the run's version."""
        erased = ErasedUrls.barred_by(self._session.read(erasures.every))
        self.memory.preconditions.erased = self.spool.erased = erased or None
        self._held_files.clear()
        self._held_files.update(file.key for file in self._session.read(rewrites.held))
        self.spool.seal_if_among(self._held_files)

    def _share_pages(self, progress: CrawlProgress) -> None:
        scheduler, active_sites = self.memory.scheduler, self.memory.active_sites
        limit = self.run.config.max_pages
        active_sites.set_urgent_only(limit is not None and progress.counts.pages >= limit)
        if limit is None or active_sites.urgent_only:
            scheduler.allow_pages(0 if limit else float("inf"))
            return
        used = self.memory.counts.pages + scheduler.pages_in_flight
        has_work = (
            bool(active_sites.active) or active_sites.may_have_more or len(progress.workers) < 2
        )
        if has_work != (self._granted > used):
            among = len(progress.workers) if has_work else 0
            share = partial(workers.share_pages, run=self.run.id, worker=self.id, limit=limit)
            granted = self._session.write(partial(share, used=used, among=among))
            self._granted = self._granted if granted is None else granted
        scheduler.allow_pages(self._granted - used)

    def _check_uploads(self) -> None:
        uploader = self.spool.uploader
        self.waits_for_store = uploader.waiting_bytes >= self._settings.max_spool_bytes
        if (error := uploader.error) is None:
            return
        if not is_temporary(error):
            raise error
        if self.waits_for_store:
            raise Unavailable(f"{error}\nThe spool has reached crawl.max_spool_bytes.")
        self.options.say_once(f"{error}\nThe crawl goes on, and its files wait in the spool.")

    def _check_for_end(self) -> None:
        left = self._session.read(partial(runs.remaining, run=self.run))
        is_bounded = self.memory.active_sites.urgent_only
        if left.url_batches or (left.urgent if is_bounded else left.queued):
            return
        if left.queued:
            self.ending = CrawlState.BOUNDED
        elif not self.run.config.tried_again:
            self._start_retry_round()
        elif left.unstored:
            self.spool.seal()
            uploader = self.spool.uploader
            if uploader.error and uploader.failures >= _MAX_UPLOAD_FAILURES:
                raise uploader.error
        elif left.stale:
            follow_stale_pages(self._storage, self.spool.crawl.name, self.memory, self._leases.held)
        else:
            self._session.write(partial(runs.close, run=self.run))
            self._read_shared_state(expire_leases=False)

    def _start_retry_round(self) -> None:
        """Queue the next round of last tries, once its sites' pauses are over."""
        run, now = self.run, self._clock()
        if now < self._retry_due:
            return
        planned = self._session.read(partial(plan_round, run=run, settings=self._settings))
        if now < planned.due:
            self._retry_due = planned.due
            self.spool.seal()
            self.options.say(
                f"URLs to try again: {planned.outcomes.total():,}. "
                f"The crawl first waits {planned.due - now:.0f} s for their sites to recover."
            )
        elif self._session.write(partial(start_round, run=run, planned=planned, now=now)):
            self.memory.crawl_log.uncount(planned.outcomes)

    def _leave(self) -> None:
        uploader = self.spool.uploader
        try:
            self.spool.close()
            uploader.retry_now()
            while not uploader.wait(self.committer.interval):
                if uploader.error and uploader.failures:
                    raise uploader.error
                self._session.write(
                    partial(workers.renew, worker=self.id, seconds=self._settings.lease_seconds)
                )
        finally:
            uploader.stop()
            self._session.close()
            self._session.write(partial(workers.mark_left, worker=self.id))

    def _waits_for_catalog(self, error: Unavailable) -> bool:
        self.options.say_once(f"{error}\nThe crawl waits for it to come back.")
        return not self.options.must_stop() and not self.spool.is_closed


def _warcinfo(settings: Settings, crawl: Crawl, run: CrawlRun) -> Fields:
    simulated = settings.crawl.simulated_date
    return {
        "software": f"archiver/{__version__}",
        "isPartOf": crawl.name,
        "operator": settings.archive.contact,
        "http-header-user-agent": user_agent(settings.crawl.user_agent, settings.archive.contact),
        "robots": settings.crawl.robots,
        "scope": run.config.scope,
        "description": simulated
        and f"The dates in this file are simulated: the clock was set to {simulated}.",
    }
