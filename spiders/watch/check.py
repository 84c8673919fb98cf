"""Checks a watched page: captures it, compares its text, and queues what is to be told."""

import secrets
from contextlib import suppress
from dataclasses import replace
from functools import partial

from archiver.access.view import CaptureView
from archiver.changes.comparison import CaptureText, compare, is_comparable
from archiver.changes.page_text import read_text
from archiver.errors import Damaged, Missing
from archiver.model import dates
from archiver.model.capture import Capture
from archiver.model.rules import UNRESTRICTED
from archiver.model.save import STOPPED
from archiver.model.watch import CaptureName, Delivery, Watch
from archiver.ops.saves import SaveRefused
from archiver.settings import Settings
from archiver.storage import watches
from archiver.storage.storage import Storage
from spiders.save.job import save_page

#: With so many waiting for a recipient, a further change is joined to the last of them.
MAX_WAITING = 20


def check(storage: Storage, settings: Settings, watch: Watch) -> Watch:
    """The watch as it is afterwards. Call it from the main thread."""
    started, view = dates.now(), CaptureView(storage, UNRESTRICTED)
    try:
        save = save_page(storage, settings, watch.url)
    except SaveRefused:
        return _failed(storage, watch, started, "blocked")
    if save.reason == STOPPED:
        raise KeyboardInterrupt
    if not (save.is_captured and save.final_url):
        return _failed(storage, watch, started, save.reason or "")
    return examine(storage, settings, watch, view.find(save.final_url, save.timestamp), started)


def examine(
    storage: Storage, settings: Settings, watch: Watch, capture: Capture, started: str
) -> Watch:
    """Compare a new capture with the last good one, which an error leaves in its place."""
    view = CaptureView(storage, UNRESTRICTED)

    def read(each: Capture) -> CaptureText:
        return CaptureText(each, read_text(view, each, settings.index, watch.ignore))

    if not is_comparable(capture):
        problem = "truncated" if capture.truncated else f"HTTP {capture.status}"
        return _failed(storage, watch, started, problem)
    if not (new := read(capture)).text:
        return _failed(storage, watch, started, "no-text")
    old = None
    if watch.seen and (earlier := view.exactly(watch.seen.url, watch.seen.at)):
        with suppress(Damaged, Missing):
            old = read(earlier)
    has_changed = bool(old and compare(old, new))
    # If the browser failed this time, the next check needs the text that it last showed.
    keeps_old = old and old.text.rendered and not (new.text.rendered or has_changed)
    seen = watch.seen if keeps_old else CaptureName(capture.url, capture.at)
    return watches.update(storage, watch.id, partial(_checked, started, seen, has_changed))


def _failed(storage: Storage, watch: Watch, started: str, problem: str) -> Watch:
    return watches.update(
        storage, watch.id, lambda old: replace(old, checked=started, problem=problem)
    )


def _checked(started: str, seen: CaptureName | None, has_changed: bool, watch: Watch) -> Watch:
    """One write moves on to the new capture and queues its deliveries, so none is lost."""
    old, watch = watch.seen, replace(watch, checked=started, problem="", seen=seen)
    if not (has_changed and old and seen):
        return watch
    deliveries = list(watch.deliveries)
    for address in (each.address for each in watch.recipients):
        waiting = [each for each in deliveries if each.address == address]
        if len(waiting) >= MAX_WAITING:
            deliveries[deliveries.index(waiting[-1])] = replace(waiting[-1], new=seen)
            continue
        name = secrets.token_hex(16)
        deliveries.append(
            Delivery(id=name, address=address, old=old, new=seen, created=started, due=started)
        )
    return replace(watch, changed=seen.at[:14], deliveries=tuple(deliveries))
