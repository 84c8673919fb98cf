"""A store in a folder."""

import hashlib
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from archiver.errors import Damaged, Missing, Unavailable
from archiver.store.base import StoreEntry
from archiver.warc.streams import window

_UNFINISHED = ".unfinished"
_ABANDONED_AFTER = 24 * 3600
_COPY_BYTES = 1 << 18
_MAX_CACHED_BYTES = 16 << 20


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sync(path: Path) -> None:
    """Flush a file or a folder to disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _copy(source: Path, target: Path) -> str:
    """Copy a file, and return the SHA-256 of what is read back from the copy."""
    digest, cached = hashlib.sha256(), 0
    with source.open("rb") as original, target.open("wb") as copy, target.open("rb") as written:
        while data := original.read(_COPY_BYTES):
            copy.write(data)
            copy.flush()
            digest.update(written.read(len(data)))
            # A large copy would push the catalog out of the page cache, at twice the CPU time.
            if (cached := cached + len(data)) >= _MAX_CACHED_BYTES and hasattr(os, "posix_fadvise"):
                os.fsync(copy.fileno())
                os.posix_fadvise(copy.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
                cached = 0
    return digest.hexdigest()


class FolderStore:
    """A store in a local or mounted folder."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @property
    def url(self) -> str:
        return str(self.root)

    def create(self) -> None:
        with self._translate_errors("write to"):
            self.root.mkdir(parents=True, exist_ok=True)

    def put_file(self, key: str, path: Path, sha256: str) -> None:
        with self._replacing(key) as temporary:
            if _copy(path, temporary) != sha256:
                raise Damaged(f"The copy of {path} in {self.url} does not have its SHA-256.")

    def put(self, key: str, data: bytes) -> None:
        with self._replacing(key) as temporary:
            temporary.write_bytes(data)

    def get(self, key: str) -> bytes:
        with self._translate_errors("read", key):
            return (self.root / key).read_bytes()

    def open(self, key: str, offset: int = 0, length: int | None = None) -> BinaryIO:
        with self._translate_errors("read", key):
            file = (self.root / key).open("rb", buffering=0)
            file.seek(offset)
        return window(file, length, lambda: self._translate_errors("read"))

    def size(self, key: str) -> int | None:
        try:
            with self._translate_errors("read", key):
                return (self.root / key).stat().st_size
        except Missing:
            return None

    def list(self, prefix: str) -> Iterator[StoreEntry]:
        try:
            with self._translate_errors("read", prefix):
                found = sorted(os.scandir(self.root / prefix), key=lambda entry: entry.name)
        except Missing:
            return
        for entry in found:
            key = prefix + entry.name
            if entry.is_dir():
                yield from self.list(key + "/")
            elif not key.endswith(_UNFINISHED) and (size := self.size(key)) is not None:
                yield StoreEntry(key, size)

    def move(self, key: str, new_key: str) -> None:
        with self._translate_errors("write to", key):
            target = self._make_parents(new_key)
            (self.root / key).replace(target)
            sync(target.parent)

    def delete(self, key: str) -> None:
        with self._translate_errors("write to"):
            (self.root / key).unlink(missing_ok=True)

    def sweep(self, folder: str = "", before: float | None = None) -> None:
        """Delete the temporary files that killed writers have left, by default a day ago."""
        before = time.time() - _ABANDONED_AFTER if before is None else before
        for temporary in (self.root / folder).rglob(f".*{_UNFINISHED}"):
            with suppress(OSError):
                if temporary.stat().st_mtime < before:
                    temporary.unlink()

    @contextmanager
    def _replacing(self, key: str) -> Iterator[Path]:
        with self._translate_errors("write to"):
            target = self._make_parents(key)
            temporary = target.with_name(f".{secrets.token_hex(8)}{_UNFINISHED}")
            try:
                yield temporary
                sync(temporary)
                temporary.replace(target)
                sync(target.parent)
            finally:
                temporary.unlink(missing_ok=True)

    def _make_parents(self, key: str) -> Path:
        # The root is never made here: if it is gone, a disk is probably not mounted.
        folder = self.root
        for name in key.split("/")[:-1]:
            if not (folder / name).is_dir():
                (folder / name).mkdir(exist_ok=True)
                sync(folder)
            folder /= name
        return self.root / key

    @contextmanager
    def _translate_errors(self, verb: str, key: str | None = None) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if key is not None and isinstance(error, FileNotFoundError) and self.root.is_dir():
                raise Missing(f"{key} is missing from {self.url}.") from None
            raise Unavailable(
                f"Cannot {verb} the store at {self.url}: {error.strerror or error}. "
                "Check that the folder is mounted, is writable and has room."
            ) from error
