"""The queue of pages to save, and recent results. It is working state: `rebuild` leaves it."""

import dataclasses
import time
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from archiver.catalog.schema import Key, metadata
from archiver.model.save import Save, SaveState

saves = sa.Table(
    "saves",
    metadata,
    # The order of arrival.
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("id", Key, nullable=False, unique=True),
    sa.Column("url", sa.Text, nullable=False),
    sa.Column("site", Key, nullable=False, index=True),
    sa.Column("by_visitor", sa.Boolean, nullable=False),
    sa.Column("state", Key, nullable=False, index=True),
    sa.Column("requested", sa.BigInteger, nullable=False, index=True),
    sa.Column("updated", sa.BigInteger, nullable=False),
    sa.Column("tries", sa.Integer, nullable=False),
    sa.Column("captures", sa.Integer, nullable=False),
    sa.Column("final_url", sa.Text),
    sa.Column("timestamp", sa.Text),
    sa.Column("status", sa.Integer),
    sa.Column("reason", sa.Text),
)

_s = saves.c
_ROWS = sa.select(*(_s[field.name] for field in dataclasses.fields(Save)))


def add(connection: sa.Connection, save: Save) -> None:
    connection.execute(saves.insert().values(dataclasses.asdict(save)))


def get(connection: sa.Connection, save_id: str) -> Save | None:
    return next(iter(_read(connection, _ROWS.where(_s.id == save_id))), None)


def in_state(connection: sa.Connection, *states: SaveState) -> list[Save]:
    """Oldest first."""
    return _read(connection, _ROWS.where(_s.state.in_(states)).order_by(_s.number))


def of_site(connection: sa.Connection, site: str, since: float) -> list[Save]:
    """Oldest first."""
    query = _ROWS.where(_s.site == site, _s.requested >= int(since))
    return _read(connection, query.order_by(_s.number))


def latest(connection: sa.Connection, limit: int | None = None) -> list[Save]:
    """Newest first."""
    return _read(connection, _ROWS.order_by(_s.number.desc()).limit(limit))


def change(connection: sa.Connection, save: Save, **values: Any) -> Save | None:
    """None if another process has moved it on, or deleted it, since it was read."""
    values["updated"] = int(time.time())
    is_as_read = _s.id == save.id, _s.state == save.state, _s.tries == save.tries
    is_changed = connection.execute(saves.update().where(*is_as_read).values(values)).rowcount
    return dataclasses.replace(save, **values) if is_changed else None


def delete(connection: sa.Connection, ids: Iterable[str]) -> None:
    for save_id in ids:
        connection.execute(saves.delete().where(_s.id == save_id))


def delete_older(connection: sa.Connection, requested: float) -> None:
    connection.execute(saves.delete().where(_s.requested < int(requested)))


def _read(connection: sa.Connection, query: sa.Select[Any]) -> list[Save]:
    found = (Save(**row._asdict()) for row in connection.execute(query))
    return [dataclasses.replace(save, state=SaveState(save.state)) for save in found]
