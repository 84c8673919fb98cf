"""Each file's indexing stage, and the capture from which each content was parsed."""

from collections.abc import Collection
from contextlib import suppress
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError

from archiver.catalog import files as file_rows
from archiver.catalog import locks
from archiver.catalog.files import CatalogFile, FileState
from archiver.catalog.lookup import IS_RENDERING
from archiver.catalog.schema import Key, captures, crawls, files, indexed, metadata
from archiver.model.crawl import CrawlKind


class IndexStage(StrEnum):
    """How far a file has been indexed."""

    #: It was stored, or its captures changed.
    WAITING = "waiting"
    #: Its new contents are assigned to it for parsing. A file with a damaged record stays here.
    CLAIMED = "claimed"
    #: Its documents are written, and its links are not yet.
    READ = "read"
    DONE = "done"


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


#: A file is read in 1, 2, 4… slices of up to this many captures, so that workers can share it.
SLICE_CAPTURES = 2000
_MAX_SLICES = 32
_UNFINISHED = indexed.c.stage.in_([each for each in IndexStage if each is not IndexStage.DONE])


def _insert(connection: sa.Connection, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def stages(connection: sa.Connection) -> dict[int, IndexStage]:
    """By file id."""
    rows = connection.execute(sa.select(indexed.c.file_id, indexed.c.stage))
    return {row.file_id: IndexStage(row.stage) for row in rows}


def pending(connection: sa.Connection, stage: IndexStage | None = None) -> list[CatalogFile]:
    """The stored files that `index` has yet to finish, or those of them at one stage."""
    return [file for file in _unfinished(connection, stage) if file.state is FileState.STORED]


def pending_saves(connection: sa.Connection, limit: int) -> list[CatalogFile]:
    """The newest of the pending files that hold saved pages."""
    query = (
        sa.select(indexed.c.file_id)
        .join(files, files.c.id == indexed.c.file_id)
        .join(crawls, crawls.c.id == files.c.crawl_id)
        .where(_UNFINISHED, files.c.state == FileState.STORED, crawls.c.kind == CrawlKind.SAVE)
    )
    ids = connection.scalars(query.order_by(indexed.c.file_id.desc()).limit(limit)).all()
    return file_rows.find(connection, ids=ids)


def awaits_another(connection: sa.Connection, file_id: int) -> bool:
    """Whether one of its contents is assigned to another file that has not been read yet."""
    is_unread = indexed.c.stage.in_([IndexStage.WAITING, IndexStage.CLAIMED])
    holders = sa.select(parsed.c.file_id).join(captures, _SAME_CONTENT)
    holders = holders.where(_c.file_id == file_id, parsed.c.file_id != file_id)
    query = sa.select(indexed.c.file_id).where(indexed.c.file_id.in_(holders), is_unread)
    return connection.scalar(query.limit(1)) is not None


def removed(connection: sa.Connection) -> list[CatalogFile]:
    """The files that have left the archive, and whose parts are still to be deleted."""
    return [file for file in _unfinished(connection) if file.state in file_rows.GONE]


def _unfinished(connection: sa.Connection, stage: IndexStage | None = None) -> list[CatalogFile]:
    ids = sa.select(indexed.c.file_id).where(indexed.c.stage == stage if stage else _UNFINISHED)
    return file_rows.find(connection, state=None, ids=ids)


def latest_done(connection: sa.Connection) -> list[CatalogFile]:
    """The newest file that is indexed and has captures, if there is one."""
    has_captures = sa.exists().where(_c.file_id == indexed.c.file_id, ~IS_RENDERING)
    ids = sa.select(indexed.c.file_id).where(~_UNFINISHED, has_captures)
    newest = connection.scalars(ids.order_by(indexed.c.file_id.desc()).limit(1)).all()
    return file_rows.find(connection, state=None, ids=newest)


def slices(connection: sa.Connection, file_ids: Collection[int]) -> dict[int, list[int]]:
    """The offsets at which each file's slices start. A file that was never read has none."""
    query = sa.select(indexed.c.file_id, indexed.c.slices).where(indexed.c.file_id.in_(file_ids))
    return {row.file_id: row.slices or [] for row in connection.execute(query)}


def _cut(connection: sa.Connection, file_id: int) -> list[int]:
    query = sa.select(_c.offset).where(_c.file_id == file_id).order_by(_c.offset)
    offsets, count = connection.scalars(query).all(), 1
    while count < _MAX_SLICES and len(offsets) > count * SLICE_CAPTURES:
        count *= 2
    return [0, *(offsets[len(offsets) * number // count] for number in range(1, count))]


def claim(connection: sa.Connection, file_id: int) -> list[int]:
    """Assign to a file those of its contents that no other file has claimed. Gives its slices."""
    starts = slices(connection, [file_id]).get(file_id) or _cut(connection, file_id)
    update = indexed.update().where(indexed.c.file_id == file_id)
    connection.execute(update.values(stage=IndexStage.CLAIMED, slices=starts))
    firsts = (
        sa.select(_c.sha256, _c.mime, _c.file_id, sa.func.min(_c.offset))
        .where(_c.file_id == file_id, _HAS_DOCUMENT)
        .group_by(_c.sha256, _c.mime, _c.file_id)
    )
    insert = _insert(connection, parsed).from_select(list(parsed.c), firsts)
    connection.execute(insert.on_conflict_do_nothing())
    return starts


def release(connection: sa.Connection, file_id: int) -> None:
    """Give up a file's contents. The other files that hold them are indexed again."""
    contents = sa.select(_c.sha256, _c.mime).where(_c.file_id == file_id)
    is_its = sa.tuple_(parsed.c.sha256, parsed.c.mime).in_(contents) & (parsed.c.file_id == file_id)
    holders = sa.select(_c.file_id).where(_c.sha256.in_(sa.select(parsed.c.sha256).where(is_its)))
    affected = indexed.c.file_id.in_({file_id, *connection.scalars(holders.distinct())})
    connection.execute(indexed.update().where(affected).values(stage=IndexStage.WAITING))
    connection.execute(parsed.delete().where(is_its))


def reopen(connection: sa.Connection, file_id: int) -> None:
    """Have a file indexed, for the first time or again."""
    waiting = {"stage": IndexStage.WAITING}
    insert = _insert(connection, indexed).values(file_id=file_id, **waiting)
    connection.execute(insert.on_conflict_do_update(index_elements=["file_id"], set_=waiting))


def advance(connection: sa.Connection, file_id: int, stage: IndexStage) -> None:
    """Move a file on from the stage before. One that was reopened meanwhile stays waiting."""
    order = list(IndexStage)
    is_ready = indexed.c.file_id == file_id, indexed.c.stage == order[order.index(stage) - 1]
    connection.execute(indexed.update().where(*is_ready).values(stage=stage))


def drop(connection: sa.Connection, file_id: int) -> None:
    """Forget a removed file, once its parts are deleted."""
    connection.execute(indexed.delete().where(indexed.c.file_id == file_id))


def claimed(connection: sa.Connection, file_id: int, start: int, end: int) -> set[int]:
    """The offsets of the captures that this file parses, from `start` up to `end`."""
    query = sa.select(_c.offset).join(parsed, _SAME_CONTENT).where(_c.file_id == file_id)
    query = query.where(parsed.c.file_id == _c.file_id, parsed.c.offset == _c.offset)
    return set(connection.scalars(query.where(_c.offset >= start, _c.offset < end)))


def sources(
    connection: sa.Connection, file_id: int, first: int, last: int
) -> dict[int, tuple[int, int]]:
    """For a file's captures between two offsets: the file and offset that each was parsed from."""
    query = (
        sa.select(_c.offset, parsed.c.file_id, parsed.c.offset)
        .select_from(captures)
        .join(parsed, _SAME_CONTENT)
        .where(_c.file_id == file_id, _c.offset.between(first, last), _HAS_DOCUMENT)
    )
    return {offset: (holder, source) for offset, holder, source in connection.execute(query)}


def forget(connection: sa.Connection) -> None:
    connection.execute(indexed.update().values(stage=IndexStage.WAITING, slices=None))
    connection.execute(parsed.delete())


def try_lock(connection: sa.Connection) -> bool:
    """Take PostgreSQL's lock on indexing, unless another machine holds it."""
    return locks.try_lock(connection, locks.INDEXING)


def unlock(connection: sa.Connection) -> None:
    # A lost connection has released the lock already.
    with suppress(DBAPIError):
        locks.unlock(connection, locks.INDEXING)
