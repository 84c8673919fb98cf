"""Finds the captures where a page changed. A new clock or token alone is not a change."""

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
from spiders.recrawl.history import CaptureHistory, digest_prefix
from spiders.recrawl.planner import DAY
from spiders.recrawl.rates import CheckIntervals

#: Two columns: a digest prefix, in ascending order, and its text's fingerprint. It can be deleted.
CACHE = "cache/fingerprints.npy"
# One plan reads at most this many captures, the latest first. The rest are compared by digest.
_MAX_READ = 10_000
_MAX_TEXT_BYTES = 5_000_000

FingerprintTable = NDArray[np.uint64]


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


def _fingerprints(
    storage: Storage, history: CaptureHistory, captures: NDArray[np.intp]
) -> FingerprintTable:
    """The fingerprint cache, with the contents of these captures added."""
    cached = _load(storage.root / CACHE)
    numbers, first = np.unique(np.array(history.content)[captures], return_index=True)
    unread = captures[first[~np.isin(numbers, cached[:, 0])]]
    latest = unread[np.argsort(-np.array(history.day)[unread])[:_MAX_READ]]
    if len(latest):
        view = CaptureView(storage, UNRESTRICTED)
        rows = [
            (history.content[index], _text_fingerprint(view, history, index)) for index in latest
        ]
        cached = np.concatenate([cached, np.array(rows, np.uint64)])
        cached = cached[np.argsort(cached[:, 0])]
        _save(storage.root / CACHE, cached)
    return cached


def _text_fingerprint(view: CaptureView, history: CaptureHistory, index: int) -> int:
    """The fingerprint of a capture's text, or of its bytes if it has no readable text."""
    number, url = history.content[index], history.known[history.page[index]].url
    timestamp = to_timestamp(datetime.fromtimestamp(round(history.day[index] * DAY), UTC))
    for capture in list(view.captures(Selection.typed(url, since=timestamp, until=timestamp))):
        if capture.sha256 and digest_prefix(capture.sha256) == number:
            with suppress(Damaged, Missing, NotArchived):
                text = _text(view, capture)
                return digest_prefix(fingerprint(text)) if text else number
    return number


def _text(view: CaptureView, capture: Capture) -> str:
    if not may_link(capture.mime) or (capture.size or 0) > _MAX_TEXT_BYTES:
        return ""
    with view.open(capture) as response:
        return parse(b"".join(response.body()), response.head.mime, response.head.charset).text


def _load(path: Path) -> FingerprintTable:
    try:
        return np.load(path).astype(np.uint64).reshape(-1, 2)  # type: ignore[no-any-return]
    except (OSError, ValueError, EOFError):
        return np.zeros((0, 2), np.uint64)


def _save(path: Path, table: FingerprintTable) -> None:
    # It only saves time, so a folder that cannot be written must not stop a refresh.
    with suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        temporary = path.with_name(f"{os.getpid()}-{path.name}")
        np.save(temporary, table)
        temporary.replace(path)
