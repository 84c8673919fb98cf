"""Which checks saw a change. Other bytes with the same text, but for a clock or token, are none."""

from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from archiver import tables
from archiver.archive import Archive
from archiver.content.fingerprint import fingerprint
from archiver.content.parsing import parse
from archiver.dates import to_timestamp
from archiver.errors import Damaged, Missing, NotArchived
from archiver.tables.query import batches
from spiders.refresh.history import History, content_number
from spiders.refresh.planner import DAY
from spiders.refresh.rates import Intervals

# Beyond so many captures that `index` has not yet seen, the bytes alone decide.
_MOST_UNINDEXED = 5000
_LONGEST_TEXT = 5_000_000
_INDEXED = """
    SELECT number, any_value(text_fingerprint)
    FROM documents JOIN wanted ON number = ('0x' || left(content_sha256, 16))::UBIGINT
    GROUP BY number
"""


def intervals(archive: Archive, history: History) -> Intervals:
    page, day, content = map(np.array, (history.page, history.day, history.content))
    later = np.flatnonzero(page[1:] == page[:-1]) + 1
    differing = later[content[later] != content[later - 1]]
    if len(differing):
        doubtful = np.union1d(differing, differing - 1)
        numbers, first = np.unique(content[doubtful], return_index=True)
        texts = _fingerprints(archive, history, numbers, doubtful[first])
        # Equal bytes must stay equal, so every capture of a content is given its fingerprint.
        place = np.minimum(np.searchsorted(numbers, content), len(numbers) - 1)
        content = np.where(numbers[place] == content, texts[place], content)
    return Intervals(page[later], day[later] - day[later - 1], content[later] != content[later - 1])


def _fingerprints(
    archive: Archive, history: History, numbers: NDArray[np.uint64], captures: NDArray[np.intp]
) -> NDArray[np.uint64]:
    """For each content, the fingerprint of its text, or its own number if it has no text."""
    found = _from_tables(archive, numbers)
    unindexed = [(n, c) for n, c in zip(numbers.tolist(), captures, strict=True) if n not in found]
    for number, capture in unindexed[:_MOST_UNINDEXED]:
        moment = datetime.fromtimestamp(round(history.day[capture] * DAY), UTC)
        url = history.known[history.page[capture]].url
        with suppress(Damaged, Missing, NotArchived):
            found[number] = _from_store(archive, url, to_timestamp(moment), number)
    texts = (content_number(text) if (text := found.get(n)) else n for n in numbers.tolist())
    return np.fromiter(texts, np.uint64)


def _from_tables(archive: Archive, numbers: NDArray[np.uint64]) -> dict[int, str | None]:
    with tables.connect(archive, tables=[tables.Table.DOCUMENTS]) as connection:
        connection.register("wanted", pa.table({"number": numbers}))
        return dict(batches(connection.execute(_INDEXED)))


def _from_store(archive: Archive, url: str, timestamp: str, number: int) -> str | None:
    view = archive.unrestricted
    for capture in archive.captures(url, since=timestamp, until=timestamp):
        if content_number(capture.sha256 or "0") == number and (capture.size or 0) < _LONGEST_TEXT:
            with view.open(capture) as response:
                page = parse(b"".join(response.body()), response.head.mime, response.head.charset)
            return fingerprint(page.text) if page.text else None
    return None
