"""A worker's side of Scrapy's engine: requests go out, and their outcomes come back."""

import time
from dataclasses import replace

from archiver.errors import Unavailable
from archiver.model.crawl import CrawlState
from archiver.model.crawl_log import FetchFailure, FetchOutcome, LogEntry, Refusal
from archiver.settings.crawling import CrawlSettings
from archiver.urls import normalize
from pipelines.items import FetchRecord
from spiders.fetch.result import FailedFetch
from spiders.frontier.crawl_log import as_note
from spiders.frontier.plan import is_among_endpoints
from spiders.parse.result import ParsedItem
from spiders.scheduler import politeness
from spiders.scheduler.scheduler import CrawlRequest
from spiders.scope.rules import FetchRole
from spiders.scrapy_ext.engine import EngineControl
from spiders.worker.timer import Timer
from spiders.worker.worker import CrawlWorker

#: Seconds between attempts during an outage.
_OUTAGE_PAUSE = 2
#: Seconds of an outage after which the crawl stops. It can be resumed.
_MAX_OUTAGE = 86_400
#: For each outage: what to say, and what to check.
_OUTAGES = {
    FetchFailure.PROXY: ("Cannot use the proxy: {}.", "crawl.proxy, and that the proxy is running"),
    FetchFailure.NETWORK: (
        "The network is down: no server can be found or reached.",
        "this machine's connection and name servers, or those of its proxy",
    ),
}
#: The most requests sent before waiting responses are read. So a worker that is short of CPU
#: requests no more than it can read, however many sites are due.
_BURST = 16


class RequestDispatcher:
    """The `RequestSource` of a `CrawlWorker`: sends its requests and records their outcomes."""

    _engine: EngineControl

    def __init__(self, worker: CrawlWorker, settings: CrawlSettings) -> None:
        self._worker, self._settings = worker, settings
        self._memory, self._options = worker.memory, worker.options
        self._next_due = Timer(self._site_is_due)
        self._due_time = self._paused_until = 0.0
        self._outage_since: float | None = None
        self._has_worked = False
        self._burst = 0

    @property
    def has_ended(self) -> bool:
        return self._worker.has_ended

    def start(self, engine: EngineControl) -> None:
        self._engine = engine
        self._worker.start(self._worker_changed)

    def wake(self) -> None:
        self._engine.wake()

    def stop(self) -> None:
        self._worker.stop()

    def fail(self, error: BaseException) -> None:
        self._worker.fail(error)

    def next_request(self) -> CrawlRequest | None:
        burst, self._burst = self._burst, 0
        if self._worker.has_ended or not self._may_send():
            return None
        if burst == _BURST:
            self._engine.wake()
            return None
        try:
            request = self._memory.scheduler.next()
            if request is None:
                self._wait_for_next_site()
                return None
            url, previous = request.entry.url, self._options.previous
            if previous and request.role is not FetchRole.ROBOTS:
                request.previous = previous.earlier(url)
            if private_seeds := self._worker.run.config.private_seeds:
                request.private_ok = is_among_endpoints(url, private_seeds)
        except Exception as error:
            self.fail(error)
            return None
        self._has_worked, self._burst = True, burst + 1
        return request

    def add_url(self, url: str, parent: CrawlRequest | None) -> bool:
        if (normal := normalize(url)) is None:
            self._options.say_once("A Scrapy component's request was dropped: its URL is not HTTP.")
        elif self._worker.ending is CrawlState.COMPLETE:
            self._options.say_once("A Scrapy component's request was dropped: the crawl is over.")
        else:
            self._memory.add_link(normal, parent.entry if parent else None)
            return True
        return False

    def item_stored(self, item: ParsedItem) -> None:
        self._outage_since = None
        self._memory.apply(item)
        if self._worker.spool.is_full or self._worker.is_over_bytes:
            self._worker.tick()

    def item_dropped(self, item: ParsedItem, note: str) -> None:
        records = [
            FetchRecord(_as_dropped(r.log, note) if r.exchange else r.log) for r in item.records
        ]
        for record in records:
            self._worker.spool.add(record.log)
        self.item_stored(replace(item, records=records))

    def request_dropped(self, request: CrawlRequest, note: str) -> None:
        self._memory.scheduler.drop(request, as_note(note))

    def request_postponed(self, request: CrawlRequest, fetch: FailedFetch) -> None:
        now = time.time()
        self._outage_since = self._outage_since or now
        template, causes = _OUTAGES[fetch.failure]
        message = template.format(fetch.detail)
        is_misconfigured = fetch.failure is FetchFailure.PROXY and not self._memory.counts.fetched
        if is_misconfigured or now - self._outage_since > _MAX_OUTAGE:
            raise Unavailable(f"{message} Check {causes}.")
        self._options.say_once(f"{message} The crawl waits for it to come back.")
        self._paused_until = now + _OUTAGE_PAUSE
        request.site.ended = now
        self._memory.scheduler.release(request, is_page=False)
        self._memory.active_sites.wake(request.site)

    def _worker_changed(self) -> None:
        self._has_worked = False
        if self._worker.has_ended:
            self._next_due.cancel()
            self._engine.stop(
                "finished" if self._worker.ending is CrawlState.COMPLETE else "shutdown"
            )
        else:
            self._engine.wake()

    def _may_send(self) -> bool:
        # After a long pause another worker may hold the sites. The next commit finds out.
        if not self._worker.committer.lease_is_fresh or self._options.must_stop():
            self._worker.tick()
            return not self._worker.has_ended
        now, hours = time.time(), self._settings.quiet_hours
        if hours and politeness.is_quiet(hours, now):
            self._options.say_once("These are quiet hours: the crawl waits until they end.")
            return False
        return now >= self._paused_until and not self._worker.waits_for_store

    def _wait_for_next_site(self) -> None:
        """Nothing is due. Wake the engine when something is, or commit if nothing will be."""
        due = self._memory.active_sites.next_time
        if due is None:
            if self._has_worked and self._memory.is_idle:
                self._worker.commit_timer.set(0)
        elif due != self._due_time:
            self._due_time, self._has_worked = due, True
            self._next_due.set(due - time.time())

    def _site_is_due(self) -> None:
        self._due_time = -1
        self._engine.wake()


def _as_dropped(log: LogEntry, note: str) -> LogEntry:
    notes = ",".join(filter(None, (log.notes, as_note(note))))
    return replace(log, outcome=FetchOutcome.REFUSED, reason=str(Refusal.DROPPED), notes=notes)
