"""A worker's share of a crawl's partitions, held by lease."""

import time
from collections.abc import Collection, Sequence
from functools import partial

import sqlalchemy as sa

from archiver.catalog import workers
from archiver.catalog.runs import PARTITIONS
from archiver.catalog.session import CatalogSession
from archiver.model.progress import WorkerState


class PartitionLeases:
    """The partitions that one worker has leased, balanced as others join and leave."""

    def __init__(self, session: CatalogSession, run: int, worker: str) -> None:
        #: The epoch of each partition held.
        self.held: dict[int, int] = {}
        #: Those whose sites may be fetched: since when, or 0 if nobody had them before.
        self.since: dict[int, float] = {}
        self._session, self._run, self._worker = session, run, worker
        self._released: dict[int, int] = {}

    def balance(self, states: Sequence[WorkerState], *, expire_leases: bool) -> bool:
        """Remove expired workers, and lease or release partitions. True if any were leased."""
        present = [worker for worker in states if worker.present]
        for worker in present:
            if worker.silent and expire_leases and worker.id != self._worker:
                self._session.write(partial(workers.mark_left, worker=worker.id, if_silent=True))
        share = -(-PARTITIONS // max(1, sum(not worker.silent for worker in present)))
        for part in sorted(self.since)[share:]:
            del self.since[part]
        if len(self.held) >= share or not self._session.read(
            partial(workers.any_free, run=self._run)
        ):
            return False
        lease = partial(workers.lease, run=self._run, worker=self._worker, share=share)
        taken = {p: epoch for p, epoch in self._session.write(lease).items() if p not in self.held}
        self.held |= taken
        self.since |= {part: time.time() if epoch > 1 else 0 for part, epoch in taken.items()}
        return bool(taken)

    def prepare(self, busy: Collection[int]) -> bool:
        """Choose the surplus partitions, with no fetch in flight, for the next commit to free."""
        surplus = self.held.keys() - self.since.keys()
        self._released = {part: self.held[part] for part in surplus if part not in busy}
        return bool(self._released)

    def record(self, connection: sa.Connection) -> None:
        workers.release(connection, self._run, self._released)

    def committed(self) -> None:
        for part in self._released:
            del self.held[part]
        self._released = {}
