"""URL batches sent between workers, one queue per partition. Seeds arrive the same way."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterator

import sqlalchemy as sa

from archiver.catalog import fetches, frontier, runs
from archiver.catalog.files import CatalogFile
from archiver.urls import site
from spiders.frontier.queues import partition
from spiders.scope.claims import AGAIN, CandidateUrl, scope_state_of

_BATCH_SIZE = 1000


class UrlBatches:
    """Candidate URLs, compressed in batches by partition until they are posted."""

    def __init__(self) -> None:
        self._open: defaultdict[int, list[CandidateUrl]] = defaultdict(list)
        self._sealed: list[tuple[int, int, bytes]] = []

    def __bool__(self) -> bool:
        return bool(self._open or self._sealed)

    def add(self, candidate: CandidateUrl) -> None:
        part = partition(site(candidate.url))
        self._open[part].append(candidate)
        if len(self._open[part]) == _BATCH_SIZE:
            self._seal(part)

    def post(self, connection: sa.Connection, run: int) -> None:
        for part in list(self._open):
            self._seal(part)
        frontier.post(connection, run, self._sealed)

    def _seal(self, part: int) -> None:
        candidates = self._open.pop(part)
        self._sealed.append(
            (part, len(candidates), zlib.compress(json.dumps(candidates).encode(), 1))
        )


def read_batch(batch: bytes) -> Iterator[CandidateUrl]:
    for url, scope_state, *rest in json.loads(zlib.decompress(batch)):
        yield CandidateUrl(url, scope_state_of(*scope_state), *rest)


def requeue(file: CatalogFile, connection: sa.Connection) -> None:
    """Queue again every URL in a lost file's log."""
    if run := runs.find(connection, file.crawl_uid):
        batches = UrlBatches()
        for entry in fetches.of_file(connection, file.id):
            batches.add(CandidateUrl(entry.url, AGAIN))
        batches.post(connection, run.id)
