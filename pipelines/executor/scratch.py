"""Temporary local files of a job: downloads and unpacked files."""

import fcntl
import os
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from archiver.errors import Missing
from archiver.store import FolderStore, Store
from archiver.warc.streams import BLOCK

FOLDER = "scratch"


@contextmanager
def scratch(root: Path) -> Iterator[Path]:
    """A temporary folder under the archive's `root`. Also removes those of killed jobs."""
    # A worker on another machine has no archive folder.
    parent = root / FOLDER if os.access(root, os.W_OK) else None
    if parent is None:
        with tempfile.TemporaryDirectory(prefix="archiver-") as name:
            yield Path(name)
        return
    parent.mkdir(exist_ok=True)
    # On a network disk, a folder's lock is seen only on the machine that took it.
    host = f"{socket.gethostname()}@"
    with _locked(parent, fcntl.LOCK_EX):
        _remove_abandoned(parent, host)
        folder = Path(tempfile.mkdtemp(prefix=host, dir=parent))
        descriptor = os.open(folder, os.O_RDONLY)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os.close(descriptor)


def _remove_abandoned(parent: Path, host: str) -> None:
    for folder in parent.glob(f"{host}*"):
        with suppress(OSError), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
            shutil.rmtree(folder)


@contextmanager
def _locked(folder: Path, operation: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, operation)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def local_copy(root: Path, store: Store, key: str) -> Iterator[Path]:
    """The path of a store's file, for reading only. A file on S3 is downloaded first."""
    if isinstance(store, FolderStore):
        if store.size(key) is None:
            raise Missing(f"{key} is missing from {store.url}.")
        yield store.root / key
        return
    with scratch(root) as folder:
        with store.open(key) as stream, (folder / "download").open("wb") as file:
            shutil.copyfileobj(stream, file, BLOCK)
        yield folder / "download"
