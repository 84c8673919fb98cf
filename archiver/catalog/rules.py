"""The catalog's copy of the access rules, each as the JSON text that the store holds."""

import sqlalchemy as sa

from archiver.catalog.prepared import PreparedQuery
from archiver.catalog.schema import rules

_LAST = PreparedQuery(
    sa.select(rules.c.version, rules.c.rule).order_by(rules.c.version.desc()).limit(1)
)


def last_change(connection: sa.Connection) -> tuple[int, str]:
    """Differs after any change to any rule. The number alone would not: `rebuild` restarts it."""
    row = _LAST.first(connection)
    return (row.version, row.rule) if row else (0, "")


def every(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(rules.c.rule).order_by(rules.c.id)))


def since(connection: sa.Connection, version: int) -> list[str]:
    """The rules that were added or changed after this version."""
    return list(connection.scalars(sa.select(rules.c.rule).where(rules.c.version > version)))


def save(connection: sa.Connection, rule_id: str, text: str) -> None:
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("LOCK TABLE rules IN EXCLUSIVE MODE")
    following = last_change(connection)[0] + 1
    connection.execute(rules.delete().where(rules.c.id == rule_id))
    connection.execute(rules.insert().values(id=rule_id, version=following, rule=text))
