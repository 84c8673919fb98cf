"""Workers, and their leases on partitions and on unstored files."""

import dataclasses
import os
import socket
from collections.abc import Collection, Mapping

import sqlalchemy as sa

from archiver.catalog.crawl_schema import leases, runs, workers
from archiver.catalog.files import FileState
from archiver.catalog.schema import files
from archiver.errors import ArchiverError
from archiver.model.progress import CrawlCounts, WorkerState

#: Stands as the writer of an open file that is being given up.
NOBODY = "nobody"

_w = workers.c
_TALLY = [field.name for field in dataclasses.fields(CrawlCounts)]


class LeaseLost(ArchiverError):
    """Others took this worker for dead, and have its sites and files. It can commit no more."""


def _now(connection: sa.Connection) -> sa.ColumnElement[int]:
    if connection.dialect.name == "sqlite":
        return sa.literal_column("CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)")
    return sa.literal_column("CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)")


def _alive_for(connection: sa.Connection, seconds: float) -> dict[str, object]:
    now = _now(connection)
    return {"heartbeat": now, "expires": now + int(seconds * 1000)}


def sign(engine: sa.Engine, worker: str) -> None:
    """Name this process's connections, so that `dismiss` can end them if it freezes with a lock."""

    def name(_dialect: object, _record: object, _args: object, options: dict[str, str]) -> None:
        options["application_name"] = worker

    if engine.dialect.name != "sqlite":
        sa.event.listen(engine, "do_connect", name)
        engine.dispose()


def join(connection: sa.Connection, run: int, worker: str, lease_seconds: float) -> None:
    if connection.execute(sa.select(_w.id).where(_w.id == worker)).first():
        return
    values = {"id": worker, "run": run, "host": socket.gethostname(), "pid": os.getpid()}
    values |= dict.fromkeys([*_TALLY, "commits", "granted", "rate"], 0)
    values |= _alive_for(connection, lease_seconds)
    connection.execute(workers.insert().values(**values, present=True, stop=False))


def beat(
    connection: sa.Connection,
    worker: str,
    commit: int,
    lease_seconds: float,
    counts: CrawlCounts,
    rate: float,
) -> bool:
    """Renew the lease, and hold it to the transaction's end. False if this commit was made before.

    That happens when the server went down between making a commit and saying so.
    """
    mine = _w.id == worker
    row = connection.execute(
        sa.select(_w.present, _w.commits).where(mine).with_for_update()
    ).first()
    if row is None or not row.present:
        raise LeaseLost("This worker was silent for too long, and others have taken over.")
    values = dataclasses.asdict(counts) | _alive_for(connection, lease_seconds)
    connection.execute(workers.update().where(mine).values(**values, commits=commit, rate=rate))
    return bool(row.commits < commit)


def renew(connection: sa.Connection, worker: str, seconds: float) -> None:
    mine = workers.update().where(_w.id == worker, _w.present)
    connection.execute(mine.values(_alive_for(connection, seconds)))


def roster(connection: sa.Connection, run: int) -> list[WorkerState]:
    """All who have ever worked on a crawl."""
    return _states(connection, _w.run == run)


def named(connection: sa.Connection, names: Collection[str]) -> list[WorkerState]:
    return _states(connection, _w.id.in_(names))


def _states(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> list[WorkerState]:
    silent = _w.expires < _now(connection)
    state = (_w.id, _w.host, _w.pid, _w.present, silent, _w.stop, _w.heartbeat, _w.rate)
    query = sa.select(*state, *(_w[name] for name in _TALLY)).where(condition).order_by(_w.id)
    rows = connection.execute(query)
    return [WorkerState(*row[: len(state)], CrawlCounts(*row[len(state) :])) for row in rows]  # type: ignore[call-arg]


def ask_to_stop(connection: sa.Connection, run: int) -> None:
    connection.execute(workers.update().where(_w.run == run, _w.present).values(stop=True))


def dismiss(connection: sa.Connection, worker: str, *, if_silent: bool = False) -> None:
    """End a worker's part: free its partitions and its share of pages, and bar it from commits."""
    update = workers.update().where(_w.id == worker).values(present=False, granted=_w.pages)
    if if_silent:
        update = update.where(_w.expires < _now(connection))
        if connection.dialect.name != "sqlite":
            end = (
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = %s"
            )
            connection.exec_driver_sql(end, (worker,))
    if connection.execute(update).rowcount:
        connection.execute(leases.update().where(leases.c.worker == worker).values(worker=None))


def lease(connection: sa.Connection, run: int, worker: str, share: int) -> dict[int, int]:
    """Take free partitions, up to `share` in all. Gives the epoch of each one held."""
    here = leases.c.run == run
    # Locked, so that the worker cannot be dismissed between this look and its taking them.
    present = sa.select(_w.id).where(_w.id == worker, _w.present).with_for_update()
    wanted = share - len(held(connection, run, worker))
    if wanted > 0 and connection.execute(present).first():
        free = sa.select(leases.c.part).where(here, leases.c.worker.is_(None)).limit(wanted)
        parts = connection.execute(free.with_for_update(skip_locked=True)).scalars().all()
        taken = leases.update().where(here, leases.c.part.in_(parts))
        connection.execute(taken.values(worker=worker, epoch=leases.c.epoch + 1))
    return held(connection, run, worker)


def held(connection: sa.Connection, run: int, worker: str) -> dict[int, int]:
    query = sa.select(*leases.c["part", "epoch"]).where(leases.c.run == run)
    return {row[0]: row[1] for row in connection.execute(query.where(leases.c.worker == worker))}


def any_free(connection: sa.Connection, run: int) -> bool:
    free = sa.exists().where(leases.c.run == run, leases.c.worker.is_(None))
    return bool(connection.execute(sa.select(free)).scalar())


def release(connection: sa.Connection, run: int, epochs: Mapping[int, int]) -> None:
    if epochs:
        mine = sa.tuple_(leases.c.part, leases.c.epoch).in_(list(epochs.items()))
        connection.execute(leases.update().where(leases.c.run == run, mine).values(worker=None))


def try_lock(connection: sa.Connection, run: int) -> bool:
    """Never waits: whoever has the lock may be frozen, and somebody must stay free to see that."""
    query = sa.select(runs.c.id).where(runs.c.id == run).with_for_update(skip_locked=True)
    return connection.execute(query).first() is not None


def share_pages(
    connection: sa.Connection, run: int, worker: str, limit: int, used: int, among: int
) -> int | None:
    """How many of the crawl's `limit` pages this worker may have in all.

    It keeps those it has used, and gets one in `among` of those that nobody has; none if that is 0.
    None if another worker is taking its share just now.
    """
    if not try_lock(connection, run):
        return None
    others = sa.select(sa.func.sum(_w.granted)).where(_w.run == run, _w.id != worker)
    free = max(0, min(limit, 2**53) - int(connection.execute(others).scalar() or 0) - used)
    granted = used + (-(-free // among) if among else 0)
    connection.execute(workers.update().where(_w.id == worker, _w.present).values(granted=granted))
    return granted


def pass_file(connection: sa.Connection, file_id: int, writer: str, heir: str) -> None:
    """Give an open file another writer, unless someone else has done so first."""
    left = (files.c.id == file_id, files.c.state == FileState.OPEN, files.c.writer == writer)
    connection.execute(files.update().where(*left).values(writer=heir))
