"""A folder in the store with one JSON file for each value, such as a collection or an account."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from archiver.catalog import locks
from archiver.errors import Damaged, Missing
from archiver.storage.storage import Storage

T = TypeVar("T")
_SUFFIX = ".json"
#: Lower case, since some file systems do not tell the cases apart.
_NAME = re.compile(r"[a-z0-9][a-z0-9._@+-]{0,199}")


@dataclass(frozen=True)
class JsonFolder(Generic[T]):
    """Values of one dataclass, by name. List its `prefix` in `layout.METADATA_FOLDERS`.

    There is no deletion, because a replica that missed it would bring the file back. A value that
    can be removed has a field that says so.
    """

    prefix: str
    kind: type[T]

    def get(self, storage: Storage, name: str) -> T | None:
        if not _NAME.fullmatch(name):
            return None
        key = self._key(name)
        try:
            return self._adapter.validate_json(storage.stores.get(key))
        except Missing:
            return None
        except ValidationError:
            raise Damaged(
                f"{key} in the store cannot be read. Copy it from a replica or a backup."
            ) from None

    def names(self, storage: Storage) -> list[str]:
        entries = storage.stores.first(lambda store: list(store.list(self.prefix)))
        files = (entry.key.removeprefix(self.prefix) for entry in entries)
        names = (file.removesuffix(_SUFFIX) for file in files if file.endswith(_SUFFIX))
        return sorted(filter(_NAME.fullmatch, names))

    def every(self, storage: Storage) -> list[T]:
        found = (self.get(storage, name) for name in self.names(storage))
        return [value for value in found if value is not None]

    def update(self, storage: Storage, name: str, change: Callable[[T | None], T]) -> T:
        """Store what `change` makes of the present value, one process at a time.

        The catalog's write lock is held meanwhile, so `change` must not write to the catalog.
        """
        if not _NAME.fullmatch(name):
            raise ValueError(f"{name!r} cannot be part of a key")
        stores = storage.writable_stores()
        with storage.catalog.write() as connection:
            locks.lock_for_transaction(connection, locks.JSON_FOLDERS)
            value = change(self.get(storage, name))
            stores.put(self._key(name), self._adapter.dump_json(value, indent=2) + b"\n")
        return value

    def _key(self, name: str) -> str:
        return f"{self.prefix}{name}{_SUFFIX}"

    @cached_property
    def _adapter(self) -> TypeAdapter[T]:
        return TypeAdapter(self.kind)
