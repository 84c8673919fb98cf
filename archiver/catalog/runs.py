"""Each crawl's config, its progress, and whether work is left."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from archiver.catalog import locks, workers
from archiver.catalog.crawl_schema import indexed, leases, runs, url_batches
from archiver.catalog.crawl_schema import workers as worker_rows
from archiver.catalog.files import FileState
from archiver.catalog.schema import crawls, files
from archiver.model.progress import CrawlConfig, CrawlCounts, CrawlProgress, Exclusion

#: Sites are hashed into this many partitions, which is also the most workers a crawl can use.
PARTITIONS = 256
#: The prefix of the `crawl_uid` of a run that is detached from its crawl and will be deleted.
_ABANDONED = "abandoned:"


@dataclass(frozen=True, slots=True)
class CrawlRun:
    """The state that all workers of one crawl share."""

    id: int
    crawl_uid: str
    version: int
    config: CrawlConfig
    #: Nothing was left to do, and nothing more can be added.
    closed: bool


@dataclass(frozen=True, slots=True)
class RemainingWork:
    """What is left of a crawl, for all its workers, at one instant."""

    url_batches: bool
    queued: bool
    #: Embeds and robots.txt files, which are still fetched once `--max-pages` is reached.
    urgent: bool
    stale: bool
    unstored: bool


def one_at_a_time(connection: sa.Connection) -> None:
    """Wait for any other process that is beginning a crawl. On SQLite, all writers wait anyway."""
    locks.lock_for_transaction(connection, locks.CRAWL_START)


def begin(connection: sa.Connection, crawl_uid: str, config: CrawlConfig) -> None:
    values = {"crawl_uid": crawl_uid, "version": 0, "closed": False}
    insert = runs.insert().values(**values, orders=dataclasses.asdict(config))
    run = connection.execute(insert.returning(runs.c.id)).scalar_one()
    free = [{"run": run, "part": part, "epoch": 0} for part in range(PARTITIONS)]
    connection.execute(leases.insert(), free)


def find(connection: sa.Connection, crawl_uid: str, *, lock: bool = False) -> CrawlRun | None:
    query = runs.select().where(runs.c.crawl_uid == crawl_uid)
    row = connection.execute(query.with_for_update() if lock else query).first()
    return (
        CrawlRun(row.id, crawl_uid, row.version, _config(row.orders), row.closed) if row else None
    )


def current(connection: sa.Connection, run: CrawlRun) -> CrawlRun:
    """The same object, unless the run has changed."""
    version = connection.execute(sa.select(runs.c.version).where(runs.c.id == run.id)).scalar()
    return run if version == run.version else find(connection, run.crawl_uid) or run


def edit_config(
    connection: sa.Connection, crawl_uid: str, change: Callable[[CrawlConfig], CrawlConfig]
) -> CrawlRun | None:
    """Change the crawl config. The run cannot close until this transaction ends."""
    run = find(connection, crawl_uid, lock=True)
    if run is None:
        return None
    run = dataclasses.replace(run, version=run.version + 1, config=change(run.config))
    values = {"version": run.version, "orders": dataclasses.asdict(run.config)}
    connection.execute(runs.update().where(runs.c.id == run.id).values(values))
    return run


def remaining(connection: sa.Connection, run: CrawlRun) -> RemainingWork:
    # One statement sees one instant, so work on its way between workers cannot be missed.
    here = f"WHERE run = {run.id:d}"
    waiting = f"SELECT 1 FROM {indexed(connection, 'sites', 'sites_waiting')} {here} AND queued > 0"
    stale = f"SELECT 1 FROM {indexed(connection, 'urls', 'stale')} {here} AND stale"
    # A shorter path to a page matters only if some URL was refused as too deep.
    too_deep = f"SELECT 1 FROM workers {here} AND too_deep > 0"
    crawl = sa.select(crawls.c.id).where(crawls.c.uid == run.crawl_uid).scalar_subquery()
    query = sa.select(
        sa.exists().where(url_batches.c.run == run.id),
        sa.literal_column(f"EXISTS ({waiting})", sa.Boolean),
        sa.literal_column(f"EXISTS ({waiting} AND urgent > 0)", sa.Boolean),
        sa.literal_column(f"EXISTS ({too_deep}) AND EXISTS ({stale})", sa.Boolean),
        sa.exists().where(files.c.state == FileState.OPEN, files.c.crawl_id == crawl),
    )
    return RemainingWork(*map(bool, connection.execute(query).one()))


def close(connection: sa.Connection, run: CrawlRun) -> None:
    """End the run, if nothing at all is left."""
    if workers.try_lock(connection, run.id) and not any(
        dataclasses.astuple(remaining(connection, run))
    ):
        values = {"closed": True, "version": runs.c.version + 1}
        connection.execute(runs.update().where(runs.c.id == run.id).values(values))


def abandon(connection: sa.Connection, run: CrawlRun) -> None:
    """Detach a run from its crawl in one update, so that no half-cleared frontier is resumed."""
    values = {"crawl_uid": f"{_ABANDONED}{run.id}", "closed": True}
    connection.execute(runs.update().where(runs.c.id == run.id).values(values))


def abandoned(connection: sa.Connection) -> list[int]:
    return with_prefix(connection, _ABANDONED)


def with_prefix(connection: sa.Connection, prefix: str) -> list[int]:
    """The numbers of the runs whose `crawl_uid` begins so."""
    query = sa.select(runs.c.id).where(runs.c.crawl_uid.startswith(prefix))
    return list(connection.execute(query).scalars())


def delete(connection: sa.Connection, run: int) -> None:
    """Its frontier must have been cleared, since a later run may get its number."""
    for table in (url_batches, worker_rows):
        connection.execute(table.delete().where(table.c.run == run))
    connection.execute(runs.delete().where(runs.c.id == run))


def progress(connection: sa.Connection, crawl_uid: str) -> CrawlProgress | None:
    """None for an import, or for a crawl that this catalog knows only from the store."""
    run = find(connection, crawl_uid)
    return progress_of(connection, run) if run else None


def progress_of(connection: sa.Connection, run: CrawlRun) -> CrawlProgress:
    states = workers.of_run(connection, run.id)
    counts = CrawlCounts(
        *map(sum, zip(*(dataclasses.astuple(w.counts) for w in states), strict=True))
    )
    in_batches = sa.select(sa.func.sum(url_batches.c["count"])).where(url_batches.c.run == run.id)
    counts.queued += connection.execute(in_batches).scalar() or 0
    active = tuple(worker for worker in states if worker.present and not worker.silent)
    silent = tuple(worker for worker in states if worker.present and worker.silent)
    heartbeat = max((worker.heartbeat for worker in states), default=None)
    return CrawlProgress(counts, active, heartbeat, silent)


def request_stop(connection: sa.Connection, crawl_uid: str) -> None:
    """Have the crawl's present workers stop, as at Ctrl-C, on whatever machine they run."""
    if run := find(connection, crawl_uid):
        workers.request_stop(connection, run.id)


def _config(values: dict[str, Any]) -> CrawlConfig:
    values = {name: tuple(v) if isinstance(v, list) else v for name, v in values.items()}
    values["exclusions"] = tuple(map(Exclusion.from_values, values["exclusions"]))
    return CrawlConfig(**values)
