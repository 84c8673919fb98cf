"""The store: files under keys, in a folder or on an S3 service."""

import re
from pathlib import Path

from archiver.errors import UsageError
from archiver.store.base import Store, StoreEntry
from archiver.store.folder import FolderStore

__all__ = ["FolderStore", "Store", "StoreEntry", "open_store", "split_address"]

_S3_ADDRESS = re.compile(r"(s3://[^/?]*)/?(.*?)(\?(?:endpoint|profile)=[^?]*)?", re.S)


def open_store(url: str, *, base: Path, endpoint: str | None = None) -> Store:
    """The store at a folder (relative to `base`) or at an s3:// address. Nothing is contacted."""
    if url.startswith("s3://"):
        # boto3 takes a fifth of a second to import.
        from archiver.store.s3 import S3Store

        return S3Store(url, endpoint)
    url = url.removeprefix("file://")
    if "://" in url:
        raise UsageError(f"{url!r} is not a store. Give a folder, or s3://bucket/prefix.")
    return FolderStore(base / Path(url).expanduser())


def split_address(address: str) -> tuple[str, str]:
    """A file's absolute path or s3:// address, as the address of a store and a key in it."""
    if found := _S3_ADDRESS.fullmatch(address):
        return found[1] + (found[3] or ""), found[2]
    path = Path(address)
    return str(path.parent), path.name
