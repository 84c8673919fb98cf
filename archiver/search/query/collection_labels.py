"""What `collection:NAME` stands for in the index: a series, and the patches of its crawls."""

from archiver.search.backends import fields
from archiver.storage import collections
from archiver.storage.storage import Storage

#: Each takes a clause, and an engine allows a query only so many.
MAX_PATCHES = 100


class CollectionLabels:
    """The labels of the collections in one query. Each is read from the store once."""

    def __init__(self, storage: Storage, *, is_staff: bool) -> None:
        self._storage, self._is_staff = storage, is_staff
        self._known: dict[str, list[str]] = {}

    def of(self, name: str) -> list[str]:
        """To a visitor, a collection that is not published is the same as none."""
        if name not in self._known:
            self._known[name] = self._read(name)
        return self._known[name]

    def _read(self, name: str) -> list[str]:
        found = collections.find(self._storage, name, only_published=not self._is_staff)
        if found is None:
            return []
        patches = [c.name for c in found.crawls(self._storage.crawls()) if c.series != found.series]
        return [fields.series_label(found.series), *map(fields.crawl_label, patches[-MAX_PATCHES:])]
