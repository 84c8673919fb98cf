"""Which checks saw a change. Other bytes with the same text, but for a clock or token, are none."""

import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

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
from spiders.recrawl.history import CaptureHistory, content_number
from spiders.recrawl.planner import DAY
from spiders.recrawl.rates import CheckIntervals

#: Two columns: a content's number, in ascending order, and its text's. It can be deleted.
CACHE = "cache/fingerprints.npy"
# One plan reads at most so many captures, the latest first. For the rest, the bytes decide for now.
_MOST_READ = 10_000
_LONGEST_TEXT = 5_000_000

Table = NDArray[np.uint64]


def intervals(storage: Storage, history: CaptureHistory) -> CheckIntervals:
    page, day, content = map(np.array, (history.page, history.day, history.content))
    later = np.flatnonzero(page[1:] == page[:-1]) + 1
    differing = later[content[later] != content[later - 1]]
    if len(differing):
        texts = _fingerprints(storage, history, np.union1d(differing, differing - 1))
        row = np.searchsorted(texts[:-1, 0], content)
        content = np.where(texts[row, 0] == content, texts[row, 1], content)
    return CheckIntervals(
        page[later], day[later] - day[later - 1], content[later] != content[later - 1]
    )


def _fingerprints(storage: Storage, history: CaptureHistory, captures: NDArray[np.intp]) -> Table:
    """The cache, with the contents of these captures added."""
    known = _load(storage.root / CACHE)
    numbers, first = np.unique(np.array(history.content)[captures], return_index=True)
    unread = captures[first[~np.isin(numbers, known[:, 0])]]
    latest = unread[np.argsort(-np.array(history.day)[unread])[:_MOST_READ]]
    if len(latest):
        view = CaptureView(storage, UNRESTRICTED)
        rows = [(history.content[at], _text_number(view, history, at)) for at in latest]
        known = np.concatenate([known, np.array(rows, np.uint64)])
        known = known[np.argsort(known[:, 0])]
        _save(storage.root / CACHE, known)
    return known


def _text_number(view: CaptureView, history: CaptureHistory, at: int) -> int:
    """A content with no text that can be read stands for itself."""
    number, url = history.content[at], history.known[history.page[at]].url
    timestamp = to_timestamp(datetime.fromtimestamp(round(history.day[at] * DAY), UTC))
    for capture in list(view.captures(Selection.typed(url, since=timestamp, until=timestamp))):
        if capture.sha256 and content_number(capture.sha256) == number:
            with suppress(Damaged, Missing, NotArchived):
                text = _text(view, capture)
                return content_number(fingerprint(text)) if text else number
    return number


def _text(view: CaptureView, capture: Capture) -> str:
    if not may_link(capture.mime) or (capture.size or 0) > _LONGEST_TEXT:
        return ""
    with view.open(capture) as response:
        return parse(b"".join(response.body()), response.head.mime, response.head.charset).text


def _load(path: Path) -> Table:
    try:
        return np.load(path).astype(np.uint64).reshape(-1, 2)  # type: ignore[no-any-return]
    except (OSError, ValueError, EOFError):
        return np.zeros((0, 2), np.uint64)


def _save(path: Path, table: Table) -> None:
    # It only saves time, so a folder that cannot be written must not stop a refresh.
    with suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        draft = path.with_name(f"{os.getpid()}-{path.name}")
        np.save(draft, table)
        draft.replace(path)
