"""What indexing keeps between runs, as named JSON values. Only the holder of its lock writes."""

from typing import Any

import sqlalchemy as sa

from archiver.catalog.schema import Key, metadata

index_state = sa.Table(
    "index_state",
    metadata,
    sa.Column("name", Key, primary_key=True),
    sa.Column("value", sa.JSON, nullable=False),
)


def load(connection: sa.Connection, name: str) -> Any:
    """None if nothing was saved under this name."""
    return connection.scalar(sa.select(index_state.c.value).where(index_state.c.name == name))


def save(connection: sa.Connection, name: str, value: Any) -> None:
    connection.execute(index_state.delete().where(index_state.c.name == name))
    connection.execute(index_state.insert().values(name=name, value=value))


def forget(connection: sa.Connection) -> None:
    connection.execute(index_state.delete())
