"""Replacing a damaged copy. It is moved to quarantine/, since it may hold unique records."""

import re
import secrets
from pathlib import Path

from archiver.model import dates
from archiver.store import Store, layout


def replace_file(store: Store, key: str, path: Path, sha256: str) -> str | None:
    """Put a valid copy under `key`. Returns the quarantine key of the old copy, if any."""
    quarantine_key = _quarantine(store, key)
    store.put_file(key, path, sha256)
    return quarantine_key


def replace_data(store: Store, key: str, data: bytes) -> str | None:
    quarantine_key = _quarantine(store, key)
    store.put(key, data)
    return quarantine_key


def delete_copies(store: Store, key: str) -> None:
    """Delete the quarantined copies of a file and of its manifest."""
    folder = f"{layout.QUARANTINE}{key.rpartition('/')[0]}/"
    is_copy = re.compile(
        rf"{re.escape(layout.QUARANTINE + key)}({re.escape(layout.MANIFEST_SUFFIX)})?\.[^.]+\.bad"
    ).fullmatch
    for copy in [entry.key for entry in store.list(folder) if is_copy(entry.key)]:
        store.delete(copy)


def _quarantine(store: Store, key: str) -> str | None:
    if store.size(key) is None:
        return None
    # The suffix stops other tools from reading it as a WARC.
    quarantine_key = f"{layout.QUARANTINE}{key}.{dates.now()}-{secrets.token_hex(2)}.bad"
    store.move(key, quarantine_key)
    return quarantine_key
