"""Corrects the URLs and keys in parts from an earlier release, without indexing again."""

import logging

import pyarrow as pa
import pyarrow.compute as pc

from archiver.catalog import upgrades
from archiver.catalog.upgrades import Upgrade
from archiver.storage.index_lock import indexing_lock
from archiver.storage.storage import Storage
from archiver.store import Store
from archiver.tables.parts import TablePart, list_parts, writing_part
from archiver.tables.reading import open_parquet
from archiver.tables.schemas import Table
from archiver.urls import surt_key, without_userinfo

log = logging.getLogger(__name__)

#: Matches every URL that may change: its host has a user, an escape, or a `www` that may name it.
_AFFECTED = r"(?i)^([^/]*//)?([^/?#]*[@%]|\.*www([0-9]+\.|\.+[^./]*\.*([:/?#]|$)))"
#: Each table's columns of URLs, with the column of the URL's key if there is one.
_URLS: dict[Table, dict[str, str | None]] = {
    Table.CAPTURES: {"url": "url_surtkey", "url_normalized": None, "fetch_redirect": None},
    Table.LINKS: {"source_url": "source_surtkey", "target_url": "target_surtkey"},
    Table.FETCHES: {"url": None, "via": None},
}


def upgrade_tables(storage: Storage, timeout: float | None = None) -> None:
    """Does nothing unless a migration asked for it. It can be stopped and run again."""
    if not _is_pending(storage):
        return
    with indexing_lock(storage.root, storage.catalog, timeout):
        if not _is_pending(storage):
            return
        log.warning("Upgrading the tables. This is done once.")
        store = storage.writable_stores().primary
        for part in (part for table in _URLS for part in list_parts(store, table)):
            if _is_affected(store, part):
                _rewrite(store, part)
        with storage.catalog.write() as connection:
            upgrades.finish(connection, Upgrade.TABLES)


def _is_pending(storage: Storage) -> bool:
    with storage.catalog.read() as connection:
        return upgrades.is_pending(connection, Upgrade.TABLES)


def _is_affected(store: Store, part: TablePart) -> bool:
    with open_parquet(store, part.key) as file:
        batches = file.iter_batches(columns=list(_URLS[part.table]), use_threads=False)
        return any(pc.any(_affected(urls)).as_py() for batch in batches for urls in batch.columns)


def _affected(urls: pa.Array) -> pa.Array:
    return pc.match_substring_regex(urls, _AFFECTED).fill_null(False)


def _rewrite(store: Store, part: TablePart) -> None:
    with writing_part(store, part) as writer, open_parquet(store, part.key) as file:
        for batch in file.iter_batches(use_threads=False):
            columns = dict(zip(batch.schema.names, batch.columns, strict=True))
            for name, key_name in _URLS[part.table].items():
                mask = _affected(columns[name])
                urls = list(map(without_userinfo, columns[name].filter(mask).to_pylist()))
                changes = {name: urls} | ({key_name: list(map(surt_key, urls))} if key_name else {})
                for changed, values in changes.items():
                    new = pa.array(values, pa.string())
                    columns[changed] = pc.replace_with_mask(columns[changed], mask, new)
            writer.add_table(pa.table(columns, part.table.schema))
