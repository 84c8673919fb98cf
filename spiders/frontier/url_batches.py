"""Letters: batches of URLs for the worker that holds a partition. Seeds arrive the same way."""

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

_LETTER = 1000


class UrlBatches:
    def __init__(self) -> None:
        self._open: defaultdict[int, list[CandidateUrl]] = defaultdict(list)
        self._sealed: list[tuple[int, int, bytes]] = []

    def __bool__(self) -> bool:
        return bool(self._open or self._sealed)

    def add(self, offer: CandidateUrl) -> None:
        part = partition(site(offer.url))
        self._open[part].append(offer)
        if len(self._open[part]) == _LETTER:
            self._seal(part)

    def post(self, connection: sa.Connection, run: int) -> None:
        for part in list(self._open):
            self._seal(part)
        frontier.post(connection, run, self._sealed)

    def _seal(self, part: int) -> None:
        offers = self._open.pop(part)
        self._sealed.append((part, len(offers), zlib.compress(json.dumps(offers).encode(), 1)))


def read_letter(letter: bytes) -> Iterator[CandidateUrl]:
    for url, scope_state, via, hop, weight in json.loads(zlib.decompress(letter)):
        yield CandidateUrl(url, scope_state_of(*scope_state), via, hop, weight)


def requeue(file: CatalogFile, connection: sa.Connection) -> None:
    """Have all that a lost file had logged done again."""
    if run := runs.find(connection, file.crawl_uid):
        outbox = UrlBatches()
        for entry in fetches.of_file(connection, file.id):
            outbox.add(CandidateUrl(entry.url, AGAIN))
        outbox.post(connection, run.id)
