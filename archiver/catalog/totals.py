"""Counts and sizes of what the archive holds."""

from dataclasses import dataclass

import sqlalchemy as sa

from archiver.catalog.files import FileState
from archiver.catalog.lookup import IS_RENDERING
from archiver.catalog.schema import captures, crawls, files

_c = captures.c
_STORED = files.c.state == FileState.STORED
_CAPTURES = files.join(captures, (files.c.id == _c.file_id) & ~IS_RENDERING)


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


def by_crawl(connection: sa.Connection) -> dict[str, CaptureTotals]:
    """By the crawl's uid. It reads every capture."""
    uid = crawls.c.uid
    of_crawl = crawls.c.id == files.c.crawl_id
    sizes = sa.select(uid, sa.func.count(), sa.func.sum(files.c.size)).join(files, of_crawl)
    counts = sa.select(
        uid,
        sa.func.count(),
        sa.func.count().filter(_c.revisit),
        sa.func.count().filter(_c.sha256.is_(None)),
        sa.func.sum(_c.size),
        sa.func.sum(_c.size).filter(_c.revisit),
    ).select_from(_CAPTURES.join(crawls, of_crawl))
    found: dict[str, list[int]] = {}
    for query in (sizes, counts):
        for crawl, *numbers in connection.execute(query.where(_STORED).group_by(uid)):
            found.setdefault(crawl, []).extend(int(number or 0) for number in numbers)
    return {crawl: CaptureTotals(*numbers) for crawl, numbers in found.items()}


def saved_bytes(connection: sa.Connection, crawl_uid: str) -> int:
    """As in `CaptureTotals`, for one crawl, and with the files that it is still writing."""
    query = sa.select(sa.func.sum(_c.size)).where(crawls.c.uid == crawl_uid, _c.revisit)
    joined = _CAPTURES.join(crawls, crawls.c.id == files.c.crawl_id)
    return int(connection.scalar(query.select_from(joined)) or 0)


def imported_duplicates(connection: sa.Connection) -> DuplicateTotals:
    surplus = (
        sa.select(
            (sa.func.count() - 1).label("captures"),
            (sa.func.sum(_c.size) - sa.func.max(_c.size)).label("content"),
            (sa.func.sum(_c.length) - sa.func.min(_c.length)).label("stored"),
        )
        .select_from(_CAPTURES)
        .where(_STORED, files.c.source.is_not(None), ~_c.revisit, _c.size > 0)
        .group_by(_c.sha256)
        .subquery()
    )
    sums = connection.execute(sa.select(*map(sa.func.sum, surplus.c))).one()
    return DuplicateTotals(*(int(number or 0) for number in sums))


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
    of_crawl = (
        sa.select(files.c.id)
        .join(crawls, crawls.c.id == files.c.crawl_id)
        .where(crawls.c.name == crawl, _STORED)
    )
    query = sa.select(sa.func.count()).where(_c.file_id.in_(of_crawl), _c.status == 200)
    return connection.execute(query).scalar_one()
