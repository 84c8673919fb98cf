"""Listing the files to import from paths, folders and s3:// prefixes."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from archiver.errors import ArchiverError, Missing
from archiver.storage.storage import Storage
from archiver.store import split_address
from archiver.warc.streams import BLOCK
from pipelines.executor import scratch

_ARCHIVE_NAME = re.compile(r"\.(w?arc|wacz)(\.(gz|bz2|xz|zst|open|invalid))*$", re.I)


@dataclass(frozen=True, slots=True)
class ImportSource:
    """A file to import, on disk or on S3."""

    #: An absolute path, or an s3:// address with its options.
    address: str
    size: int
    #: The user named it, or it has an archive file's suffix, so any other content is an error.
    is_expected: bool

    @property
    def display_path(self) -> str:
        """The address without its options, for messages and manifests."""
        store, key = split_address(self.address)
        path = f"{store.partition('?')[0]}/{key}" if store.startswith("s3://") else self.address
        return path.encode("utf-8", "backslashreplace").decode()

    @property
    def name(self) -> str:
        return self.display_path.rpartition("/")[2]

    def read_start(self, storage: Storage, length: int = BLOCK) -> bytes:
        store, key = split_address(self.address)
        with storage.store_at(store).open(key, 0, length) as stream:
            return stream.read()


@dataclass(frozen=True, slots=True)
class UnlistedPath:
    """A path that could not be listed."""

    display_path: str
    cause: str


def has_archive_suffix(name: str) -> bool:
    # macOS leaves a small `._` file beside each real one.
    return bool(_ARCHIVE_NAME.search(name)) and not name.rpartition("/")[2].startswith("._")


def find(storage: Storage, address: str) -> Iterator[ImportSource | UnlistedPath]:
    """The files that a path or address names, sorted by name."""
    try:
        if address.startswith("s3://"):
            yield from _on_s3(storage, address)
        elif "://" in address and not address.startswith("file://"):
            yield UnlistedPath(address, "only files, folders and s3:// addresses can be imported")
        else:
            path = Path(os.path.abspath(os.path.expanduser(address.removeprefix("file://"))))  # noqa: PTH100, PTH111
            yield from _on_disk(path, {storage.root / scratch.FOLDER}, is_explicit=True)
    except ArchiverError as error:
        yield UnlistedPath(address.partition("?")[0], str(error).rstrip("."))


def _on_disk(
    path: Path, seen: set[Path], *, is_explicit: bool = False
) -> Iterator[ImportSource | UnlistedPath]:
    is_expected = is_explicit or has_archive_suffix(path.name)
    try:
        if path.is_dir():
            # A link may lead back to a folder above it.
            if (real := path.resolve()) not in seen:
                seen.add(real)
                for child in sorted(path.iterdir()):
                    yield from _on_disk(child, seen)
        elif path.is_file():
            yield ImportSource(str(path), path.stat().st_size, is_expected)
        elif is_expected:
            path.stat()
            yield UnlistedPath(str(path), "not a regular file; save it as one first")
    except OSError as error:
        yield UnlistedPath(str(path), (error.strerror or str(error)).lower())


def _on_s3(storage: Storage, address: str) -> Iterator[ImportSource]:
    url, prefix = split_address(address)
    bucket, _, options = url.partition("?")
    # The endpoint goes into the address, which must stay valid if store.endpoint changes.
    if "endpoint=" not in options and (endpoint := storage.store_settings.endpoint):
        options = f"{options}&endpoint={endpoint}".lstrip("&")
    suffix = f"?{options}" if options else ""
    store = storage.store_at(url)
    if prefix and not prefix.endswith("/") and (size := store.size(prefix)) is not None:
        yield ImportSource(f"{bucket}/{prefix}{suffix}", size, is_expected=True)
        return
    # `crawl-1` means that folder if there is one, and not `crawl-10` too.
    folder = f"{prefix.rstrip('/')}/".lstrip("/")
    entries = list(store.list(folder)) or list(store.list(prefix))
    if not entries:
        raise Missing("nothing is there")
    for entry in entries:
        yield ImportSource(
            f"{bucket}/{entry.key}{suffix}", entry.size, has_archive_suffix(entry.key)
        )
