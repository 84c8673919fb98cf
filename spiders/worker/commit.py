"""The commit: one transaction for a worker's captures, log, frontier changes and lease."""

import time
from collections.abc import Callable

import sqlalchemy as sa

from archiver.catalog import frontier, workers
from archiver.catalog.session import CatalogSession
from pipelines.spool.spool import Spool
from spiders.frontier import url_batches
from spiders.worker.leases import PartitionLeases
from spiders.worker.memory import CrawlMemory

#: The most URLs received from other workers at one commit.
_MAX_RECEIVED_URLS = 20_000


class Committer:
    """Makes a worker's commits. Each one also renews the worker's lease."""

    def __init__(
        self,
        session: CatalogSession,
        memory: CrawlMemory,
        spool: Spool,
        leases: PartitionLeases,
        lease_seconds: float,
    ) -> None:
        #: Seconds between commits.
        self.interval = min(1, lease_seconds / 5)
        #: The last commit received URL batches, so more may be waiting.
        self.received_batches = False
        self._session, self._memory, self._spool, self._leases = session, memory, spool, leases
        self._lease_seconds = lease_seconds
        self._commits = self._fetched = 0
        self._rate = 0.0
        self._renewed = time.monotonic()
        self._expire_from = self._renewed + min(lease_seconds, 3)

    @property
    def lease_is_fresh(self) -> bool:
        return time.monotonic() - self._renewed < 0.75 * self._lease_seconds

    @property
    def may_expire_leases(self) -> bool:
        """Whether other workers have had time to renew their leases since an outage."""
        return time.monotonic() >= self._expire_from

    def commit(self, *, receive: bool = False) -> None:
        """With `receive`, first merge the URL batches that wait for this worker's partitions."""
        memory, spool, leases = self._memory, self._spool, self._leases
        batches = memory.stored.url_batches(leases.held, _MAX_RECEIVED_URLS) if receive else []
        self.received_batches = bool(batches)
        for _, batch in batches:
            memory.frontier.offer(url_batches.read_batch(batch))
        memory.frontier.merge()
        memory.active_sites.retire()
        is_due = time.monotonic() - self._renewed >= self.interval
        is_releasing = leases.prepare(memory.active_sites.busy_partitions())
        if is_due or is_releasing or batches or memory.frontier.has_changes:
            spool.sync()
            memory.counts.written = spool.written

            def record(connection: sa.Connection) -> None:
                spool.record(connection)
                memory.record(connection)
                leases.record(connection)
                frontier.delete_batches(connection, [batch_id for batch_id, _ in batches])

            self._write_under_lease(record)
            leases.committed()
        spool.committed()
        memory.committed()

    def _write_under_lease(self, work: Callable[[sa.Connection], None]) -> None:
        """One transaction, made only if this worker still has its lease, and which renews it."""
        lease, counts, begun = self._lease_seconds, self._memory.counts, time.monotonic()
        seconds = begun - self._renewed
        self._rate += (counts.fetched - self._fetched - self._rate * seconds) / max(seconds, 3)
        self._commits += 1

        def transact(connection: sa.Connection) -> None:
            worker = self._spool.writer
            if workers.record_commit(connection, worker, self._commits, lease, counts, self._rate):
                work(connection)

        self._session.write(transact)
        if not self.lease_is_fresh:
            # Whatever delayed this worker may have delayed the others too.
            self._expire_from = time.monotonic() + min(lease, 10)
        self._renewed, self._fetched = begun, counts.fetched
