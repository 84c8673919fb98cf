"""WARC files and their states.

A crawler's file goes from open to stored or lost, once. An imported file goes from arriving to
stored. An erasure or a compaction makes a stored file replaced.
"""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from archiver.catalog import locks
from archiver.catalog.crawls import row_id
from archiver.catalog.schema import captures, crawls, fetches, files
from archiver.model.dates import now, to_datetime
from archiver.store.manifest import Manifest


class FileState(StrEnum):
    """The state of a WARC file. Readers see only stored files."""

    OPEN = "open"
    #: An import or a rebuild has begun on it. Running that again finishes it.
    ARRIVING = "arriving"
    STORED = "stored"
    LOST = "lost"
    REPLACED = "replaced"


#: The states of a file that is no longer part of the archive.
GONE = (FileState.LOST, FileState.REPLACED)


@dataclass(frozen=True, slots=True, kw_only=True)
class CatalogFile:
    """The catalog's row for a WARC file."""

    id: int
    key: str
    crawl_uid: str
    state: FileState
    size: int
    sha256: str | None
    writer: str | None
    location: str | None
    stored: str | None
    source: str | None = None
    made_from: str | None = None
    replaces: str | None = None
    erasure: str | None = None
    rewriting: bool = False

    @property
    def manifest(self) -> Manifest:
        """The manifest of a stored file."""
        return Manifest(
            file=self.key,
            sha256=self.sha256 or "",
            size=self.size,
            crawl=self.crawl_uid,
            stored=self.stored or "",
            source=self.source,
            made_from=self.made_from,
            location=self.location,
            replaces=self.replaces,
            sequence=int(to_datetime(self.stored or now()).timestamp()) * 1_000_000,
        )


def begin(connection: sa.Connection, key: str, crawl_uid: str, writer: str | None = None) -> int:
    """Record an open file, and return its id."""
    values = {"key": key, "crawl_id": row_id(connection, crawl_uid), "writer": writer}
    insert = files.insert().values(**values, state=FileState.OPEN, size=0).returning(files.c.id)
    file_id: int = connection.execute(insert).scalar_one()
    return file_id


def advance(connection: sa.Connection, file_id: int, good_length: int) -> bool:
    """Set an open file's committed length. False if it is no longer open."""
    return _update_if_open(connection, file_id, size=good_length)


def hold_open(connection: sa.Connection, file_id: int) -> bool:
    """Keep a file open until the transaction ends. False if it is no longer open."""
    return _update_if_open(connection, file_id, state=FileState.OPEN)


def mark_stored(connection: sa.Connection, file_id: int, manifest: Manifest) -> bool:
    """Make the file visible to readers. False if it is no longer open."""
    return _update_if_open(
        connection, file_id, state=FileState.STORED, **_manifest_columns(manifest)
    )


def record(
    connection: sa.Connection, manifest: Manifest, state: FileState, writer: str | None = None
) -> int:
    """Insert or update a file's row from its manifest. Returns its id, which never changes."""
    values = {"crawl_id": row_id(connection, manifest.crawl), "state": state, "writer": writer}
    values |= _manifest_columns(manifest)
    update = files.update().where(files.c.key == manifest.file).values(values)
    insert = files.insert().values(key=manifest.file, **values)
    file_id: int | None = connection.scalar(update.returning(files.c.id))
    return file_id or connection.execute(insert.returning(files.c.id)).scalar_one()


def _manifest_columns(manifest: Manifest) -> dict[str, Any]:
    names = ("size", "sha256", "location", "stored", "source", "made_from", "replaces")
    return {name: getattr(manifest, name) for name in names}


def take_turn(connection: sa.Connection) -> None:
    """Wait for other importers' transactions, and keep them waiting until this one ends."""
    locks.lock_for_transaction(connection, locks.IMPORT)


def try_lock_content(connection: sa.Connection, sha256: str) -> bool:
    """On PostgreSQL: take a lock on this content that lasts as long as the connection."""
    return locks.try_lock(connection, _lock_key(sha256))


def unlock_content(connection: sa.Connection, sha256: str) -> None:
    locks.unlock(connection, _lock_key(sha256))


def _lock_key(sha256: str) -> int:
    return int(sha256[:15], 16)


def withdraw(connection: sa.Connection, key: str) -> None:
    """Delete the row of a file whose import will not finish."""
    connection.execute(
        files.delete().where(files.c.key == key, files.c.state == FileState.ARRIVING)
    )


def drop_rows(connection: sa.Connection, file_id: int) -> None:
    """Delete a file's captures and log entries. For a stored file, see `stored_files`."""
    for table in (captures, fetches):
        connection.execute(table.delete().where(table.c.file_id == file_id))


def mark_lost(connection: sa.Connection, file_id: int) -> bool:
    """Mark the file as lost and delete its rows. False if it is no longer open."""
    if not _update_if_open(connection, file_id, state=FileState.LOST):
        return False
    drop_rows(connection, file_id)
    return True


def _update_if_open(connection: sa.Connection, file_id: int, **values: object) -> bool:
    update = files.update().where(files.c.id == file_id, files.c.state == FileState.OPEN)
    return connection.execute(update.values(**values)).rowcount == 1


def find(
    connection: sa.Connection,
    *,
    state: FileState | None = FileState.STORED,
    key: str | None = None,
    crawl_uid: str | None = None,
    sha256: str | None = None,
    made_from: str | None = None,
    ids: Collection[int] | sa.Select[Any] | None = None,
) -> list[CatalogFile]:
    """The files that meet every condition given, in the order in which they were begun."""
    wanted = (
        (files.c.state, state),
        (files.c.key, key),
        (crawls.c.uid, crawl_uid),
        (files.c.sha256, sha256),
        (files.c.made_from, made_from),
    )
    columns = [column for column in files.c if column is not files.c.crawl_id]
    query = (
        sa.select(*columns, crawls.c.uid.label("crawl_uid"))
        .join(crawls, crawls.c.id == files.c.crawl_id)
        .where(*(column == value for column, value in wanted if value is not None))
        .where(sa.true() if ids is None else files.c.id.in_(ids))
        .order_by(files.c.id)
    )
    rows = connection.execute(query).mappings()
    return [CatalogFile(**{**row, "state": FileState(row["state"])}) for row in rows]
