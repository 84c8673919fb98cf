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

#: The writer recorded for an open file that is being marked as lost.
NOBODY = "nobody"

_w = workers.c
_COUNT_COLUMNS = [field.name for field in dataclasses.fields(CrawlCounts)]


class LeaseLost(ArchiverError):
    """This worker's lease expired and others took over its sites and files. It cannot commit."""


def _now(connection: sa.Connection) -> sa.ColumnElement[int]:
    if connection.dialect.name == "sqlite":
        return sa.literal_column("CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)")
    return sa.literal_column("CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)")


def _lease_times(connection: sa.Connection, seconds: float) -> dict[str, object]:
    now = _now(connection)
    return {"heartbeat": now, "expires": now + int(seconds * 1000)}


def name_connections(engine: sa.Engine, worker: str) -> None:
    """Name this process's connections, so that they can be ended if it hangs with a lock."""

    def name(_dialect: object, _record: object, _args: object, options: dict[str, str]) -> None:
        options["application_name"] = worker

    if engine.dialect.name != "sqlite":
        sa.event.listen(engine, "do_connect", name)
        engine.dispose()


def join(connection: sa.Connection, run: int, worker: str, lease_seconds: float) -> None:
    if connection.execute(sa.select(_w.id).where(_w.id == worker)).first():
        return
    values = {"id": worker, "run": run, "host": socket.gethostname(), "pid": os.getpid()}
    values |= dict.fromkeys([*_COUNT_COLUMNS, "commits", "granted", "rate"], 0)
    values |= _lease_times(connection, lease_seconds)
    connection.execute(workers.insert().values(**values, present=True, stop=False))


def record_commit(
    connection: sa.Connection,
    worker: str,
    commit: int,
    lease_seconds: float,
    counts: CrawlCounts,
    rate: float,
) -> bool:
    """Renew the lease and lock it for the transaction. False if this commit was already made.

    That happens when the server goes down between committing and acknowledging the commit.
    """
    own = _w.id == worker
    row = connection.execute(sa.select(_w.present, _w.commits).where(own).with_for_update()).first()
    if row is None or not row.present:
        raise LeaseLost("This worker was silent for too long, and others have taken over.")
    values = dataclasses.asdict(counts) | _lease_times(connection, lease_seconds)
    connection.execute(workers.update().where(own).values(**values, commits=commit, rate=rate))
    return bool(row.commits < commit)


def renew(connection: sa.Connection, worker: str, seconds: float) -> None:
    own = workers.update().where(_w.id == worker, _w.present)
    connection.execute(own.values(_lease_times(connection, seconds)))


def of_run(connection: sa.Connection, run: int) -> list[WorkerState]:
    """Every worker that has ever worked on a crawl."""
    return _states(connection, _w.run == run)


def present(connection: sa.Connection) -> list[WorkerState]:
    """Those of all crawls that have not left."""
    return _states(connection, _w.present == sa.true())


def named(connection: sa.Connection, names: Collection[str]) -> list[WorkerState]:
    return _states(connection, _w.id.in_(names))


def _states(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> list[WorkerState]:
    silent = _w.expires < _now(connection)
    state = (_w.id, _w.host, _w.pid, _w.present, silent, _w.stop, _w.heartbeat, _w.rate)
    query = (
        sa.select(*state, *(_w[name] for name in _COUNT_COLUMNS)).where(condition).order_by(_w.id)
    )
    rows = connection.execute(query)
    return [WorkerState(*row[: len(state)], CrawlCounts(*row[len(state) :])) for row in rows]  # type: ignore[call-arg]


def request_stop(connection: sa.Connection, run: int) -> None:
    connection.execute(workers.update().where(_w.run == run, _w.present).values(stop=True))


def mark_left(connection: sa.Connection, worker: str, *, if_silent: bool = False) -> None:
    """Free a worker's partitions and its share of pages, and refuse its later commits."""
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
    # Locked, so that the worker cannot be deactivated between this check and the update.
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
        own = sa.tuple_(leases.c.part, leases.c.epoch).in_(list(epochs.items()))
        connection.execute(leases.update().where(leases.c.run == run, own).values(worker=None))


def try_lock(connection: sa.Connection, run: int) -> bool:
    """Lock the run without waiting: the holder may hang, and another worker must notice."""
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


def pass_file(connection: sa.Connection, file_id: int, writer: str, new_writer: str) -> None:
    """Change an open file's writer, unless another worker has done so first."""
    left = (files.c.id == file_id, files.c.state == FileState.OPEN, files.c.writer == writer)
    connection.execute(files.update().where(*left).values(writer=new_writer))
