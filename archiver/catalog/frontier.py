"""A crawl's frontier: its URLs, sites, scope roots, robots.txt results and URL batches.

Rows are plain tuples, in the order of their table's columns after `run`.
"""

from collections.abc import Collection, Iterable, Sequence

import sqlalchemy as sa

from archiver.catalog import crawl_schema as tables
from archiver.catalog.bulk import execute_many, insert_sql
from archiver.catalog.session import CatalogSession, Row

_CLEARED_AT_ONCE = 50_000
#: These never change, and setting them again would write a page of their index each time.
_CONSTANT = ("domain", "part")


def _select(table: sa.Table) -> str:
    return f"SELECT {', '.join(table.columns.keys()[1:])} FROM {table.name} WHERE run = ?"


def _upsert(table: sa.Table) -> str:
    keys = table.primary_key.columns.keys()
    changing = (name for name in table.columns.keys()[len(keys) :] if name not in _CONSTANT)
    changes = [f"{name} = excluded.{name}" for name in changing]
    return f"{insert_sql(table)} ON CONFLICT ({', '.join(keys)}) DO UPDATE SET {', '.join(changes)}"


def _in_partitions(parts: Iterable[int]) -> str:
    return f"part IN ({', '.join(map(str, sorted(parts))) or 'NULL'})"


_URLS, _SITES = _select(tables.urls), _select(tables.sites)


class StoredFrontier:
    """A frontier's rows. Reads see committed rows, and `save` joins the caller's transaction."""

    def __init__(self, session: CatalogSession, run: int) -> None:
        self._session = session
        self._run = run

    def urls(self, keys: Iterable[tuple[str, int]]) -> list[Row]:
        """By host and hash."""
        return self._lookup(f"{_URLS} AND host = ? AND hash = ?", keys)

    def queue(self, host: str, from_rank: int, limit: int) -> list[Row]:
        sql = _URLS.replace("frontier_urls", self._indexed("urls", "queue"))
        sql += " AND host = ? AND rank >= ? ORDER BY rank LIMIT ?"
        return self._session.rows(sql, self._run, host, from_rank, limit)

    def lacking(self, hosts: Iterable[str], claim: int) -> list[Row]:
        """The URLs of these sites that do not have a claim."""
        sql = f"{_URLS} AND host = ? AND claims & {claim:d} = 0"
        return [row for host in hosts for row in self._session.rows(sql, self._run, host)]

    def stale(self, parts: Collection[int], limit: int) -> list[Row]:
        """Pages that were found at a smaller depth after their links had been queued."""
        part = "SELECT part FROM frontier_sites s WHERE s.run = ? AND s.host = frontier_urls.host"
        sql = _URLS.replace("frontier_urls", self._indexed("urls", "stale"))
        sql += f" AND stale AND EXISTS ({part} AND {_in_partitions(parts)}) LIMIT ?"
        return self._session.rows(sql, self._run, self._run, limit)

    def sites(self, hosts: Iterable[str]) -> list[Row]:
        return self._lookup(f"{_SITES} AND host = ?", [(host,) for host in hosts])

    def waiting_sites(
        self, parts: Collection[int], limit: int, *, urgent: bool
    ) -> list[tuple[str, int]]:
        """The hosts with URLs queued, each with its turn, in that order."""
        sql = (
            f"SELECT host, turn FROM {self._indexed('sites', 'sites_waiting')} WHERE run = ? AND "
            f"queued > 0 AND {_in_partitions(parts)} AND urgent >= ? ORDER BY turn LIMIT ?"
        )
        return self._session.rows(sql, self._run, int(urgent), limit)

    def pages_by_site(self, domain: str) -> list[tuple[str, int]]:
        """Those of a registered domain's sites that gave pages, each with how many."""
        sql = f"SELECT host, pages FROM {self._indexed('sites', 'sites_by_domain')}"
        return self._session.rows(
            f"{sql} WHERE run = ? AND domain = ? AND pages > 0", self._run, domain
        )

    def hosts(self, domains: Iterable[str]) -> list[str]:
        join = "group_concat" if self._session.catalog.is_sqlite else "string_agg"
        sql = f"SELECT {join}(host, ' ') FROM {self._indexed('sites', 'sites_by_domain')}"
        rows = self._lookup(f"{sql} WHERE run = ? AND domain = ?", [(name,) for name in domains])
        return [host for (hosts,) in rows for host in (hosts or "").split()]

    def roots(self, sites: Iterable[str]) -> list[Row]:
        return self._lookup(f"{_select(tables.roots)} AND site = ?", [(site,) for site in sites])

    def robots(self, host: str, url_hash: int) -> Row | None:
        found = self._lookup(
            f"{_select(tables.robots)} AND host = ? AND hash = ?", [(host, url_hash)]
        )
        return found[0] if found else None

    def url_batches(self, parts: Collection[int], most: int) -> list[tuple[int, bytes]]:
        """The oldest batches for these partitions with their ids, up to about `most` URLs."""
        sql = f"SELECT id, count FROM frontier_mail WHERE run = ? AND {_in_partitions(parts)}"
        wanted = []
        for batch_id, count in self._session.rows(f"{sql} ORDER BY id LIMIT 2000", self._run):
            wanted.append((batch_id,))
            if (most := most - count) <= 0:
                break
        return self._session.lookup("SELECT id, letter FROM frontier_mail WHERE id = ?", wanted)

    def save(self, connection: sa.Connection, table: sa.Table, rows: Iterable[Row]) -> None:
        execute_many(connection, _upsert(table), [(self._run, *row) for row in rows])

    def _indexed(self, table: str, index: str) -> str:
        return tables.indexed(self._session.catalog.engine, table, index)

    def _lookup(self, sql: str, keys: Iterable[Row]) -> list[Row]:
        return self._session.lookup(sql, [(self._run, *key) for key in keys])


def post(connection: sa.Connection, run: int, batches: Iterable[tuple[int, int, bytes]]) -> None:
    """Queue URL batches, each given as its partition, its number of URLs and its bytes."""
    insert = insert_sql(tables.url_batches, ["run", "part", "count", "letter"])
    execute_many(connection, insert, [(run, *batch) for batch in batches])


def delete_batches(connection: sa.Connection, batch_ids: Sequence[int]) -> None:
    execute_many(connection, "DELETE FROM frontier_mail WHERE id = ?", [(i,) for i in batch_ids])


def hosts_set_aside(connection: sa.Connection, run: int, reason: str, now: float) -> set[str]:
    """The hosts that were set aside for this reason and may not be requested yet."""
    sites = tables.sites.c
    query = sa.select(sites.host).where(
        sites.run == run, sites.set_aside == reason, sites.not_before > now
    )
    return set(connection.execute(query).scalars())


def expire_robots_failures(connection: sa.Connection, run: int) -> None:
    """Expire failed robots.txt fetches, so that each is retried when a page next needs it."""
    failed = (tables.robots.c.run == run, tables.robots.c.failure.is_not(None))
    connection.execute(tables.robots.update().where(*failed).values(expires=0))


def clear_some(connection: sa.Connection, run: int) -> bool:
    """Delete part of a frontier, to keep the transaction short. True if any is left."""
    for table in (tables.urls, tables.robots, tables.sites, tables.roots):
        site, own = table.columns[1], table.c.run == run
        boundary = sa.select(site).where(own).order_by(site).offset(_CLEARED_AT_ONCE).limit(1)
        if last := connection.execute(boundary).scalar():
            connection.execute(table.delete().where(own, site <= last))
            return True
        connection.execute(table.delete().where(own))
    connection.execute(tables.leases.delete().where(tables.leases.c.run == run))
    return False
