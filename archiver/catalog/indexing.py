"""Each file's indexing stage, and the capture from which each content was parsed."""

from contextlib import suppress
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError

from archiver.catalog import files as file_rows
from archiver.catalog import locks
from archiver.catalog.files import CatalogFile
from archiver.catalog.lookup import IS_RENDERING
from archiver.catalog.schema import Key, captures, files, metadata


class IndexStage(StrEnum):
    """How far a file has been indexed."""

    #: Its new contents are assigned to it for parsing. A file with a damaged record stays here.
    CLAIMED = "claimed"
    #: Its documents are written, and its links are not yet.
    READ = "read"
    DONE = "done"


indexed = sa.Table(
    "indexed",
    metadata,
    sa.Column("file_id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("stage", sa.Text, nullable=False),
    # How many of its revisits lacked their original. When fewer do, it is indexed again.
    sa.Column("waiting", sa.Integer, nullable=False),
)

#: The one capture from which each body, under each declared type, is parsed.
parsed = sa.Table(
    "parsed",
    metadata,
    sa.Column("sha256", Key, primary_key=True),
    sa.Column("mime", Key, primary_key=True),
    sa.Column("file_id", sa.Integer, nullable=False),
    sa.Column("offset", sa.BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

_c = captures.c
_HAS_DOCUMENT = sa.and_(
    sa.func.coalesce(_c.status, 200).in_((200, 203)), _c.sha256.is_not(None), ~IS_RENDERING
)
_SAME_CONTENT = sa.and_(parsed.c.sha256 == _c.sha256, parsed.c.mime == _c.mime)


def _waiting(file_id: int | sa.ColumnElement[int]) -> sa.ScalarSelect[int]:
    unresolved = sa.select(sa.func.count()).where(_c.file_id == file_id, _c.sha256.is_(None))
    return unresolved.scalar_subquery()


def stages(connection: sa.Connection) -> dict[int, IndexStage]:
    """By file id, leaving out the files whose revisits have found originals since."""
    waiting = indexed.c.waiting
    is_current = sa.case((waiting == 0, True), else_=waiting == _waiting(indexed.c.file_id))
    rows = connection.execute(sa.select(indexed.c.file_id, indexed.c.stage).where(is_current))
    return {row.file_id: IndexStage(row.stage) for row in rows}


def pending(connection: sa.Connection) -> list[CatalogFile]:
    """The stored files that `index` has yet to finish."""
    known = stages(connection)
    return [
        file for file in file_rows.find(connection) if known.get(file.id) is not IndexStage.DONE
    ]


def claim(connection: sa.Connection, file_id: int) -> None:
    """Assign to a file those of its contents that no other file has claimed."""
    reopen(connection, file_id)
    values = {"file_id": file_id, "stage": IndexStage.CLAIMED, "waiting": _waiting(file_id)}
    connection.execute(indexed.insert().values(values))
    firsts = (
        sa.select(_c.sha256, _c.mime, _c.file_id, sa.func.min(_c.offset))
        .where(_c.file_id == file_id, _HAS_DOCUMENT)
        .group_by(_c.sha256, _c.mime, _c.file_id)
    )
    insert = sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert
    connection.execute(insert(parsed).from_select(list(parsed.c), firsts).on_conflict_do_nothing())


def reopen(connection: sa.Connection, file_id: int) -> None:
    """Have a file indexed again."""
    connection.execute(indexed.delete().where(indexed.c.file_id == file_id))


def advance(connection: sa.Connection, file_id: int, stage: IndexStage) -> None:
    connection.execute(indexed.update().where(indexed.c.file_id == file_id).values(stage=stage))


def claimed(connection: sa.Connection, file_id: int) -> set[int]:
    """The offsets of the captures that this file parses."""
    query = sa.select(_c.offset).join(parsed, _SAME_CONTENT).where(_c.file_id == file_id)
    query = query.where(parsed.c.file_id == _c.file_id, parsed.c.offset == _c.offset)
    return set(connection.scalars(query))


def sources(
    connection: sa.Connection, file_id: int, first: int, last: int
) -> dict[int, tuple[str, int]]:
    """For a file's captures between two offsets: the key and offset that each was parsed from."""
    query = (
        sa.select(_c.offset, files.c.key, parsed.c.offset)
        .select_from(captures)
        .join(parsed, _SAME_CONTENT)
        .join(files, files.c.id == parsed.c.file_id)
        .where(_c.file_id == file_id, _c.offset.between(first, last), _HAS_DOCUMENT)
    )
    return {offset: (key, source) for offset, key, source in connection.execute(query)}


def forget(connection: sa.Connection) -> None:
    connection.execute(indexed.delete())
    connection.execute(parsed.delete())


def try_lock(connection: sa.Connection) -> bool:
    """Take PostgreSQL's lock on indexing, unless another machine holds it."""
    return locks.try_lock(connection, locks.INDEXING)


def unlock(connection: sa.Connection) -> None:
    # A lost connection has released the lock already.
    with suppress(DBAPIError):
        locks.unlock(connection, locks.INDEXING)
