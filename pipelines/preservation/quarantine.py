"""Replacing a damaged copy. The damaged one is kept aside, since it may hold what no other does."""

import secrets
from pathlib import Path

from archiver.model import dates
from archiver.store import Store, layout


def replace_file(store: Store, key: str, path: Path, sha256: str) -> str | None:
    """Put a sound copy under `key`. Gives the key under which any former one was kept."""
    kept = _set_aside(store, key)
    store.put_file(key, path, sha256)
    return kept


def replace_data(store: Store, key: str, data: bytes) -> str | None:
    kept = _set_aside(store, key)
    store.put(key, data)
    return kept


def _set_aside(store: Store, key: str) -> str | None:
    if store.size(key) is None:
        return None
    # The ending keeps other tools from taking it for a WARC.
    kept = f"{layout.QUARANTINE}{key}.{dates.now()}-{secrets.token_hex(2)}.bad"
    store.move(key, kept)
    return kept
