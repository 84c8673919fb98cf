"""The change log: the work that each indexing stage has yet to do.

Whatever changes a URL's history appends to it in the same transaction. An entry names a file,
which stands for all the URL keys in it, or one URL key that has lost captures.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from archiver.catalog.schema import Key, Serial, captures, files, indexed, metadata

#: The stages that read the log. Each gets its own copy of every entry.
readers = sa.Table("change_readers", metadata, sa.Column("stage", Key, primary_key=True))

changes = sa.Table(
    "changes",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("stage", Key, nullable=False),
    sa.Column("file_id", sa.Integer),
    sa.Column("urlkey", Key),
    sa.Index("changes_by_stage", "stage", "id"),
)

_c = changes.c
#: Any other file is logged when its tables are written.
_IS_INDEXED = indexed.c.stage == "done"
_IDS_AT_ONCE = 10_000


@dataclass(frozen=True, slots=True)
class Change:
    """An entry of the log. It has a file or a URL key, and not both."""

    id: int
    file_id: int | None
    urlkey: str | None


def _add_files(connection: sa.Connection, which: sa.ColumnElement[bool]) -> None:
    rows = sa.select(readers.c.stage, files.c.id).join(files, sa.true()).where(which)
    connection.execute(changes.insert().from_select(["stage", "file_id"], rows))


def add_file(connection: sa.Connection, file_id: int) -> None:
    """Have every stage process a file whose tables have been written."""
    _add_files(connection, files.c.id == file_id)


def add_crawl(connection: sa.Connection, crawl_id: int) -> None:
    """Have every stage process the files of a crawl that was renamed."""
    has_tables = sa.exists().where(indexed.c.file_id == files.c.id, _IS_INDEXED)
    _add_files(connection, (files.c.crawl_id == crawl_id) & has_tables)


def add_keys_of(connection: sa.Connection, file_id: int) -> None:
    """Log the URL keys of a file whose captures this transaction is about to delete."""
    keys = sa.select(captures.c.urlkey).where(captures.c.file_id == file_id).distinct().subquery()
    rows = sa.select(readers.c.stage, keys.c.urlkey).join(keys, sa.true())
    connection.execute(changes.insert().from_select(["stage", "urlkey"], rows))


def add_keys(connection: sa.Connection, keys: Iterable[str]) -> None:
    """Log URL keys that have lost something which other URLs' captures gave them."""
    names = stages(connection)
    if rows := [{"stage": stage, "urlkey": key} for key in keys for stage in names]:
        connection.execute(changes.insert(), rows)


def stages(connection: sa.Connection) -> set[str]:
    return set(connection.scalars(sa.select(readers.c.stage)))


def add_stage(connection: sa.Connection, stage: str) -> None:
    """Give a new stage a log of its own, which starts with every indexed file."""
    connection.execute(readers.insert().values(stage=stage))
    rows = sa.select(sa.literal(stage), indexed.c.file_id).where(_IS_INDEXED)
    connection.execute(changes.insert().from_select(["stage", "file_id"], rows))


def restart_stage(connection: sa.Connection, stage: str) -> None:
    """Have a stage process every indexed file, whether or not it has a log yet."""
    connection.execute(readers.delete().where(readers.c.stage == stage))
    finish_files(connection, stage)
    add_stage(connection, stage)


def oldest(connection: sa.Connection, stage: str, limit: int) -> list[Change]:
    query = sa.select(_c.id, _c.file_id, _c.urlkey).where(_c.stage == stage).order_by(_c.id)
    return [Change(*row) for row in connection.execute(query.limit(limit))]


def finish(connection: sa.Connection, done: Iterable[Change]) -> None:
    # By id and not by range: on PostgreSQL, an entry with a lower id may be committed later.
    ids = [change.id for change in done]
    for start in range(0, len(ids), _IDS_AT_ONCE):
        connection.execute(changes.delete().where(_c.id.in_(ids[start : start + _IDS_AT_ONCE])))


def finish_files(connection: sa.Connection, stage: str) -> None:
    """Drop the entries of files, for a stage that is about to go through the whole archive."""
    connection.execute(changes.delete().where(_c.stage == stage, _c.file_id.is_not(None)))
