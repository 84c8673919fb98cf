"""The result of the last fixity check of each copy of each file."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

import sqlalchemy as sa

from archiver.catalog.schema import Key, files, metadata

checks = sa.Table(
    "checks",
    metadata,
    sa.Column("file_id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("store", Key, primary_key=True),
    sa.Column("condition", sa.Text, nullable=False),
    sa.Column("checked", Key, nullable=False),
    # Rises with every run, since several runs can fall in one second.
    sa.Column("run", sa.Integer, nullable=False),
)


class CopyCondition(StrEnum):
    """What a fixity check found of one copy."""

    SOUND = "sound"
    MISSING = "missing"
    DAMAGED = "damaged"
    #: The store did not answer, so nothing is known.
    UNREACHABLE = "unreachable"


@dataclass(frozen=True, slots=True)
class FixityCheck:
    """The last fixity check of one file in one store."""

    file: str
    store: str
    condition: CopyCondition
    checked: str


@dataclass(frozen=True, slots=True)
class CopyCounts:
    """The copies in one store that were last found in one condition."""

    store: str
    condition: CopyCondition
    files: int
    oldest: str
    newest: str


def next_run(connection: sa.Connection) -> int:
    return (connection.scalar(sa.select(sa.func.max(checks.c.run))) or 0) + 1


def save(connection: sa.Connection, file_id: int, run: int, found: Iterable[FixityCheck]) -> None:
    """Replace the results for a file's copies."""
    forget(connection, file_id)
    for check in found:
        values = {"store": check.store, "condition": check.condition, "checked": check.checked}
        connection.execute(checks.insert().values(file_id=file_id, run=run, **values))


def forget(connection: sa.Connection, file_id: int) -> None:
    connection.execute(checks.delete().where(checks.c.file_id == file_id))


def last_runs(connection: sa.Connection, file_ids: Iterable[int]) -> dict[int, int]:
    """For each of these files that was ever checked, by its id, the run that did so last."""
    query = sa.select(checks.c.file_id, sa.func.max(checks.c.run)).group_by(checks.c.file_id)
    rows = connection.execute(query.where(checks.c.file_id.in_(file_ids)))
    return {file_id: run for file_id, run in rows}  # noqa: C416


def bad_copies(connection: sa.Connection, file_id: int | None = None) -> list[FixityCheck]:
    query = (
        sa.select(files.c.key, checks.c.store, checks.c.condition, checks.c.checked)
        .join(files, files.c.id == checks.c.file_id)
        .where(checks.c.condition.in_([CopyCondition.MISSING, CopyCondition.DAMAGED]))
        .where(sa.true() if file_id is None else checks.c.file_id == file_id)
        .order_by(files.c.key, checks.c.store)
    )
    return [FixityCheck(r[0], r[1], CopyCondition(r[2]), r[3]) for r in connection.execute(query)]


def copy_counts(connection: sa.Connection) -> list[CopyCounts]:
    by = (checks.c.store, checks.c.condition)
    times = (sa.func.min(checks.c.checked), sa.func.max(checks.c.checked))
    query = sa.select(*by, sa.func.count(), *times).group_by(*by).order_by(*by)
    return [
        CopyCounts(r[0], CopyCondition(r[1]), r[2], r[3], r[4]) for r in connection.execute(query)
    ]
