"""What pages, playlists and subtitle files say of the recordings at other URLs."""

from collections.abc import Collection, Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

import sqlalchemy as sa

from archiver.catalog import changes
from archiver.catalog.bulk import execute_many, insert_sql
from archiver.catalog.schema import Key, captures, crawls, files, metadata
from archiver.urls import KeyRange


class MediaLinkKind(StrEnum):
    """What a row says of a recording."""

    #: The words around a player or a link.
    WORDS = "words"
    #: It has this subtitle file.
    SUBTITLES = "subtitles"
    #: It is a playlist with this rendition or segment.
    PART = "part"


class MediaLink(NamedTuple):
    """A row, without the file that it came from."""

    #: Of the recording.
    urlkey: str
    kind: str
    words: str
    #: The URL key of the subtitles or the part.
    part: str | None
    #: These three name the capture that says so.
    timestamp: str
    source: str
    sha256: str


media_links = sa.Table(
    "media_links",
    metadata,
    sa.Column("file_id", sa.Integer, nullable=False),
    sa.Column("urlkey", Key, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("words", sa.Text, nullable=False),
    sa.Column("part", Key),
    sa.Column("timestamp", Key, nullable=False),
    sa.Column("source", Key, nullable=False),
    sa.Column("sha256", Key, nullable=False),
    sa.Index("media_links_by_file", "file_id"),
    sa.Index("media_links_by_key", "urlkey", "timestamp"),
    sa.Index("media_links_by_part", "part"),
)

_m = media_links.c
_KEYS_AT_ONCE = 5000
#: A segment of subtitles is part of a playlist, which is part of the master playlist.
LEVELS = 2


def replace(connection: sa.Connection, file_id: int, links: Iterable[MediaLink]) -> None:
    """The URLs that the file's former rows spoke of are logged as changed."""
    if former := keys_of_file(connection, file_id):
        changes.add_keys(connection, former)
        connection.execute(media_links.delete().where(_m.file_id == file_id))
    execute_many(connection, insert_sql(media_links), ((file_id, *link) for link in links))


def forget(connection: sa.Connection) -> None:
    connection.execute(media_links.delete())


def keys_of_file(connection: sa.Connection, file_id: int) -> set[str]:
    """The recordings and the parts that a file's captures speak of."""
    rows = connection.execute(sa.select(_m.urlkey, _m.part).where(_m.file_id == file_id).distinct())
    return {key for row in rows for key in row if key}


def with_recordings(connection: sa.Connection, keys: Iterable[str]) -> set[str]:
    """These URL keys, and those of the recordings that they are subtitles or parts of."""
    found = latest = set(keys)
    for _ in range(LEVELS):
        latest = set(_select(connection, _m.urlkey, _m.part, latest))
        found |= latest
    return found


def described(connection: sa.Connection, keys: Collection[str]) -> set[str]:
    """Those of the keys that have any row."""
    return set(_select(connection, _m.urlkey, _m.urlkey, keys))


def parts(connection: sa.Connection, keys: Collection[str]) -> set[str]:
    """Those of the keys that a playlist names, and that no page plays by themselves."""
    named = set(_select(connection, _m.part, _m.part, keys, _m.kind == MediaLinkKind.PART))
    is_played = _m.kind == MediaLinkKind.WORDS
    return named - set(_select(connection, _m.urlkey, _m.urlkey, named, is_played))


def _select(
    connection: sa.Connection,
    wanted: sa.ColumnElement[str],
    column: sa.ColumnElement[str],
    keys: Collection[str],
    *conditions: sa.ColumnElement[bool],
) -> Iterator[str]:
    listed = list(keys)
    for start in range(0, len(listed), _KEYS_AT_ONCE):
        among = column.in_(listed[start : start + _KEYS_AT_ONCE])
        yield from connection.scalars(sa.select(wanted).where(among, *conditions).distinct())


def of_key(
    connection: sa.Connection, key: str, since: str, until: str, most: int
) -> list[tuple[MediaLink, str]]:
    """The latest rows about a recording between two timestamps, each with its crawl's name."""
    query = (
        sa.select(*_m[MediaLink._fields], crawls.c.name)
        .outerjoin(files, files.c.id == _m.file_id)
        .outerjoin(crawls, crawls.c.id == files.c.crawl_id)
        .where(_m.urlkey == key, _m.timestamp >= since, _m.timestamp <= until)
    )
    query = query.order_by(_m.timestamp.desc(), _m.source, _m.part, _m.kind).limit(most)
    rows = sorted(connection.execute(query), key=lambda row: row[4:7])
    return [(MediaLink._make(row[:-1]), row.name) for row in rows if row.name]


def archived(connection: sa.Connection, keys: Collection[str]) -> set[str]:
    """Those of the keys that have a capture."""
    return set(_select(connection, captures.c.urlkey, captures.c.urlkey, keys))


def archived_from(connection: sa.Connection, prefix: str, most: int) -> list[str]:
    """The first URL keys with this prefix that have a capture."""
    key, keys = captures.c.urlkey, KeyRange.starting(prefix)
    query = sa.select(key).where(key >= keys.low, key < keys.high).distinct()
    return list(connection.scalars(query.order_by(key).limit(most)))
