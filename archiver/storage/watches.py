"""The watched pages in the store, one file each."""

import secrets
from collections.abc import Callable

from archiver.errors import NotArchived, UsageError
from archiver.model.watch import Watch
from archiver.storage.json_folder import JsonFolder
from archiver.storage.storage import Storage
from archiver.store import layout
from archiver.urls import surt_key, typed_url

MAX_WATCHES = 1000
_FOLDER = JsonFolder(layout.WATCHES, Watch)

WatchChange = Callable[[Watch], Watch]


def every(storage: Storage) -> list[Watch]:
    """By URL."""
    return sorted((each for each in _FOLDER.every(storage) if each.url), key=lambda each: each.url)


def get(storage: Storage, watch_id: str) -> Watch | None:
    found = _FOLDER.get(storage, watch_id)
    return found if found and found.url else None


def named(storage: Storage, url: str) -> Watch:
    if found := _of_url(every(storage), url):
        return found
    raise NotArchived(f"{typed_url(url)} is not watched. To list those that are: archiver watch")


def add(storage: Storage, url: str, change: WatchChange) -> Watch:
    """Store what `change` makes of a URL's watch, or of a new one."""
    known = every(storage)
    if found := _of_url(known, url):
        return update(storage, found.id, change)
    if len(known) >= MAX_WATCHES:
        raise UsageError(
            f"{MAX_WATCHES:,} pages are watched, which is the limit. Remove one, or crawl the "
            "pages as a collection."
        )
    # The name tells nothing of the URL, since the file stays after an erasure.
    new = Watch(id=secrets.token_hex(8), url=url)
    return _FOLDER.update(storage, new.id, lambda _: change(new))


def update(storage: Storage, watch_id: str, change: WatchChange) -> Watch:
    """A watch that was removed meanwhile stays removed."""
    return _FOLDER.update(
        storage, watch_id, lambda old: change(old) if old and old.url else Watch(id=watch_id)
    )


def remove(storage: Storage, watch_id: str) -> None:
    update(storage, watch_id, lambda old: Watch(id=old.id))


def _of_url(known: list[Watch], url: str) -> Watch | None:
    key = surt_key(typed_url(url))
    return next((each for each in known if surt_key(typed_url(each.url)) == key), None)
