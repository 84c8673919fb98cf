"""The national spider: it joins a worker to Scrapy's engine."""

import asyncio
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from scrapy import Request, Spider
from scrapy.http import Response

from archiver.errors import Unavailable
from archiver.model.crawl_log import FetchFailure
from archiver.urls import without_userinfo
from pipelines.items import FetchItem
from pipelines.spool.spool import SpoolClosed
from spiders.fetch.client import HttpClient
from spiders.fetch.request import RequestTarget
from spiders.fetch.result import FailedFetch, Fetch, HttpExchange
from spiders.fetch.session import Sessions, SiteSession
from spiders.frontier.plan import endpoint_of
from spiders.frontier.previous_captures import PreviousCapture
from spiders.scheduler import politeness
from spiders.scheduler.scheduler import CrawlRequest
from spiders.scope.claims import ScopeClaim
from spiders.scope.rules import FetchRole
from spiders.scrapy_ext import engine
from spiders.worker.worker import CrawlWorker

#: Seconds between commits. An idle worker looks round sooner: at first very soon, then less often.
_COMMIT, _FIRST_LOOK, _LATER_LOOKS = 1.0, 0.02, 0.2
#: Seconds between tries during an outage.
_OUTAGE_PAUSE = 2
#: Seconds of an outage after which the crawl stops. It can be resumed.
_LONGEST_OUTAGE = 86_400
#: For each outage: what to say, and what to check.
_OUTAGES = {
    FetchFailure.PROXY: ("Cannot use the proxy: {}.", "crawl.proxy, and that the proxy is running"),
    FetchFailure.NETWORK: (
        "The network is down: no server can be found or reached.",
        "this machine's connection and name servers, or those of its proxy",
    ),
}
#: The most requests made before the answers that have come get their turn. So a worker that is
#: short of CPU asks for no more than it can read, however many sites are due.
_BURST = 16


@dataclass(slots=True)
class _Errand:
    job: CrawlRequest
    earlier: PreviousCapture | None
    #: None if the crawl stopped before the answer came.
    fetch: Fetch | None = None


class NationalSpider(Spider):
    name = "national"

    def __init__(self, worker: CrawlWorker) -> None:
        super().__init__()
        self.spool = worker.spool
        settings = worker.archive.settings
        self.client = HttpClient(
            settings.crawl,
            settings.archive.contact,
            self.spool.scratch,
            languages=settings.scope.languages,
            credentials=worker.terms.credentials,
        )
        self._sessions = Sessions()
        #: What stopped the crawl, if anything went wrong.
        self.error: BaseException | None = None
        self._worker, self._crawling, self._limits = worker, worker.crawling, settings.crawl
        self._loop = asyncio.get_running_loop()
        self._downloads: set[asyncio.Task[Any]] = set()
        self._next_tick = self._loop.call_later(0, self._tick)
        self._alarm: asyncio.TimerHandle | None = None
        self._alarm_time = self._paused_until = 0.0
        self._outage_since: float | None = None
        self._has_worked = False
        self._idle_ticks = self._burst = 0

    @property
    def has_ended(self) -> bool:
        return self.error is not None or self._worker.ending is not None

    async def start(self) -> AsyncIterator[Request]:
        """Seeds come from the frontier, like all other URLs."""
        return
        yield

    def next_request(self) -> Request | None:
        burst, self._burst = self._burst, 0
        if self.has_ended or not self._may_send():
            return None
        if burst == _BURST:
            engine.wake(self.crawler)
            return None
        try:
            job = self._crawling.scheduler.next()
            if job is None:
                self._rest()
                return None
            recall = self._worker.terms.recall
            earlier = (
                recall.earlier(job.entry.url) if recall and job.role != FetchRole.ROBOTS else None
            )
        except Exception as error:
            self.fail(error)
            return None
        self._has_worked, self._burst = True, burst + 1
        meta = {"verbatim_url": True, "errand": _Errand(job, earlier)}
        return Request(job.entry.url, meta=meta)

    async def download(self, request: Request) -> None:
        errand: _Errand = request.meta["errand"]
        url = request.url
        task = asyncio.current_task()
        if self.has_ended or task is None:
            return
        self._downloads.add(task)
        try:
            errand.fetch = await self._fetch(without_userinfo(url), errand.job, errand.earlier)
        except asyncio.CancelledError:
            if not self.has_ended:
                raise
        except (ValueError, LookupError) as error:
            # Some library cannot stomach this URL, and would not on any later try either.
            failure, now = FetchFailure.CONNECTION, time.time()
            errand.fetch = FailedFetch(
                url=url, started=now, duration=0, failure=failure, detail=repr(error)
            )
        finally:
            self._downloads.discard(task)

    def parse(self, response: Response) -> list[FetchItem]:
        errand: _Errand = response.meta["errand"]
        job, fetch = errand.job, errand.fetch
        if fetch is None or self.error:
            return []
        if isinstance(fetch, FailedFetch) and fetch.failure.is_outage:
            self._wait_out(job, fetch)
            return []
        self._outage_since = None
        earlier = errand.earlier.capture if errand.earlier else None
        return [self._crawling.reader.read(job, fetch, earlier)]

    def settle(self, item: FetchItem) -> None:
        if isinstance(item.findings.fetch, HttpExchange):
            item.findings.fetch.close()
        self._crawling.settle(item)
        if self.spool.is_full or self._worker.is_over_bytes:
            self._tick()

    def fail(self, error: BaseException | None) -> None:
        """Stop with no further commit: what is in memory can no longer be trusted."""
        if not isinstance(error, SpoolClosed):
            self.error = self.error or error
            self.spool.is_closed = True
            self._end()

    def closed(self, reason: str) -> None:
        self._next_tick.cancel()

    async def _fetch(self, url: str, job: CrawlRequest, earlier: PreviousCapture | None) -> Fetch:
        site, entry, limits = job.site, job.entry, self._limits
        exempt = self._worker.run.config.private_seeds
        session = SiteSession.load(site.saved_session)
        request = self._sessions.request(url, session)
        headers = earlier.headers if earlier else ()
        if cookies := request.cookie_header:
            headers = (*headers, ("Cookie", cookies))
        # A site that is not down has given its robots.txt, unless that is being ignored.
        has_answered = job.role is not FetchRole.ROBOTS and (
            limits.robots == "obey" or site.pages > 1
        )
        fetch = await self.client.fetch(
            url,
            headers,
            private_ok=bool(exempt) and endpoint_of(url) in exempt,
            longest_body=partial(self._crawling.reader.longest_body, job),
            spelled=request.spelled,
            via=_referring_page(job),
            has_answered=has_answered,
            will_retry=entry.tries < limits.retries,
        )
        if isinstance(fetch, HttpExchange):
            fetch = self._sessions.learn(fetch, request, session, is_first=site.pages == 1)
            site.saved_session = session.save()
        return fetch

    def _tick(self) -> None:
        self._next_tick.cancel()
        if self.has_ended or self.spool.is_closed:
            return
        self._has_worked = False
        try:
            self._worker.tick()
        except Exception as error:
            self.fail(error)
        if self.has_ended:
            self._end()
            return
        wait = min(_COMMIT, self._limits.lease_seconds / 5)
        self._idle_ticks = self._idle_ticks + 1 if self._crawling.is_idle else 0
        if self._worker.had_mail and not self._downloads:
            wait = _FIRST_LOOK
        elif self._idle_ticks:
            wait = min(wait, _LATER_LOOKS, _FIRST_LOOK * self._idle_ticks)
        wait = min(wait, max(0, self._worker.terms.deadline - time.monotonic()))
        self._next_tick = self._loop.call_later(wait, self._tick)
        engine.wake(self.crawler)

    def _may_send(self) -> bool:
        # After a long pause the sites may be another's. The next commit will tell.
        if not self._worker.lease_is_fresh or self._worker.terms.must_stop():
            self._tick()
            return not self.has_ended
        now, hours = time.time(), self._limits.quiet_hours
        if hours and politeness.is_quiet(hours, now):
            self._worker.terms.say_once("These are quiet hours: the crawl waits until they end.")
            return False
        is_held_up = self._worker.waits_for_store or self.client.is_full
        return now >= self._paused_until and not is_held_up

    def _rest(self) -> None:
        """Nothing is due. Wake the engine when something is, or commit if nothing will be."""
        due = self._crawling.rota.next_time
        if due is None:
            if self._has_worked and self._crawling.is_idle:
                self._next_tick.cancel()
                self._next_tick = self._loop.call_later(0, self._tick)
        elif due != self._alarm_time:
            if self._alarm:
                self._alarm.cancel()
            self._alarm_time, self._has_worked = due, True
            self._alarm = self._loop.call_later(max(0, due - time.time()), self._ring)

    def _ring(self) -> None:
        self._alarm, self._alarm_time = None, -1
        engine.wake(self.crawler)

    def _wait_out(self, job: CrawlRequest, fetch: FailedFetch) -> None:
        """That is no fault of the site's, so its URL stays queued."""
        now = time.time()
        self._outage_since = self._outage_since or now
        wording, suspects = _OUTAGES[fetch.failure]
        message = wording.format(fetch.detail)
        is_misconfigured = fetch.failure is FetchFailure.PROXY and not self._crawling.counts.fetched
        if is_misconfigured or now - self._outage_since > _LONGEST_OUTAGE:
            raise Unavailable(f"{message} Check {suspects}.")
        self._worker.terms.say_once(f"{message} The crawl waits for it to come back.")
        self._paused_until = now + _OUTAGE_PAUSE
        job.site.ended = now
        self._crawling.scheduler.release(job, is_page=False)
        self._crawling.rota.wake(job.site)

    def _end(self) -> None:
        for task in self._downloads:
            task.cancel()
        self._downloads.clear()
        engine.wake(self.crawler)


def _referring_page(job: CrawlRequest) -> str | None:
    entry = job.entry
    if job.role is FetchRole.ROBOTS:
        return None
    if entry.via is None and entry.scope_state.has(ScopeClaim.PLANNED):
        # A refresh does not know which page held a picture. The site's home page stands for it.
        home = RequestTarget.of(entry.url).origin + "/"
        return None if home == entry.url else home
    return entry.via
