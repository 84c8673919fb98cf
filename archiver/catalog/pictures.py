"""The captures that are pictures, the pages that refer to each, and what each content holds.

A `target` is the search engine's number for a picture's URL key. A page's references are listed
whether or not the picture is archived, so either can be stored first. A redirect is listed as a
capture of its own URL, and as a page of the URL that it leads to.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from archiver.catalog.bulk import execute_many, insert_sql
from archiver.catalog.files import GONE
from archiver.catalog.schema import Key, captures, crawls, files, metadata
from archiver.catalog.searchable import searchable
from archiver.model.pictures import PictureContent
from archiver.spill import batches


def _places(name: str) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        sa.Column("target", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("file_id", sa.Integer, primary_key=True, autoincrement=False, index=True),
        sa.Column("offset", sa.BigInteger, primary_key=True, autoincrement=False),
        sqlite_with_rowid=False,
    )


picture_captures = _places("picture_captures")
picture_pages = _places("picture_pages")

#: A cache. A row goes when the URL that it was read from loses captures.
picture_contents = sa.Table(
    "picture_contents",
    metadata,
    sa.Column("sha256", Key, primary_key=True),
    sa.Column("target", sa.BigInteger, nullable=False, index=True),
    sa.Column("mime", sa.Text, nullable=False),
    sa.Column("width", sa.Integer, nullable=False),
    sa.Column("height", sa.Integer, nullable=False),
    sa.Column("metadata", sa.Text, nullable=False),
    sa.Column("fingerprint", sa.Text, nullable=False),
    sa.Column("latitude", sa.Float),
    sa.Column("longitude", sa.Float),
)

_c, _s = captures.c, searchable.c
_AT_ONCE = 5000
#: A target, and the offset of a capture in some file.
TargetPlace = tuple[int, int]


class PictureCapture(NamedTuple):
    """A capture of a picture, or a redirect that may lead to one."""

    target: int
    timestamp: str
    url: str
    urlkey: str
    sha256: str
    crawl: str
    series: str
    digest: str
    size: int
    file_id: int
    offset: int
    redirect: str | None


class ReferringCapture(NamedTuple):
    """A searchable capture of a page that refers to a picture."""

    target: int
    timestamp: str
    url: str
    urlkey: str
    sha256: str
    file_id: int
    offset: int
    document_file_id: int
    document_offset: int
    crawl: str
    #: The URL key that the page refers to, if that redirects to the picture.
    via: str = ""


def targets_of_file(connection: sa.Connection, file_id: int) -> set[int]:
    """The archived pictures that a file holds or refers to."""
    own, pages = picture_captures.c, picture_pages.c
    is_archived = sa.exists().where(own.target == pages.target)
    query = sa.select(own.target).where(own.file_id == file_id)
    shown = sa.select(pages.target).where(pages.file_id == file_id, is_archived)
    return {*connection.scalars(query), *connection.scalars(shown)}


def replace(
    connection: sa.Connection,
    file_id: int,
    pictures: Iterable[TargetPlace],
    pages: Collection[TargetPlace],
    most_pages: int,
) -> None:
    """A target gets no more pages once other files have given it `most_pages`."""
    for table in (picture_captures, picture_pages):
        connection.execute(table.delete().where(table.c.file_id == file_id))
    target, full = picture_pages.c.target, set[int]()
    crowded = sa.select(target).group_by(target).having(sa.func.count() >= most_pages)
    for some in batches({each for each, _ in pages}, _AT_ONCE):
        full.update(connection.scalars(crowded.where(target.in_(some))))
    kept = (place for place in pages if place[0] not in full)
    for table, places in ((picture_captures, pictures), (picture_pages, kept)):
        rows = sorted((each, file_id, offset) for each, offset in places)
        execute_many(connection, insert_sql(table), rows)


def forget(connection: sa.Connection, targets: Iterable[int]) -> None:
    """Drop what was read from these pictures, and the rows of files that have left the archive."""
    for some in batches(targets, _AT_ONCE):
        connection.execute(picture_contents.delete().where(picture_contents.c.target.in_(some)))
    lost = sa.select(files.c.id).where(files.c.state.in_(GONE))
    for table in (picture_captures, picture_pages):
        connection.execute(table.delete().where(table.c.file_id.in_(lost)))


def captures_of(connection: sa.Connection, targets: Collection[int]) -> list[PictureCapture]:
    """In order of target, then of time."""
    own = picture_captures.c
    query = (
        sa.select(
            own.target,
            *_c["timestamp", "url", "urlkey", "sha256"],
            *crawls.c["name", "series"],
            *_c["digest", "size", "file_id", "offset", "redirect"],
        )
        .select_from(picture_captures)
        # Outer joins keep SQLite on the index of targets.
        .outerjoin(captures, (_c.file_id == own.file_id) & (_c.offset == own.offset))
        .outerjoin(files, files.c.id == own.file_id)
        .outerjoin(crawls, crawls.c.id == files.c.crawl_id)
        .where(own.target.in_(targets))
    )
    return sorted(PictureCapture._make(row) for row in connection.execute(query) if row.sha256)


def pages_of(connection: sa.Connection, targets: Collection[int]) -> list[ReferringCapture]:
    """In order of target, then of time."""
    pages = picture_pages.c
    query = (
        sa.select(
            pages.target,
            *_c["timestamp", "url", "urlkey", "sha256", "file_id", "offset"],
            *_s["document_file_id", "document_offset"],
            crawls.c.name,
        )
        .select_from(picture_pages)
        .outerjoin(files, files.c.id == pages.file_id)
        .outerjoin(crawls, crawls.c.id == files.c.crawl_id)
        .outerjoin(captures, (_c.file_id == pages.file_id) & (_c.offset == pages.offset))
        .outerjoin(searchable, (_s.file_id == pages.file_id) & (_s.offset == pages.offset))
        .where(pages.target.in_(targets))
    )
    rows = (row for row in connection.execute(query) if row.sha256 and row.document_file_id)
    return sorted(ReferringCapture(*row) for row in rows)


def redirected_to(connection: sa.Connection, targets: Iterable[int]) -> set[str]:
    """The URLs that these targets redirect to."""
    return _of_redirects(connection, picture_captures, _c.redirect, targets)


def redirected_from(connection: sa.Connection, targets: Iterable[int]) -> set[str]:
    """The URL keys that redirect to these targets."""
    return _of_redirects(connection, picture_pages, _c.urlkey, targets)


def _of_redirects(
    connection: sa.Connection, table: sa.Table, column: sa.Column[str], targets: Iterable[int]
) -> set[str]:
    is_same = (_c.file_id == table.c.file_id) & (_c.offset == table.c.offset)
    query = sa.select(column).join_from(table, captures, is_same).where(_c.redirect.is_not(None))
    return {
        value
        for some in batches(targets, _AT_ONCE)
        for value in connection.scalars(query.where(table.c.target.in_(some)))
    }


def contents(connection: sa.Connection, digests: Iterable[str]) -> dict[str, PictureContent]:
    """By SHA-256, those that have been read."""
    columns = picture_contents.c
    query = sa.select(columns.sha256, *(columns[name] for name in PictureContent._fields))
    return {
        sha256: PictureContent(*values)
        for some in batches(digests, _AT_ONCE)
        for sha256, *values in connection.execute(query.where(columns.sha256.in_(some)))
    }


def add_contents(
    connection: sa.Connection, found: Mapping[str, tuple[int, PictureContent]]
) -> None:
    """By SHA-256, each with the target that it was read from."""
    rows = ((sha256, target, *content) for sha256, (target, content) in found.items())
    execute_many(connection, f"{insert_sql(picture_contents)} ON CONFLICT DO NOTHING", rows)
