"""Finds the captures where a page changed. A new clock or token alone is not a change."""

import heapq
import os
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from archiver.access.view import CaptureView
from archiver.errors import Damaged, Missing, NotArchived
from archiver.extract.fingerprint import fingerprint
from archiver.extract.parsing import may_link, parse
from archiver.model.capture import Capture, Selection
from archiver.model.dates import to_timestamp
from archiver.model.rules import UNRESTRICTED
from archiver.storage.storage import Storage
from spiders.recrawl.history import CaptureHistory, digest_prefix
from spiders.recrawl.planner import DAY
from spiders.recrawl.rates import CheckIntervals

#: Two columns: a digest prefix, in ascending order, and its text's fingerprint. It can be deleted.
CACHE = "cache/fingerprints.npy"
# One plan reads at most this many captures, the latest first. The rest are compared by digest.
_MAX_READ = 10_000
_MAX_TEXT_BYTES = 5_000_000

FingerprintTable = NDArray[np.uint64]


class _UnreadContent(NamedTuple):
    day: float
    url: str
    content: int


def fingerprints(storage: Storage, histories: Iterable[CaptureHistory]) -> list[FingerprintTable]:
    """The cached fingerprints, and those of the latest changes that the cache lacked."""
    cached = _load(storage.root / CACHE)
    latest: list[_UnreadContent] = []
    for history in histories:
        unread = {each.content: each for each in (*_unread(history, cached), *latest)}
        latest = heapq.nlargest(_MAX_READ, unread.values())
    if not latest:
        return [cached]
    view = CaptureView(storage, UNRESTRICTED)
    added = np.array(
        sorted((each.content, _text_fingerprint(view, each)) for each in latest), np.uint64
    )
    _save(storage.root / CACHE, cached, added)
    return [cached, added]


def intervals(history: CaptureHistory, tables: Iterable[FingerprintTable]) -> CheckIntervals:
    page, day, content = map(np.array, (history.page, history.day, history.content))
    text = content.copy()
    for table in tables:
        is_listed, rows = _find(table, content)
        text[is_listed] = table[rows, 1]
    later = np.flatnonzero(page[1:] == page[:-1]) + 1
    return CheckIntervals(page[later], day[later] - day[later - 1], text[later] != text[later - 1])


def _unread(history: CaptureHistory, cached: FingerprintTable) -> list[_UnreadContent]:
    """The first capture of each content that differs from the one before or after it."""
    page, content = np.array(history.page), np.array(history.content)
    differing = np.flatnonzero((page[1:] == page[:-1]) & (content[1:] != content[:-1]))
    captures = np.union1d(differing, differing + 1)
    numbers, first = np.unique(content[captures], return_index=True)
    return [
        _UnreadContent(history.day[at], history.known[history.page[at]].url, history.content[at])
        for at in captures[first[~_find(cached, numbers)[0]]]
    ]


def _find(
    table: FingerprintTable, contents: NDArray[np.uint64]
) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """Which of the contents the table has, and their rows."""
    rows = np.searchsorted(table[:, 0], contents)
    is_listed = rows < len(table)
    is_listed[is_listed] = table[rows[is_listed], 0] == contents[is_listed]
    return is_listed, rows[is_listed]


def _text_fingerprint(view: CaptureView, unread: _UnreadContent) -> int:
    """The fingerprint of a capture's text, or of its bytes if it has no readable text."""
    timestamp = to_timestamp(datetime.fromtimestamp(round(unread.day * DAY), UTC))
    selection = Selection.typed(unread.url, since=timestamp, until=timestamp)
    for capture in list(view.captures(selection)):
        if capture.sha256 and digest_prefix(capture.sha256) == unread.content:
            with suppress(Damaged, Missing, NotArchived):
                text = _text(view, capture)
                return digest_prefix(fingerprint(text)) if text else unread.content
    return unread.content


def _text(view: CaptureView, capture: Capture) -> str:
    if not may_link(capture.mime) or (capture.size or 0) > _MAX_TEXT_BYTES:
        return ""
    with view.open(capture) as response:
        return parse(b"".join(response.body()), response.head.mime, response.head.charset).text


def _load(path: Path) -> FingerprintTable:
    try:
        return np.load(path, mmap_mode="r").view(np.uint64).reshape(-1, 2)  # type: ignore[no-any-return]
    except (OSError, ValueError, EOFError):
        return np.zeros((0, 2), np.uint64)


def _save(path: Path, cached: FingerprintTable, added: FingerprintTable) -> None:
    header = {"descr": added.dtype.str, "fortran_order": False}
    between = np.split(cached, np.searchsorted(cached[:, 0], added[:, 0]))
    # It only saves time, so a folder that cannot be written must not stop a refresh.
    with suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        temporary = path.with_name(f"{os.getpid()}-{path.name}")
        with temporary.open("wb") as file:
            shape = (len(cached) + len(added), 2)
            np.lib.format.write_array_header_1_0(file, header | {"shape": shape})
            for before, row in zip(between[:-1], added, strict=True):
                file.writelines((before.data, row.data))
            file.write(between[-1].data)
        temporary.replace(path)
