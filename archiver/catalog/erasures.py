"""The catalog's copy of each erasure's record, and the captures that erasures have destroyed."""

import dataclasses
import json
from collections.abc import Iterable

import sqlalchemy as sa

from archiver.catalog.bulk import execute_many, insert_sql
from archiver.catalog.files import FileState
from archiver.catalog.schema import Key, files, metadata
from archiver.model.erasure import Erasure
from archiver.spill import batches
from archiver.store.replacement import Replacement
from archiver.urls import Match

erasures = sa.Table(
    "erasures",
    metadata,
    sa.Column("id", Key, primary_key=True),
    # The JSON text that the store holds.
    sa.Column("erasure", sa.Text, nullable=False),
)
erased_captures = sa.Table(
    "erased_captures",
    metadata,
    # The replaced file that held it.
    sa.Column("file_id", sa.Integer, nullable=False, index=True),
    sa.Column("number", sa.BigInteger, nullable=False, index=True),
    sa.Column("is_rendering", sa.Boolean, nullable=False),
)
_e = erased_captures.c
_WITH_FILES = erased_captures.join(files, files.c.id == _e.file_id)
_IS_REPLACED = files.c.state == FileState.REPLACED


def encode(erasure: Erasure) -> str:
    return json.dumps(dataclasses.asdict(erasure), indent=2) + "\n"


def decode(text: str | bytes) -> Erasure:
    values = json.loads(text)
    lists = {name: tuple(values[name]) for name in ("crawl_uids", "unreached")}
    return Erasure(**values | lists | {"match": Match(values["match"])})


def every(connection: sa.Connection) -> list[Erasure]:
    """Oldest first."""
    found = map(decode, connection.scalars(sa.select(erasures.c.erasure)))
    return sorted(found, key=lambda erasure: (erasure.created, erasure.id))


def save(connection: sa.Connection, erasure: Erasure) -> None:
    connection.execute(erasures.delete().where(erasures.c.id == erasure.id))
    connection.execute(erasures.insert().values(id=erasure.id, erasure=encode(erasure)))


def set_numbers(connection: sa.Connection, file_id: int, replacement: Replacement) -> None:
    connection.execute(erased_captures.delete().where(_e.file_id == file_id))
    for numbers, is_rendering in ((replacement.captures, False), (replacement.renderings, True)):
        rows = ((file_id, number, is_rendering) for number in numbers)
        execute_many(connection, insert_sql(erased_captures), rows)


def numbers_of(connection: sa.Connection, file_id: int, *, renderings: bool) -> list[int]:
    query = sa.select(_e.number).where(_e.file_id == file_id, _e.is_rendering == renderings)
    return sorted(connection.scalars(query))


def barred_numbers(connection: sa.Connection, numbers: Iterable[int]) -> set[int]:
    """Those of the numbers whose captures were erased, and have not been allowed back."""
    in_force = {erasure.id for erasure in every(connection) if not erasure.allowed}
    query = sa.select(_e.number, files.c.erasure).select_from(_WITH_FILES)
    return {
        number
        for some in batches(numbers if in_force else (), 5000)
        for number, erasure_id in connection.execute(query.where(_e.number.in_(some)))
        if erasure_id in in_force
    }


def count_captures(connection: sa.Connection, erasure_id: str) -> int:
    query = sa.select(sa.func.count()).select_from(_WITH_FILES)
    query = query.where(files.c.erasure == erasure_id, _IS_REPLACED, ~_e.is_rendering)
    return connection.execute(query).scalar_one()


def replaced_files(erasure_id: str) -> sa.Select[tuple[int]]:
    """The ids of the files that an erasure took records out of."""
    return sa.select(files.c.id).where(files.c.erasure == erasure_id, _IS_REPLACED)
