"""Counts and sizes of what the archive holds, kept for each file as it is stored."""

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from archiver.catalog import digests
from archiver.catalog.files import FileState, take_turn
from archiver.catalog.lookup import IS_RENDERING
from archiver.catalog.schema import captures, crawls, files, metadata

_c = captures.c
#: The columns of `file_totals`, and how each is counted.
_COUNTS = {
    "captures": sa.func.count(),
    "revisits": sa.func.count().filter(_c.revisit),
    "waiting_revisits": sa.func.count().filter(_c.sha256.is_(None)),
    "content_bytes": sa.func.coalesce(sa.func.sum(_c.size), 0),
    "saved_bytes": sa.func.coalesce(sa.func.sum(_c.size).filter(_c.revisit), 0),
    "successful": sa.func.count().filter(_c.status == 200),
}

#: A row for each stored file.
file_totals = sa.Table(
    "file_totals",
    metadata,
    sa.Column("file_id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("imported", sa.Boolean, nullable=False),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in _COUNTS),
)

#: One row: the `DuplicateTotals` of all imported files.
duplicate_totals = sa.Table(
    "duplicate_totals",
    metadata,
    sa.Column("captures", sa.BigInteger, nullable=False),
    sa.Column("content_bytes", sa.BigInteger, nullable=False),
    sa.Column("stored_bytes", sa.BigInteger, nullable=False),
)

_t = file_totals.c
_FILES = files.join(file_totals, _t.file_id == files.c.id).join(
    crawls, crawls.c.id == files.c.crawl_id
)
_STORED = files.c.state == FileState.STORED


@dataclass(frozen=True, slots=True)
class CaptureTotals:
    """The numbers and sizes of a crawl's files and captures."""

    files: int = 0
    #: Of the files, those registered in place included.
    bytes: int = 0
    captures: int = 0
    revisits: int = 0
    #: Revisits whose original has not arrived.
    waiting_revisits: int = 0
    #: The decoded bodies of all captures, and of the revisits, which were not stored again.
    content_bytes: int = 0
    saved_bytes: int = 0


@dataclass(frozen=True, slots=True)
class DuplicateTotals:
    """Totals of full records whose body duplicates another's, not counting the first of each."""

    captures: int
    content_bytes: int
    #: What they take up in their files.
    stored_bytes: int


def add_file(connection: sa.Connection, file_id: int) -> None:
    """Count a file that has just been stored."""
    is_imported = connection.scalar(
        sa.select(files.c.source.is_not(None)).where(files.c.id == file_id)
    )
    if is_imported:
        _count_duplicates(connection, file_id, 1)
    counts = _counts(connection, file_id)
    connection.execute(file_totals.insert().values(file_id=file_id, imported=is_imported, **counts))


def recount_file(connection: sa.Connection, file_id: int) -> None:
    """Count a file again after its revisits changed."""
    counts = _counts(connection, file_id)
    connection.execute(file_totals.update().where(_t.file_id == file_id).values(counts))


def subtract_file(connection: sa.Connection, file_id: int) -> bool:
    """Undo `add_file`, while the file's captures are still there. False if it was not counted."""
    delete = file_totals.delete().where(_t.file_id == file_id).returning(_t.imported)
    is_imported = connection.scalar(delete)
    if is_imported:
        _count_duplicates(connection, file_id, -1)
    return is_imported is not None


def _counts(connection: sa.Connection, file_id: int) -> dict[str, int]:
    query = sa.select(*_COUNTS.values()).where(_c.file_id == file_id, ~IS_RENDERING)
    return dict(zip(_COUNTS, map(int, connection.execute(query).one()), strict=True))


def _count_duplicates(connection: sa.Connection, file_id: int, sign: int) -> None:
    """Add or subtract the duplicates that this file makes, beside the files that are counted.

    The shortest record of a content is the one that is no duplicate, so order does not matter.
    """
    take_turn(connection)
    is_full = ~_c.revisit & ~IS_RENDERING
    own = (
        sa.select(
            _c.sha256,
            sa.func.count().label("copies"),
            sa.func.max(_c.size).label("size"),
            sa.func.sum(_c.length).label("stored"),
            sa.func.min(_c.length).label("shortest"),
        )
        .where(_c.file_id == file_id, is_full, _c.size > 0)
        .group_by(_c.sha256)
        .subquery()
    )
    is_counted = sa.select(_t.imported).where(_t.file_id == _c.file_id).scalar_subquery()
    other = sa.select(_c.length).where(_c.sha256 == own.c.sha256, is_full, is_counted)
    # The first test ends at the first match, so a very common content is rarely gone through.
    displaced = sa.case(
        (~digests.may_be_in_other_files(connection, own.c.sha256, file_id), sa.null()),
        (other.where(_c.length <= own.c.shortest).exists(), own.c.shortest),
        else_=other.with_only_columns(sa.func.min(_c.length)).scalar_subquery(),
    )
    rows = sa.select(own, displaced.label("displaced")).cte().prefix_with("MATERIALIZED")
    extra = rows.c.copies - sa.case((rows.c.displaced.is_(None), 1), else_=0)
    stored = rows.c.stored - rows.c.shortest + sa.func.coalesce(rows.c.displaced, 0)
    sums = connection.execute(sa.select(*map(sa.func.sum, (extra, extra * rows.c.size, stored))))
    values = {
        column: column + sign * int(number or 0)
        for column, number in zip(duplicate_totals.c, sums.one(), strict=True)
    }
    connection.execute(duplicate_totals.update().values(values))


def by_crawl(connection: sa.Connection) -> dict[str, CaptureTotals]:
    """By the crawl's uid."""
    summed = _t["captures", "revisits", "waiting_revisits", "content_bytes", "saved_bytes"]
    query = sa.select(crawls.c.uid, sa.func.count(), *map(sa.func.sum, (files.c.size, *summed)))
    rows = connection.execute(query.select_from(_FILES).group_by(crawls.c.uid))
    return {uid: CaptureTotals(*map(int, numbers)) for uid, *numbers in rows}


def captures_by_file(
    connection: sa.Connection, file_ids: Collection[int] | None = None
) -> dict[int, int]:
    """How many captures these stored files have, or all stored files."""
    query = sa.select(_t.file_id, _t.captures)
    query = query if file_ids is None else query.where(_t.file_id.in_(file_ids))
    return {row.file_id: row.captures for row in connection.execute(query)}


def saved_bytes(connection: sa.Connection, crawl_uid: str) -> int:
    """As in `CaptureTotals`, for one crawl, and with the files that it is still writing."""
    is_its = crawls.c.uid == crawl_uid
    stored = sa.select(sa.func.sum(_t.saved_bytes)).select_from(_FILES).where(is_its)
    open_files = (
        sa.select(files.c.id)
        .join(crawls, crawls.c.id == files.c.crawl_id)
        .where(is_its, files.c.state == FileState.OPEN)
    )
    in_spool = sa.select(sa.func.sum(_c.size)).where(_c.file_id.in_(open_files), _c.revisit)
    return sum(int(connection.scalar(query) or 0) for query in (stored, in_spool))


def imported_duplicates(connection: sa.Connection) -> DuplicateTotals:
    return DuplicateTotals(*connection.execute(sa.select(duplicate_totals)).one())


def files_by_state(connection: sa.Connection) -> dict[FileState, int]:
    rows = connection.execute(sa.select(files.c.state, sa.func.count()).group_by(files.c.state))
    return dict.fromkeys(FileState, 0) | {FileState(state): count for state, count in rows}


def in_place(connection: sa.Connection) -> int:
    """How many files are registered in place."""
    query = sa.select(sa.func.count()).where(_STORED, files.c.location.is_not(None))
    return connection.scalar(query) or 0


def has_captures(connection: sa.Connection, file_id: int) -> bool:
    query = sa.select(_c.file_id).where(_c.file_id == file_id, ~IS_RENDERING)
    return connection.scalar(query.limit(1)) is not None


def successful_captures(connection: sa.Connection, crawl: str) -> int:
    """The named crawl's captures with status 200, revisits included."""
    query = sa.select(sa.func.sum(_t.successful)).select_from(_FILES).where(crawls.c.name == crawl)
    return int(connection.scalar(query) or 0)
