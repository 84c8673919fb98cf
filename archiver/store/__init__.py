"""The store: files under keys, in a folder or on an S3 service."""

from pathlib import Path

from archiver.errors import UsageError
from archiver.store.base import Entry, Store
from archiver.store.folder import FolderStore

__all__ = ["Entry", "FolderStore", "Store", "open_store"]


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
