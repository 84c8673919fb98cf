"""The catalog's copy of each crawl."""

import dataclasses
from typing import Any

import sqlalchemy as sa

from archiver.catalog import changes
from archiver.catalog.prepared import PreparedQuery
from archiver.catalog.schema import crawls, files
from archiver.model.crawl import Crawl, CrawlKind, CrawlState

_NEWEST = PreparedQuery(sa.select(crawls.c.uid).order_by(crawls.c.id.desc()).limit(1))
_COUNT = PreparedQuery(sa.select(sa.func.count().label("crawls")).select_from(crawls))

_IS_LISTED = crawls.c.state != CrawlState.ERASED


def save(connection: sa.Connection, crawl: Crawl) -> None:
    values = dataclasses.asdict(crawl)
    old = connection.execute(crawls.select().where(crawls.c.uid == crawl.uid)).first()
    if old and (old.name, old.series) != (crawl.name, crawl.series):
        changes.add_crawl(connection, old.id)
    update = crawls.update().where(crawls.c.uid == crawl.uid).values(values)
    if not connection.execute(update).rowcount:
        connection.execute(crawls.insert().values(values))


def replace_all(connection: sa.Connection, updated: list[Crawl]) -> None:
    """Save crawls that may have swapped names. Pass every crawl in the catalog."""
    # No real name holds a line break, so these temporary names cannot collide with one.
    connection.execute(crawls.update().values(name="\n" + crawls.c.uid))
    for crawl in updated:
        save(connection, crawl)


def delete_empty_import(connection: sa.Connection, uid: str) -> bool:
    """Delete an imported crawl that has no file. False if it is not such a crawl."""
    has_files = sa.exists().where(files.c.crawl_id == crawls.c.id)
    is_empty_import = (crawls.c.uid == uid, crawls.c.kind == CrawlKind.IMPORT, ~has_files)
    return connection.execute(crawls.delete().where(*is_empty_import)).rowcount == 1


def row_id(connection: sa.Connection, uid: str) -> int:
    """The number by which other tables refer to a crawl."""
    found: int = connection.execute(sa.select(crawls.c.id).where(crawls.c.uid == uid)).scalar_one()
    return found


def named(connection: sa.Connection, name: str) -> Crawl | None:
    row = connection.execute(crawls.select().where(crawls.c.name == name, _IS_LISTED)).first()
    return _crawl(row) if row else None


def last_addition(connection: sa.Connection) -> tuple[int, str]:
    """Differs after any crawl is added. On PostgreSQL, one with a lower id may come later."""
    newest = _NEWEST.first(connection)
    return _COUNT.first(connection).crawls, newest.uid if newest else ""


def of_file(connection: sa.Connection, key: str) -> str | None:
    """The name of the crawl that a file belongs to."""
    query = sa.select(crawls.c.name).join(files, files.c.crawl_id == crawls.c.id)
    name: str | None = connection.scalar(query.where(files.c.key == key))
    return name


def every(connection: sa.Connection, *, with_erased: bool = False) -> list[Crawl]:
    """Oldest first."""
    query = crawls.select().where(sa.true() if with_erased else _IS_LISTED)
    rows = connection.execute(query.order_by(crawls.c.started, crawls.c.id))
    return [_crawl(row) for row in rows]


def _crawl(row: Any) -> Crawl:
    return Crawl(
        uid=row.uid,
        name=row.name,
        series=row.series,
        kind=CrawlKind(row.kind),
        state=CrawlState(row.state),
        started=row.started,
        finished=row.finished,
        settings=row.settings,
    )
