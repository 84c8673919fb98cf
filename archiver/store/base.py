"""The interface of a store."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Protocol


@dataclass(frozen=True, slots=True)
class StoreEntry:
    """A key in a store, and the size of its file."""

    key: str
    size: int


class Store(Protocol):
    """Files under keys, which are relative paths with `/`.

    A write is complete and durable once it returns, and leaves nothing under its key if it fails.
    Every method raises `Unavailable` when the store does not answer. A read raises `Missing` when
    the store has no such key.
    """

    @property
    def url(self) -> str:
        """The address to show in messages."""

    def create(self) -> None:
        """Create a folder store's root, and check that the store can be reached."""

    def put_file(self, key: str, path: Path, sha256: str) -> None:
        """Copy a local file in. Raises `Damaged` unless the copy has this SHA-256."""

    def put(self, key: str, data: bytes) -> None: ...

    def get(self, key: str) -> bytes: ...

    def open(self, key: str, offset: int = 0, length: int | None = None) -> BinaryIO:
        """A stream of at most `length` bytes from `offset`. The caller closes it."""

    def size(self, key: str) -> int | None:
        """None if there is no such key."""

    def list(self, prefix: str) -> Iterator[StoreEntry]:
        """All under the folder `prefix` (`warcs/`, or "" for the root), at any depth."""

    def move(self, key: str, new_key: str) -> None: ...

    def delete(self, key: str) -> None:
        """Deleting a missing key is not an error."""
