"""The crawl's clock, its log entries, and the counts that follow from them."""

import time
from collections import Counter

from archiver.model import dates
from archiver.model.crawl_log import LAST_TRY, FetchOutcome, LogEntry, Refusal
from archiver.model.progress import CrawlCounts
from pipelines.items import FetchRecord
from pipelines.spool.spool import Spool
from spiders.frontier.queues import FrontierUrl
from spiders.scope.claims import FAR, ScopeClaim


class CrawlClock:
    """The time that is recorded: the real one, unless `crawl.simulated_date` is set."""

    def __init__(self, simulated_date: str | None) -> None:
        self.offset = 0.0
        if simulated_date:
            start = dates.to_datetime(dates.parse_period(simulated_date).first)
            self.offset = start.timestamp() - time.time()

    def __call__(self) -> float:
        return time.time() + self.offset


def as_note(text: str) -> str:
    """Text made fit for a log entry's notes, which are separated by commas."""
    printable = text.replace("\0", "").encode(errors="replace").decode()
    return printable.replace(",", ";")[:200]


def depth_of(entry: FrontierUrl) -> int | None:
    return entry.scope_state.depth if entry.scope_state.depth < FAR else None


class CrawlLog:
    """Logs the URLs that are refused without a request, and counts all outcomes."""

    def __init__(self, spool: Spool, clock: CrawlClock, counts: CrawlCounts) -> None:
        self._spool, self._clock, self._counts = spool, clock, counts

    def refuse(
        self,
        entry: FrontierUrl,
        reason: str,
        outcome: FetchOutcome = FetchOutcome.REFUSED,
        note: str | None = None,
    ) -> None:
        """Log a URL for which no request went out."""
        now, depth = int(self._clock() * 1000), depth_of(entry)
        notes = (note, LAST_TRY if entry.scope_state.has(ScopeClaim.LAST_TRY) else None)
        self._spool.add(
            LogEntry(
                url=entry.url,
                time=now,
                outcome=outcome,
                reason=str(reason),
                via=entry.via,
                hop=entry.hop,
                depth=depth,
                notes=",".join(filter(None, notes)) or None,
            )
        )
        self._count(outcome)
        self._counts.too_deep += reason in (Refusal.DEPTH, Refusal.EMBED_DEPTH)

    def count(self, record: FetchRecord, *, will_retry: bool) -> None:
        counts = self._counts
        counts.fetched += 1
        counts.received += record.log.size or 0
        if record.exchange and record.original:
            counts.duplicates += 1
            counts.saved += (record.unchanged or record.exchange.measure).size or 0
        if record.exchange or not will_retry:
            self._count(record.log.outcome)

    def uncount(self, outcomes: Counter[FetchOutcome]) -> None:
        """Subtract URLs that are queued again. Their new outcomes will be counted."""
        self._counts.failed -= outcomes[FetchOutcome.FAILED]
        self._counts.refused -= outcomes[FetchOutcome.REFUSED]

    def _count(self, outcome: FetchOutcome) -> None:
        if outcome is FetchOutcome.REFUSED:
            self._counts.refused += 1
        elif outcome is FetchOutcome.FAILED:
            self._counts.failed += 1
        else:
            self._counts.captured += 1
