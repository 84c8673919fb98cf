"""Each crawl's orders, its progress, and whether work is left."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from archiver.catalog import workers
from archiver.catalog.crawl_schema import leases, mail, runs, sites, urls
from archiver.catalog.files import FileState
from archiver.catalog.schema import crawls, files
from archiver.progress import Exclusion, Orders, Progress, Tally
from archiver.urls import Match

#: Sites are hashed into this many partitions, which is also the most workers a crawl can use.
PARTITIONS = 256


@dataclass(frozen=True, slots=True)
class Run:
    id: int
    crawl_uid: str
    version: int
    orders: Orders
    #: Nothing was left to do, and nothing more can be added.
    closed: bool


@dataclass(frozen=True, slots=True)
class Remaining:
    """What is left of a crawl, for all its workers, at one instant."""

    mail: bool
    queued: bool
    #: Embeds and robots.txt files, which are still fetched once `--max-pages` is reached.
    urgent: bool
    stale: bool
    unstored: bool


def begin(connection: sa.Connection, crawl_uid: str, orders: Orders) -> None:
    values = {"crawl_uid": crawl_uid, "version": 0, "closed": False}
    insert = runs.insert().values(**values, orders=dataclasses.asdict(orders))
    run = connection.execute(insert.returning(runs.c.id)).scalar_one()
    free = [{"run": run, "part": part, "epoch": 0} for part in range(PARTITIONS)]
    connection.execute(leases.insert(), free)


def find(connection: sa.Connection, crawl_uid: str, *, lock: bool = False) -> Run | None:
    query = runs.select().where(runs.c.crawl_uid == crawl_uid)
    row = connection.execute(query.with_for_update() if lock else query).first()
    return Run(row.id, crawl_uid, row.version, _orders(row.orders), row.closed) if row else None


def version(connection: sa.Connection, run: int) -> int:
    found: int = connection.execute(sa.select(runs.c.version).where(runs.c.id == run)).scalar_one()
    return found


def amend(
    connection: sa.Connection, crawl_uid: str, change: Callable[[Orders], Orders]
) -> Run | None:
    """Change the orders, unless the run is closed. It cannot close until this transaction ends."""
    run = find(connection, crawl_uid, lock=True)
    if run is None or run.closed:
        return None
    run = dataclasses.replace(run, version=run.version + 1, orders=change(run.orders))
    values = {"version": run.version, "orders": dataclasses.asdict(run.orders)}
    connection.execute(runs.update().where(runs.c.id == run.id).values(values))
    return run


def remaining(connection: sa.Connection, run: Run) -> Remaining:
    # One statement sees one instant, so work on its way between workers cannot be missed.
    waiting = sa.exists().where(sites.c.run == run.id, sa.text("queued > 0"))
    crawl = sa.select(crawls.c.id).where(crawls.c.uid == run.crawl_uid).scalar_subquery()
    query = sa.select(
        sa.exists().where(mail.c.run == run.id),
        waiting,
        waiting.where(sites.c.urgent > 0),
        sa.exists().where(urls.c.run == run.id, sa.text("stale")),
        sa.exists().where(files.c.state == FileState.OPEN, files.c.crawl_id == crawl),
    )
    left = Remaining(*map(bool, connection.execute(query).one()))
    # A shorter way to a page matters only if some URL lay too deep.
    return dataclasses.replace(left, stale=left.stale and run.orders.depth_reached)


def close(connection: sa.Connection, crawl_uid: str) -> bool:
    """End the run if nothing at all is left. Gives whether it is closed."""
    run = find(connection, crawl_uid, lock=True)
    if run is None or any(dataclasses.astuple(remaining(connection, run))):
        return False
    values = {"closed": True, "version": run.version + 1}
    connection.execute(runs.update().where(runs.c.id == run.id).values(values))
    return True


def progress(connection: sa.Connection, crawl_uid: str) -> Progress | None:
    """None for an import, or for a crawl that this catalog knows only from the store."""
    if (run := find(connection, crawl_uid)) is None:
        return None
    roster = workers.roster(connection, run.id)
    tally = Tally(*map(sum, zip(*(dataclasses.astuple(w.tally) for w in roster), strict=True)))
    in_mail = sa.select(sa.func.sum(mail.c["count"])).where(mail.c.run == run.id)
    tally.queued += connection.execute(in_mail).scalar() or 0
    at_work = tuple(worker for worker in roster if worker.present and not worker.silent)
    return Progress(tally, at_work, max((worker.heartbeat for worker in roster), default=None))


def request_stop(connection: sa.Connection, crawl_uid: str) -> None:
    """Have the crawl's present workers stop, as at Ctrl-C, on whatever machine they run."""
    if run := find(connection, crawl_uid):
        workers.ask_to_stop(connection, run.id)


def _orders(values: dict[str, Any]) -> Orders:
    values = {name: tuple(v) if isinstance(v, list) else v for name, v in values.items()}
    values["exclusions"] = tuple(
        Exclusion(each["text"], each["match"] and Match(each["match"]))
        for each in values["exclusions"]
    )
    return Orders(**values)
