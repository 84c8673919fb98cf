"""The catalog's copy of the crawl logs."""

import dataclasses
from collections.abc import Iterable, Iterator
from operator import attrgetter

import sqlalchemy as sa

from archiver.catalog.bulk import execute_many, insert_sql
from archiver.catalog.schema import fetches
from archiver.fetchlog import LogEntry
from archiver.urls import surt_key

_FIELDS = [field.name for field in dataclasses.fields(LogEntry)]
_INSERT = insert_sql(fetches, ["file_id", "urlkey", *_FIELDS])
_values = attrgetter(*_FIELDS)


def add(connection: sa.Connection, file_id: int, log: Iterable[LogEntry]) -> None:
    execute_many(connection, _INSERT, [(file_id, surt_key(e.url), *_values(e)) for e in log])


def of_file(connection: sa.Connection, file_id: int) -> Iterator[LogEntry]:
    query = sa.select(*(fetches.c[name] for name in _FIELDS)).where(fetches.c.file_id == file_id)
    rows = connection.execute(query.order_by(fetches.c.id), execution_options={"yield_per": 2000})
    return (LogEntry.from_values(dict(zip(_FIELDS, row, strict=True))) for row in rows)
