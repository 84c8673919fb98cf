"""The store together with its replicas."""

import logging
import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import filterfalse
from pathlib import Path
from typing import BinaryIO, TypeVar

from archiver.errors import Damaged, Missing, Unavailable
from archiver.store import layout
from archiver.store.base import Store
from archiver.store.folder import FolderStore

log = logging.getLogger(__name__)
T = TypeVar("T")
#: A store that fails faster than this costs too little to be worth avoiding.
_SLOW_FAILURE_SECONDS = 0.25
_BACKOFF_SECONDS = 30


def is_gone(store: Store) -> bool:
    """Whether a folder store's root is missing. A read would report only `Unavailable`."""
    return isinstance(store, FolderStore) and not os.path.lexists(store.root)


class Stores:
    """The primary store and its replicas.

    A write must reach the primary, and goes to each replica that is up. A read uses the first valid
    copy. After a slow failure, a store is read last for a while, and a replica is not written to.
    """

    def __init__(self, primary: Store, replicas: Sequence[Store] = ()) -> None:
        self.primary = primary
        self.replicas = tuple(replicas)
        self.all = (primary, *replicas)
        self._marked: set[Store] = set()
        self._backoff_until: dict[Store, float] = {}

    def put_file(self, key: str, path: Path, sha256: str) -> None:
        self._write(lambda store: store.put_file(key, path, sha256))

    def put(self, key: str, data: bytes) -> None:
        self._write(lambda store: store.put(key, data))

    def delete(self, key: str) -> None:
        self._write(lambda store: store.delete(key))

    def raise_format(self) -> None:
        self._write(layout.raise_format)

    def get(self, key: str) -> bytes:
        return self.first(lambda store: store.get(key))

    def open(self, key: str, offset: int = 0, length: int | None = None) -> BinaryIO:
        return self.first(lambda store: store.open(key, offset, length))

    def first(self, read: Callable[[Store], T]) -> T:
        """The result of `read` on the first store that has a valid copy."""
        failures: dict[Store, Exception] = {}
        for store in (
            sorted(self.all, key=self._is_backing_off) if self._backoff_until else self.all
        ):
            try:
                return self._timed(store, read)
            except (Missing, Unavailable, Damaged) as error:
                failures[store] = error
        raise failures[self.primary]

    def _write(self, write: Callable[[Store], None]) -> None:
        write(self.primary)
        for replica in filterfalse(self._is_backing_off, self.replicas):
            try:
                if replica not in self._marked:
                    self._timed(replica, partial(layout.mark, like=self.primary))
                    self._marked.add(replica)
                self._timed(replica, write)
            except (Unavailable, Damaged) as error:
                log.warning("%s The replica will catch up later.", error)

    def _timed(self, store: Store, use: Callable[[Store], T]) -> T:
        started = time.monotonic()
        try:
            return use(store)
        except Unavailable:
            if (ended := time.monotonic()) - started > _SLOW_FAILURE_SECONDS:
                self._backoff_until[store] = ended + _BACKOFF_SECONDS
            raise

    def _is_backing_off(self, store: Store) -> bool:
        return self._backoff_until.get(store, 0) > time.monotonic()
