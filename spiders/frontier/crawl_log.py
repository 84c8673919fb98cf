"""The crawl's clock, its log entries, and the counts that follow from them."""

import time
from collections import Counter

from archiver.model import dates
from archiver.model.crawl_log import LAST_TRY, FetchOutcome, LogEntry, Refusal
from archiver.model.progress import CrawlCounts
from pipelines.items import FetchItem
from pipelines.spool.spool import Spool
from spiders.frontier.queues import FrontierUrl
from spiders.scope.claims import FAR, ScopeClaim


class CrawlClock:
    """The time that goes on record: the real one, unless `crawl.simulated_date` is set."""

    def __init__(self, simulated_date: str | None) -> None:
        self.offset = 0.0
        if simulated_date:
            start = dates.to_datetime(dates.parse_period(simulated_date).first)
            self.offset = start.timestamp() - time.time()

    def __call__(self) -> float:
        return time.time() + self.offset


def depth_of(entry: FrontierUrl) -> int | None:
    return entry.scope_state.depth if entry.scope_state.depth < FAR else None


class CrawlLog:
    def __init__(self, spool: Spool, clock: CrawlClock, counts: CrawlCounts) -> None:
        self._spool, self._clock, self._tally = spool, clock, counts

    def refuse(
        self, entry: FrontierUrl, reason: str, outcome: FetchOutcome = FetchOutcome.REFUSED
    ) -> None:
        """Log a URL for which no request went out."""
        now, depth = int(self._clock() * 1000), depth_of(entry)
        self._spool.note(
            LogEntry(
                url=entry.url,
                time=now,
                outcome=outcome,
                reason=str(reason),
                via=entry.via,
                hop=entry.hop,
                depth=depth,
                notes=LAST_TRY if entry.scope_state.has(ScopeClaim.LAST_TRY) else None,
            )
        )
        self._count(outcome)
        self._tally.too_deep += reason in (Refusal.DEPTH, Refusal.EMBED_DEPTH)

    def count(self, item: FetchItem) -> None:
        counts = self._tally
        counts.fetched += 1
        counts.received += item.log.size or 0
        if item.exchange and item.original:
            counts.duplicates += 1
            counts.saved += (item.unchanged or item.exchange.measure).size or 0
        if item.exchange or not item.findings.retry:
            self._count(item.log.outcome)

    def uncount(self, outcomes: Counter[FetchOutcome]) -> None:
        """These URLs are queued again, and will count for whatever then becomes of them."""
        self._tally.failed -= outcomes[FetchOutcome.FAILED]
        self._tally.refused -= outcomes[FetchOutcome.REFUSED]

    def _count(self, outcome: FetchOutcome) -> None:
        if outcome is FetchOutcome.REFUSED:
            self._tally.refused += 1
        elif outcome is FetchOutcome.FAILED:
            self._tally.failed += 1
        else:
            self._tally.captured += 1
