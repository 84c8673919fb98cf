"""WARC files and their states. A file goes from open to stored or to lost, once."""

from dataclasses import dataclass
from enum import StrEnum

import sqlalchemy as sa

from archiver.catalog.crawls import row_id
from archiver.catalog.schema import captures, crawls, fetches, files
from archiver.store.manifest import Manifest


class FileState(StrEnum):
    OPEN = "open"
    STORED = "stored"
    LOST = "lost"


@dataclass(frozen=True, slots=True, kw_only=True)
class File:
    id: int
    key: str
    crawl_uid: str
    state: FileState
    size: int
    sha256: str | None
    writer: str | None
    location: str | None
    stored: str | None


def begin(connection: sa.Connection, key: str, crawl_uid: str, writer: str | None = None) -> int:
    """Record an open file, and give its id."""
    values = {"key": key, "crawl_id": row_id(connection, crawl_uid), "writer": writer}
    insert = files.insert().values(**values, state=FileState.OPEN, size=0).returning(files.c.id)
    file_id: int = connection.execute(insert).scalar_one()
    return file_id


def advance(connection: sa.Connection, file_id: int, good_length: int) -> bool:
    """Vouch for more of an open file. False if it is no longer open."""
    return _while_open(connection, file_id, size=good_length)


def mark_stored(connection: sa.Connection, file_id: int, manifest: Manifest) -> bool:
    """Show the file to readers. False if it is no longer open."""
    return _while_open(
        connection,
        file_id,
        state=FileState.STORED,
        size=manifest.size,
        sha256=manifest.sha256,
        location=manifest.location,
        stored=manifest.stored,
    )


def mark_lost(connection: sa.Connection, file_id: int) -> bool:
    """Give the file up and drop its rows. False if it is no longer open."""
    if not _while_open(connection, file_id, state=FileState.LOST):
        return False
    for table in (captures, fetches):
        connection.execute(table.delete().where(table.c.file_id == file_id))
    return True


def _while_open(connection: sa.Connection, file_id: int, **values: object) -> bool:
    update = files.update().where(files.c.id == file_id, files.c.state == FileState.OPEN)
    return connection.execute(update.values(**values)).rowcount == 1


def find(
    connection: sa.Connection,
    *,
    state: FileState | None = FileState.STORED,
    key: str | None = None,
    crawl_uid: str | None = None,
    sha256: str | None = None,
) -> list[File]:
    """The files that meet every condition given, in the order in which they were begun."""
    wanted = (
        (files.c.state, state),
        (files.c.key, key),
        (crawls.c.uid, crawl_uid),
        (files.c.sha256, sha256),
    )
    columns = [column for column in files.c if column is not files.c.crawl_id]
    query = (
        sa.select(*columns, crawls.c.uid.label("crawl_uid"))
        .join(crawls, crawls.c.id == files.c.crawl_id)
        .where(*(column == value for column, value in wanted if value is not None))
        .order_by(files.c.id)
    )
    rows = connection.execute(query).mappings()
    return [File(**{**row, "state": FileState(row["state"])}) for row in rows]
