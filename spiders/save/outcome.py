"""What a save's crawl made of its URL."""

from archiver.access.view import CaptureView
from archiver.catalog import fetches
from archiver.model.capture import Capture, Selection
from archiver.model.crawl import Crawl
from archiver.model.crawl_log import FetchFailure, FetchOutcome, Refusal
from archiver.model.rules import UNRESTRICTED
from archiver.storage.storage import Storage
from archiver.urls import KeyRange, surt_key
from archiver.warc.writer import timestamp_at

_NOT_KEPT = (FetchOutcome.FAILED, FetchOutcome.REFUSED)


def outcome(storage: Storage, crawl: Crawl, url: str, since: float, worker: str) -> Capture | str:
    """The capture at the end of its redirects, or the reason why there is none."""
    view, seen = CaptureView(storage, UNRESTRICTED), set()
    # One key covers http and https, with and without www.
    while (key := surt_key(url)) not in seen:
        seen.add(key)
        keys = (KeyRange.exactly(key),)
        found = view.captures(Selection(keys=keys, since=timestamp_at(int(since))))
        captures = [c for c in found if c.method == "GET" and not c.is_rendering]
        captures = [c for c in captures if f"/{crawl.uid}/" in c.file]
        # Another save's capture stands for this one's only if it made ours a mere repeat.
        captures = [c for c in captures if worker in c.file] or captures
        captures.sort(key=lambda each: (each.status == 200, each.file, each.offset))
        if pages := [each for each in captures if not each.redirect]:
            return pages[-1]
        if not (onward := [each.redirect for each in captures if not each.is_self_redirect]):
            is_loop = bool(captures)
            return _reason(storage, crawl, key, since) or (
                Refusal.TOO_MANY_REDIRECTS if is_loop else FetchFailure.TIMEOUT
            )
        url = onward[-1] or url
        if not url.startswith(("http://", "https://")):
            return FetchFailure.NOT_HTTP
    return Refusal.TOO_MANY_REDIRECTS


def _reason(storage: Storage, crawl: Crawl, key: str, since: float) -> str | None:
    with storage.catalog.read() as connection:
        logged = [entry for _, entry in fetches.of_key(connection, key, crawl.uid)]
    failures = (e for e in reversed(logged) if e.outcome in _NOT_KEPT and e.time >= since * 1000)
    return next((entry.reason for entry in failures), None)
