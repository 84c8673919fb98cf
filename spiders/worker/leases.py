"""A worker's share of a crawl's partitions, as others come and go."""

import time
from collections.abc import Collection, Sequence
from functools import partial

import sqlalchemy as sa

from archiver.catalog import workers
from archiver.catalog.runs import PARTITIONS
from archiver.catalog.session import CatalogSession
from archiver.model.progress import WorkerState


class PartitionLeases:
    def __init__(self, session: CatalogSession, run: int, worker: str) -> None:
        #: The epoch of each partition held.
        self.held: dict[int, int] = {}
        #: Those whose sites may be asked: since when, or 0 if nobody had them before.
        self.since: dict[int, float] = {}
        self._session, self._run, self._worker = session, run, worker
        self._released: dict[int, int] = {}

    def balance(self, roster: Sequence[WorkerState], *, trust_silence: bool) -> bool:
        """Dismiss the silent, and take or shed partitions. Gives whether any were taken."""
        present = [worker for worker in roster if worker.present]
        for worker in present:
            if worker.silent and trust_silence and worker.id != self._worker:
                self._session.write(partial(workers.dismiss, worker=worker.id, if_silent=True))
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
        """Choose what the coming commit gives back: those being shed that have no fetch out."""
        shed = self.held.keys() - self.since.keys()
        self._released = {part: self.held[part] for part in shed if part not in busy}
        return bool(self._released)

    def record(self, connection: sa.Connection) -> None:
        workers.release(connection, self._run, self._released)

    def committed(self) -> None:
        for part in self._released:
            del self.held[part]
        self._released = {}
