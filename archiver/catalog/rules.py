"""The catalog's copy of the access rules, each as the JSON text that the store holds."""

import sqlalchemy as sa

from archiver.catalog.schema import rules

_VERSION = sa.select(sa.func.coalesce(sa.func.max(rules.c.version), 0))


def version(connection: sa.Connection) -> int:
    return int(connection.execute(_VERSION).scalar_one())


def every(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(rules.c.rule).order_by(rules.c.id)))


def save(connection: sa.Connection, rule_id: str, text: str) -> None:
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("LOCK TABLE rules IN EXCLUSIVE MODE")
    following = version(connection) + 1
    connection.execute(rules.delete().where(rules.c.id == rule_id))
    connection.execute(rules.insert().values(id=rule_id, version=following, rule=text))
