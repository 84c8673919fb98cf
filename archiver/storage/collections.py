"""The collections in the store, one file each."""

from collections.abc import Callable

from archiver.errors import NotArchived
from archiver.model.collection import CuratedCollection, collection_name
from archiver.storage.json_folder import JsonFolder
from archiver.storage.storage import Storage
from archiver.store import layout

_FOLDER = JsonFolder(layout.COLLECTIONS, CuratedCollection)

Change = Callable[[CuratedCollection], CuratedCollection]


def every(storage: Storage, *, only_published: bool = False) -> list[CuratedCollection]:
    """By name."""
    return [each for each in _FOLDER.every(storage) if _is_shown(each, only_published)]


def find(storage: Storage, name: str, *, only_published: bool = False) -> CuratedCollection | None:
    found = _FOLDER.get(storage, collection_name(name))
    return found if found and _is_shown(found, only_published) else None


def named(storage: Storage, name: str) -> CuratedCollection:
    if found := find(storage, name):
        return found
    raise _unknown(name)


def update(
    storage: Storage, name: str, change: Change, *, create: bool = False
) -> CuratedCollection:
    """Store what `change` makes of a collection, or with `create` of a new one."""
    new = CuratedCollection.new(collection_name(name))

    def changed(found: CuratedCollection | None) -> CuratedCollection:
        if found and not found.deleted:
            return change(found)
        if not create:
            raise _unknown(name)
        return change(new)

    return _FOLDER.update(storage, new.name, changed)


def _is_shown(collection: CuratedCollection, only_published: bool) -> bool:
    return not collection.deleted and bool(collection.published or not only_published)


def _unknown(name: str) -> NotArchived:
    return NotArchived(f"There is no collection named {name!r}. To list them: archiver collections")
