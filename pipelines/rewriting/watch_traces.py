"""Takes erased captures and addresses out of the watched pages and their waiting deliveries."""

from dataclasses import replace
from functools import partial

from archiver.access.view import CaptureView
from archiver.model.erasure import ErasedUrls, Erasure
from archiver.model.rules import UNRESTRICTED
from archiver.model.watch import CaptureName, Watch
from archiver.storage import watches
from archiver.storage.storage import Storage
from archiver.urls import surt_key, typed_url


def clear_watches(storage: Storage, erasure: Erasure, *, is_of_whole_urls: bool) -> None:
    """Call it once the captures are gone from the catalog."""
    view, urls = CaptureView(storage, UNRESTRICTED), ErasedUrls([erasure])
    for watch in watches.every(storage):
        if is_of_whole_urls and urls.has_key(surt_key(typed_url(watch.url))):
            watches.remove(storage, watch.id)
            continue
        named = {watch.seen, *(name for each in watch.deliveries for name in (each.old, each.new))}
        if gone := {name for name in named if name and not view.exactly(name.url, name.at)}:
            watches.update(storage, watch.id, partial(_without, gone))


def _without(gone: set[CaptureName], watch: Watch) -> Watch:
    kept = tuple(each for each in watch.deliveries if gone.isdisjoint((each.old, each.new)))
    changed = None if watch.changed in {name.at[:14] for name in gone} else watch.changed
    seen = None if watch.seen in gone else watch.seen
    return replace(watch, deliveries=kept, seen=seen, changed=changed)
