"""What a migration has left to do outside the catalog."""

from enum import StrEnum

import sqlalchemy as sa

from archiver.catalog.prepared import PreparedQuery
from archiver.catalog.schema import Key, metadata


class Upgrade(StrEnum):
    """Derived data that an earlier release wrote, and that must be updated before it is read."""

    TABLES = "tables"
    SEARCH = "search"
    #: The catalog does not list the searchable captures of the files that are indexed.
    SEARCHABLE = "searchable"
    #: Files were indexed when audio, video, archives and some other formats gave no text.
    FORMATS = "formats"


upgrades = sa.Table("upgrades", metadata, sa.Column("name", Key, primary_key=True))

_NAMED = PreparedQuery(sa.select(upgrades).where(upgrades.c.name == sa.bindparam("name")))


def is_pending(connection: sa.Connection, upgrade: Upgrade) -> bool:
    return _NAMED.first(connection, {"name": upgrade.value}) is not None


def finish(connection: sa.Connection, upgrade: Upgrade) -> None:
    connection.execute(upgrades.delete().where(upgrades.c.name == upgrade.value))
