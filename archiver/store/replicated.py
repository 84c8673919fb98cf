"""The store together with its replicas."""

import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO, TypeVar

from archiver.errors import Damaged, Missing, Unavailable
from archiver.store import layout
from archiver.store.base import Store
from archiver.store.folder import FolderStore

log = logging.getLogger(__name__)
T = TypeVar("T")


def is_gone(store: Store) -> bool:
    """Whether a store's very folder is not there. Reading it says only that it is down."""
    return isinstance(store, FolderStore) and not os.path.lexists(store.root)


class Stores:
    """A write must reach the primary store, and reaches each replica that is up.

    A read takes the first copy that answers.
    """

    def __init__(self, primary: Store, replicas: Sequence[Store] = ()) -> None:
        self.primary = primary
        self.replicas = tuple(replicas)
        self.all = (primary, *replicas)
        self._marked: set[Store] = set()

    def put_file(self, key: str, path: Path, sha256: str) -> None:
        self._write(lambda store: store.put_file(key, path, sha256))

    def put(self, key: str, data: bytes) -> None:
        self._write(lambda store: store.put(key, data))

    def delete(self, key: str) -> None:
        self._write(lambda store: store.delete(key))

    def get(self, key: str) -> bytes:
        return self.first(lambda store: store.get(key))

    def open(self, key: str, offset: int = 0, length: int | None = None) -> BinaryIO:
        return self.first(lambda store: store.open(key, offset, length))

    def first(self, read: Callable[[Store], T]) -> T:
        """What `read` gives for the first store whose copy is there, and sound."""
        failures: list[Exception] = []
        for store in self.all:
            try:
                return read(store)
            except (Missing, Unavailable, Damaged) as error:
                failures.append(error)
        raise failures[0]

    def _write(self, write: Callable[[Store], None]) -> None:
        write(self.primary)
        for replica in self.replicas:
            try:
                if replica not in self._marked:
                    layout.mark(replica)
                    self._marked.add(replica)
                write(replica)
            except (Unavailable, Damaged) as error:
                log.warning("%s The replica will catch up later.", error)
