"""How often each query was searched for on each day."""

from collections.abc import Mapping
from dataclasses import dataclass

import sqlalchemy as sa

from archiver.catalog.bulk import execute_many, insert_sql
from archiver.catalog.schema import Key, metadata

searches = sa.Table(
    "searches",
    metadata,
    # Eight digits. A finer time could be matched with a web server's log of addresses.
    sa.Column("day", Key, primary_key=True),
    sa.Column("query", Key, primary_key=True),
    sa.Column("found", sa.Boolean, primary_key=True),
    sa.Column("times", sa.BigInteger, nullable=False),
)

_ADD = (
    f"{insert_sql(searches)} ON CONFLICT (day, query, found) "
    "DO UPDATE SET times = searches.times + excluded.times"
)
_TIMES = sa.func.sum(searches.c.times)


@dataclass(frozen=True, slots=True)
class QueryCount:
    """How often a query was searched for, and the last day on which it was."""

    query: str
    times: int
    last_day: str


def add(connection: sa.Connection, counts: Mapping[tuple[str, str, bool], int]) -> None:
    """Add to the counts by day, query, and whether it found anything."""
    # In order, so that two servers cannot deadlock over the same rows.
    execute_many(connection, _ADD, sorted((*key, times) for key, times in counts.items()))


def forget_before(connection: sa.Connection, day: str) -> None:
    connection.execute(searches.delete().where(searches.c.day < day))


def commonest(
    connection: sa.Connection, since: str, limit: int, *, only_fruitless: bool = False
) -> list[QueryCount]:
    query = (
        sa.select(searches.c.query, _TIMES, sa.func.max(searches.c.day))
        .where(searches.c.day >= since, ~searches.c.found if only_fruitless else sa.true())
        .group_by(searches.c.query)
        .order_by(_TIMES.desc(), searches.c.query)
        .limit(limit)
    )
    return [QueryCount(text, int(times), day) for text, times, day in connection.execute(query)]


def daily(connection: sa.Connection, since: str) -> dict[tuple[str, bool], int]:
    """The number of searches by day, and by whether they found anything."""
    by = (searches.c.day, searches.c.found)
    query = sa.select(*by, _TIMES).where(searches.c.day >= since).group_by(*by)
    return {(day, found): int(times) for day, found, times in connection.execute(query)}
