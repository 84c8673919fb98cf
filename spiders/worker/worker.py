"""A worker: one process's part in a crawl, from joining it to leaving it."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial

import sqlalchemy as sa

from archiver import __version__
from archiver.archive import Archive
from archiver.catalog import frontier, runs, workers
from archiver.catalog.runs import CrawlRun
from archiver.catalog.session import CatalogSession
from archiver.errors import ArchiverError, Unavailable
from archiver.model.crawl import Crawl, CrawlState
from archiver.model.progress import CrawlProgress
from archiver.warc.writer import Fields
from pipelines.spool.recovery import SpoolRecovery, presence
from pipelines.spool.spool import Spool
from pipelines.spool.upload import may_pass
from spiders.fetch.credentials import SiteCredential
from spiders.fetch.request import user_agent
from spiders.frontier import url_batches
from spiders.frontier.crawl_log import CrawlClock
from spiders.frontier.previous_captures import PreviousCaptures, WaitingRecall
from spiders.worker.depth_updates import take_shortcuts
from spiders.worker.last_tries import plan_round, start_round
from spiders.worker.leases import PartitionLeases
from spiders.worker.session import CrawlSession

#: The most URLs taken from the mail at one commit.
_MAIL = 20_000
#: Failed tries at storing a file, after which a worker that has nothing else to do gives up.
_PATIENCE_WITH_STORE = 6


@dataclass(slots=True)
class RunOptions:
    """How this process takes part."""

    say: Callable[[str], None]
    show: Callable[[CrawlProgress], None]
    #: By the monotonic clock.
    deadline: float = float("inf")
    recall: PreviousCaptures | None = None
    #: Asked often. It turns true at Ctrl-C.
    must_stop: Callable[[], bool] = lambda: False
    told: set[str] = field(default_factory=set)
    #: The passwords given in seeds. They are never stored.
    credentials: tuple[SiteCredential, ...] = ()

    def say_once(self, message: str) -> None:
        if message not in self.told:
            self.told.add(message)
            self.say(message)


class CrawlWorker:
    def __init__(self, archive: Archive, crawl: Crawl, run: CrawlRun, terms: RunOptions) -> None:
        self.archive, self.run, self.terms = archive, run, terms
        self.id = secrets.token_hex(6)
        #: Set once it is to stop: the state in which that would leave the crawl.
        self.ending: CrawlState | None = None
        #: The store is slower than the crawl, and the spool is at its limit.
        self.waits_for_store = False
        #: The last commit took letters, so more may be waiting.
        self.had_mail = False
        self._settings = archive.settings.crawl
        workers.sign(archive.storage.catalog.engine, self.id)
        self._session = session = CatalogSession(archive.storage.catalog, self._bears_outage)
        if terms.recall:
            self.terms = terms = replace(terms, recall=WaitingRecall(terms.recall, session))
        self._clock = clock = CrawlClock(self._settings.simulated_date)
        self.spool = Spool(archive, session, crawl, self.id, _warcinfo(archive, crawl, run), clock)
        self.crawling = CrawlSession(archive, session, run, self.spool, clock, terms.recall)
        self.crawling.checks.exclude(run.config.exclusions)
        self._leases = PartitionLeases(session, run.id, self.id)
        self.crawling.frontier.parts = self._leases.held
        self.crawling.rota.since = self._leases.since
        self._recovery = SpoolRecovery(archive, session, self.spool, url_batches.requeue)
        self._commits = self._fetched = self._granted = self._received_by_others = 0
        self._rate = self._retry_due = 0.0
        self._beaten = time.monotonic()
        self._trusts_from = self._beaten + min(self._settings.lease_seconds, 3)

    @property
    def lease_is_fresh(self) -> bool:
        return time.monotonic() - self._beaten < 0.75 * self._settings.lease_seconds

    @property
    def is_over_bytes(self) -> bool:
        most = self.run.config.max_bytes
        return most is not None and self._received_by_others + self.crawling.counts.received >= most

    @contextmanager
    def taking_part(self) -> Iterator[None]:
        """Whatever goes wrong inside, all that was committed is stored if it can be."""
        with presence(self.spool.scratch):
            lease = self._settings.lease_seconds
            self._session.write(lambda c: workers.join(c, self.run.id, self.id, lease))
            try:
                for path in self._recovery.tidy():
                    self.terms.say_once(
                        f"The catalog does not know {path}, which is left as it is. "
                        "To take it in, give it to: archiver import"
                    )
                yield
                self._commit()
            except BaseException:
                with suppress(ArchiverError, OSError):
                    self._leave()
                raise
            self._leave()
            self._recovery.tidy()

    def tick(self) -> None:
        """Commit, catch up with the operator and the others, and see if it is time to end."""
        self._commit(with_mail=True)
        trusts_silence = time.monotonic() >= self._trusts_from
        self._recovery.look(trust_silence=trusts_silence)
        self._confer(trusts_silence)
        self._mind_the_store()
        if self.ending is None:
            self.crawling.rota.fill()
            if self.crawling.is_idle:
                self._look_for_the_end()

    def _commit(self, *, with_mail: bool = False) -> None:
        crawling, spool, leases = self.crawling, self.spool, self._leases
        letters = crawling.stored.mail(leases.held, _MAIL) if with_mail else []
        self.had_mail = bool(letters)
        for _, letter in letters:
            crawling.frontier.offer(url_batches.read_letter(letter))
        crawling.frontier.merge()
        crawling.rota.retire()
        is_due = time.monotonic() - self._beaten >= min(1, self._settings.lease_seconds / 5)
        is_shedding = leases.prepare(crawling.rota.busy_parts())
        if is_due or is_shedding or letters or crawling.frontier.has_changes:
            spool.sync()
            crawling.counts.written = spool.written

            def record(connection: sa.Connection) -> None:
                spool.record(connection)
                crawling.record(connection)
                leases.record(connection)
                frontier.delete_batches(connection, [letter_id for letter_id, _ in letters])

            self._beat(record)
            leases.committed()
        spool.committed()
        crawling.committed()

    def _beat(self, work: Callable[[sa.Connection], None]) -> None:
        """One transaction, made only if this worker still has its lease, and which renews it."""
        lease, counts, begun = self._settings.lease_seconds, self.crawling.counts, time.monotonic()
        seconds = begun - self._beaten
        self._rate += (counts.fetched - self._fetched - self._rate * seconds) / max(seconds, 3)
        self._commits += 1

        def transact(connection: sa.Connection) -> None:
            if workers.beat(connection, self.id, self._commits, lease, counts, self._rate):
                work(connection)

        self._session.write(transact)
        if not self.lease_is_fresh:
            # What silenced this worker may have silenced the others too.
            self._trusts_from = time.monotonic() + min(lease, 10)
        self._beaten, self._fetched = begun, counts.fetched

    def _confer(self, trusts_silence: bool) -> None:
        def ask(connection: sa.Connection) -> tuple[CrawlRun, CrawlProgress]:
            run = runs.current(connection, self.run)
            return run, runs.progress_of(connection, run)

        run, progress = self._session.read(ask)
        if run is not self.run:
            self.run = run
            self.crawling.checks.exclude(run.config.exclusions)
        self.terms.show(progress)
        self._received_by_others = progress.counts.received - self.crawling.counts.received
        if run.closed:
            self.ending = CrawlState.COMPLETE
        elif self.terms.must_stop() or any(w.stop for w in progress.workers if w.id == self.id):
            self.ending = CrawlState.INTERRUPTED
        elif self.is_over_bytes or time.monotonic() >= self.terms.deadline:
            self.ending = CrawlState.BOUNDED
        else:
            present = (*progress.workers, *progress.silent)
            if self._leases.balance(present, trust_silence=trusts_silence):
                self.crawling.rota.may_have_more = True
            self._share_pages(progress)

    def _share_pages(self, progress: CrawlProgress) -> None:
        scheduler, rota = self.crawling.scheduler, self.crawling.rota
        limit = self.run.config.max_pages
        rota.keep_to_urgent(limit is not None and progress.counts.pages >= limit)
        if limit is None or rota.urgent_only:
            scheduler.allow_pages(0 if limit else float("inf"))
            return
        used = self.crawling.counts.pages + scheduler.pages_in_flight
        has_work = bool(rota.active) or rota.may_have_more or len(progress.workers) < 2
        if has_work != (self._granted > used):
            among = len(progress.workers) if has_work else 0
            share = partial(workers.share_pages, run=self.run.id, worker=self.id, limit=limit)
            granted = self._session.write(partial(share, used=used, among=among))
            self._granted = self._granted if granted is None else granted
        scheduler.allow_pages(self._granted - used)

    def _mind_the_store(self) -> None:
        shipper = self.spool.shipper
        self.waits_for_store = shipper.waiting_bytes >= self._settings.max_spool_bytes
        if (trouble := shipper.trouble) is None:
            return
        if not may_pass(trouble):
            raise trouble
        if self.waits_for_store:
            raise Unavailable(f"{trouble}\nThe spool has reached crawl.max_spool_bytes.")
        self.terms.say_once(f"{trouble}\nThe crawl goes on, and its files wait in the spool.")

    def _look_for_the_end(self) -> None:
        left = self._session.read(partial(runs.remaining, run=self.run))
        is_bounded = self.crawling.rota.urgent_only
        if left.mail or (left.urgent if is_bounded else left.queued):
            return
        if left.queued:
            self.ending = CrawlState.BOUNDED
        elif not self.run.config.tried_again:
            self._try_again()
        elif left.unstored:
            self.spool.seal()
            shipper = self.spool.shipper
            if shipper.trouble and shipper.failures >= _PATIENCE_WITH_STORE:
                raise shipper.trouble
        elif left.stale:
            take_shortcuts(self.archive, self.spool.crawl.name, self.crawling, self._leases.held)
        else:
            self._session.write(partial(runs.close, run=self.run))
            self._confer(trusts_silence=False)

    def _try_again(self) -> None:
        """Queue the next round of last tries, once its sites have been left long enough."""
        run, now = self.run, self._clock()
        if now < self._retry_due:
            return
        planned = self._session.read(partial(plan_round, run=run, settings=self._settings))
        if now < planned.due:
            self._retry_due = planned.due
            self.spool.seal()
            self.terms.say(
                f"URLs to try again: {planned.outcomes.total():,}. "
                f"The crawl first waits {planned.due - now:.0f} s for their sites to recover."
            )
        elif self._session.write(partial(start_round, run=run, planned=planned, now=now)):
            self.crawling.logbook.uncount(planned.outcomes)

    def _leave(self) -> None:
        shipper = self.spool.shipper
        try:
            self.spool.close()
            shipper.hurry()
            while not shipper.wait(min(1, self._settings.lease_seconds / 5)):
                if shipper.trouble and shipper.failures:
                    raise shipper.trouble
                self._session.write(
                    partial(workers.renew, worker=self.id, seconds=self._settings.lease_seconds)
                )
        finally:
            shipper.stop()
            self._session.close()
            self._session.write(partial(workers.dismiss, worker=self.id))

    def _bears_outage(self, error: Unavailable) -> bool:
        self.terms.say_once(f"{error}\nThe crawl waits for it to come back.")
        return not self.terms.must_stop() and not self.spool.is_closed


def _warcinfo(archive: Archive, crawl: Crawl, run: CrawlRun) -> Fields:
    settings = archive.settings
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
