"""Rewriting a stored file, in the catalog: holding it, and switching to its replacement.

While a file is held, no crawl may commit a revisit of one of its records.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

import sqlalchemy as sa

from archiver.catalog import erasures, fetches, files, fixity, indexing, stored_files
from archiver.catalog.bulk import execute_many, insert_sql
from archiver.catalog.crawl_schema import runs, workers
from archiver.catalog.database import Catalog
from archiver.catalog.files import CatalogFile, FileState
from archiver.catalog.schema import captures, references
from archiver.catalog.schema import files as file_table
from archiver.model.capture import Capture
from archiver.model.crawl_log import LogEntry
from archiver.spill import SpilledList, batches
from archiver.store.manifest import Manifest
from archiver.store.replacement import Replacement, next_key

_c, _f = captures.c, file_table.c
_IS_HELD = sa.text("rewriting")
_NO_ORIGINAL = dict.fromkeys(name for name in captures.c.keys() if name.startswith("original_"))  # noqa: SIM118
_MOVE_ORIGINAL = """
    UPDATE captures SET original_file_id = ?, original_offset = ?
    WHERE urlkey = ? AND timestamp = ? AND file_id = ? AND "offset" = ?"""

#: A record's offset and length in the new file, from those in the old. None if it was dropped.
Relocate = Callable[[int, int], tuple[int, int] | None]


def hold(catalog: Catalog, file_ids: Collection[int]) -> None:
    """Once this returns, the catalog has every revisit that a crawl will make of these files."""
    with catalog.write() as connection:
        update = file_table.update().where(~_f.rewriting).values(rewriting=True)
        updates = (update.where(_f.id.in_(some)) for some in batches(file_ids, 5000))
        is_new = sum(connection.execute(each).rowcount for each in updates)
    if is_new:
        notify_workers(catalog)
    if not catalog.is_sqlite:
        # A commit locks its worker's row first. This waits for those that began before the hold.
        with catalog.read() as connection:
            present = connection.scalars(sa.select(workers.c.id).where(workers.c.present)).all()
        for worker in present:
            with catalog.write() as connection:
                row = sa.select(workers.c.id).where(workers.c.id == worker)
                connection.execute(row.with_for_update())


def release(connection: sa.Connection, file_id: int) -> None:
    connection.execute(file_table.update().where(_f.id == file_id).values(rewriting=False))


def held(connection: sa.Connection) -> list[CatalogFile]:
    """A replaced file stays held until its copies are deleted."""
    return files.find(connection, state=None, ids=sa.select(_f.id).where(_IS_HELD).correlate(None))


def notify_workers(catalog: Catalog) -> None:
    """Have the workers of every crawl read the erasures and the held files again."""
    with catalog.write() as connection:
        connection.execute(runs.update().where(~runs.c.closed).values(version=runs.c.version + 1))


def rows_of(connection: sa.Connection, file_id: int) -> Iterator[dict[str, Any]]:
    query = captures.select().where(_c.file_id == file_id).order_by(_c.offset)
    return map(dict, connection.execute(query, execution_options={"yield_per": 2000}).mappings())


def revisits_of(connection: sa.Connection, file_id: int) -> SpilledList[Any]:
    """Other files' revisits whose payload is in this file."""
    own = _c["urlkey", "timestamp", "file_id", "offset", "original_offset", "original_length"]
    query = sa.select(*own).where(_c.original_file_id == file_id, _c.file_id != file_id)
    return SpilledList(connection.execute(query, execution_options={"yield_per": 2000}))


def switch(
    connection: sa.Connection,
    old: CatalogFile,
    replacement: Replacement,
    manifest: Manifest | None,
    relocate: Relocate,
    rewritten: Mapping[int, Capture],
    log: Iterable[LogEntry],
) -> None:
    """Put the file of `manifest`, if any, in the place of `old`. Readers see one or the other.

    `rewritten` has, by their old offsets, the captures that became revisits or ceased to be.
    """
    rows = SpilledList(rows_of(connection, old.id) if manifest else ())
    query = references.select().where(references.c.file_id == old.id)
    named = {row["offset"]: dict(row) for row in connection.execute(query).mappings()}
    record_replaced(connection, replacement, is_deleted=False)
    new_id = None
    if manifest:
        new_id = files.record(connection, manifest, FileState.STORED)
        originals = {c.original.file for c in rewritten.values() if c.original}
        ids = {key: files.find(connection, key=key)[0].id for key in originals - {old.key}}
        ids[old.key] = old.id
        kept_references = []

        def moved_rows() -> Iterator[tuple[Any, ...]]:
            for row in rows:
                if place := relocate(offset := row["offset"], row["length"]):
                    if capture := rewritten.get(offset):
                        row |= _rewritten_columns(capture, ids)
                    elif reference := named.get(offset):
                        kept_references.append(reference | {"file_id": new_id, "offset": place[0]})
                    yield tuple(_moved(row, place, new_id, relocate).values())

        execute_many(connection, insert_sql(captures), moved_rows())
        moved_references = (tuple(reference.values()) for reference in kept_references)
        execute_many(connection, insert_sql(references), moved_references)
        fetches.add(connection, new_id, log)
        stored_files.added(connection, new_id)
    _move_originals(connection, old.id, new_id, relocate)


def record_replaced(
    connection: sa.Connection, replacement: Replacement, *, is_deleted: bool
) -> None:
    """Take a file out of the catalog as its marker says, and keep what the marker holds."""
    for file in files.find(connection, key=replacement.manifest.file, state=None):
        stored_files.remove(connection, file.id)
        fixity.forget(connection, file.id)
    file_id = files.record(connection, replacement.manifest, FileState.REPLACED)
    values = {"erasure": replacement.erasure, "rewriting": not is_deleted}
    connection.execute(file_table.update().where(_f.id == file_id).values(values))
    erasures.set_numbers(connection, file_id, replacement)


def replacement_of(connection: sa.Connection, file: CatalogFile) -> Replacement:
    """A replaced file's marker."""
    following = files.find(connection, key=next_key(file.key), state=None)
    return Replacement(
        manifest=file.manifest,
        by=following[0].key if following else None,
        erasure=file.erasure,
        captures=erasures.numbers_of(connection, file.id, renderings=False),
        renderings=erasures.numbers_of(connection, file.id, renderings=True),
    )


def successor(connection: sa.Connection, file: CatalogFile) -> CatalogFile | None:
    """The stored file that holds what is left of a replaced one."""
    found = [file]
    while found and found[0].state is FileState.REPLACED:
        found = files.find(connection, key=next_key(found[0].key), state=None)
    return found[0] if found else None


def with_earlier(connection: sa.Connection, file: CatalogFile) -> list[CatalogFile]:
    """A file, then the one that it replaced, and so on."""
    lineage = [file]
    while (key := lineage[-1].replaces) and (found := files.find(connection, key=key, state=None)):
        lineage += found
    return lineage


def _rewritten_columns(capture: Capture, file_ids: Mapping[str, int]) -> dict[str, Any]:
    columns = {"revisit": capture.revisit, "framing": capture.framing, "declared_digest": None}
    if not (place := capture.original):
        return columns | _NO_ORIGINAL
    original = file_ids[place.file], place.offset, place.length
    values = *original, capture.original_url, capture.original_timestamp
    return columns | dict(zip(_NO_ORIGINAL, values, strict=True))


def _moved(
    row: dict[str, Any], place: tuple[int, int], new_id: int, relocate: Relocate
) -> dict[str, Any]:
    if row["original_file_id"] == row["file_id"]:
        original = relocate(row["original_offset"], row["original_length"])
        assert original, "A revisit that stays must keep its payload."
        row["original_file_id"], (row["original_offset"], row["original_length"]) = new_id, original
    if row["request_length"]:
        request = relocate(row["request_offset"], row["request_length"])
        row["request_offset"], row["request_length"] = request or (None, None)
    return row | {"file_id": new_id, "offset": place[0], "length": place[1]}


def _move_originals(
    connection: sa.Connection, old_id: int, new_id: int | None, relocate: Relocate
) -> None:
    moves = (
        (new_id, place[0], *row[:4])
        for row in revisits_of(connection, old_id)
        if (place := relocate(row.original_offset, row.original_length))
    )
    execute_many(connection, _MOVE_ORIGINAL, moves)
    # What is left are revisits that are about to be erased too. Until then they have no content.
    is_left = _c.original_file_id == old_id
    for file_id in connection.scalars(sa.select(_c.file_id).where(is_left).distinct()).all():
        indexing.release(connection, file_id)
        update = captures.update().where(is_left, _c.file_id == file_id)
        connection.execute(update.values(sha256=None, size=None, **_NO_ORIGINAL))
        stored_files.changed(connection, file_id)
