"""The latest real changes of a page, found at a bounded cost."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

from cachetools import LRUCache

from archiver.access.view import CaptureView
from archiver.changes.comparison import CaptureText, PageChange, compare, is_comparable
from archiver.changes.page_text import ContentText, read_text
from archiver.errors import Damaged, Missing
from archiver.model.capture import Capture, Selection
from archiver.model.versions import with_variants
from archiver.settings.indexing import IndexSettings
from archiver.urls import key_ranges

MAX_CAPTURES, MAX_VERSIONS, MAX_SECONDS = 2000, 100, 3.0
_MAX_SCRIPTED_SOURCE = 500

#: By the digests of a body and of its rendered text, so only a visible capture can lead to one.
_texts: LRUCache[tuple[str | None, ...], ContentText] = LRUCache(
    10_000_000, getsizeof=lambda text: len(text.source) + len(text.rendered) + 500
)
_lock = threading.Lock()


def latest_changes(view: CaptureView, url: str, settings: IndexSettings) -> Iterator[PageChange]:
    """Newest first. Each is between two captures in a row, not counting errors."""
    newer: CaptureText | None = None
    for older in _versions(view, url, settings):
        if newer and (change := compare(older, newer)):
            yield change
        elif newer and newer.text.rendered and not older.text.rendered:
            continue
        newer = older


def _versions(view: CaptureView, url: str, settings: IndexSettings) -> Iterator[CaptureText]:
    with closing(view.captures(Selection(keys=key_ranges(url)), reverse=True)) as every:
        captures = list(filter(is_comparable, with_variants(islice(every, MAX_CAPTURES))))
    deadline, count = time.monotonic() + MAX_SECONDS, 0
    text, last, rendering = ContentText(), None, None
    for capture in captures:
        # The newest change is found however slow the store is.
        if count > 2 and time.monotonic() > deadline:
            return
        # The same source can show another text, if scripts write it.
        is_static = not rendering and len(text.source) > _MAX_SCRIPTED_SOURCE
        if not (is_static and last and capture.sha256 == last[0]):
            rendering = view.rendered_text(capture)
        key = capture.sha256, rendering.sha256 if rendering else None, capture.mime
        if key != last:
            if (count := count + 1) > MAX_VERSIONS:
                return
            text, last = _text(view, capture, key, settings), key
        if text:
            yield CaptureText(capture, text)


def _text(
    view: CaptureView, capture: Capture, key: tuple[str | None, ...], settings: IndexSettings
) -> ContentText:
    with _lock:
        if (known := _texts.get(key)) is not None:
            return known
    try:
        text = read_text(view, capture, settings)
    except (Damaged, Missing):
        return ContentText()
    with _lock:
        _texts[key] = text
    return text
