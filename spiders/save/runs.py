"""All of a month's saves share one crawl, and each has a frontier of its own while it runs."""

import dataclasses
import secrets
from itertools import chain, count

import sqlalchemy as sa

from archiver.catalog import crawls, files, frontier, runs, workers
from archiver.catalog.files import FileState
from archiver.catalog.runs import CrawlRun
from archiver.model.crawl import Crawl, CrawlKind, CrawlState
from archiver.model.progress import CrawlConfig
from archiver.model.save import SERIES
from archiver.settings import Settings
from archiver.storage.storage import Storage
from archiver.store import crawl_records, layout
from spiders.frontier import exclusions
from spiders.frontier.plan import CrawlPlan, SeedList, add_seeds, new_crawl
from spiders.save.limits import MAX_BYTES
from spiders.scope.rules import ScopeType

#: Begins the `crawl_uid` of a save's run, which is therefore no crawl's own run.
_PREFIX = "save:"


def begin(
    storage: Storage, settings: Settings, seeds: SeedList, now: str
) -> tuple[Crawl, CrawlRun]:
    stores, key = storage.writable_stores(), _PREFIX + secrets.token_hex(8)
    with storage.catalog.write() as connection:
        runs.one_at_a_time(connection)
        every = crawls.every(connection)
        own = (c for c in every if c.kind is CrawlKind.SAVE and c.started[:6] == now[:6])
        if (crawl := next(own, None)) is None:
            name, taken = f"{SERIES}-{now[:4]}-{now[4:6]}", {each.name for each in every}
            names = chain([name], (f"{name}-{number}" for number in count(2)))
            plan = CrawlPlan(
                seeds=seeds,
                name=next(each for each in names if each not in taken),
                series=SERIES,
                kind=CrawlKind.SAVE,
                extent=ScopeType.PAGE,
            )
            # Complete from the start, since there is never anything to resume.
            crawl = new_crawl(settings, connection, plan)
            crawl = dataclasses.replace(crawl, state=CrawlState.COMPLETE, finished=crawl.started)
            # A release that does not know this kind would take its record for a damaged one.
            stores.raise_format()
            stores.put(layout.crawl_key(crawl.uid), crawl_records.encode(crawl))
            crawls.save(connection, crawl)
        config = CrawlConfig(
            scope=ScopeType.PAGE,
            max_bytes=MAX_BYTES,
            exclusions=exclusions.in_force(every),
            tried_again=True,
        )
        runs.begin(connection, key, config)
        run = add_seeds(connection, key, seeds)
    assert run
    return crawl, run


def delete_ended(connection: sa.Connection) -> None:
    """A run whose worker has left a file in the spool stays, since recovery needs that worker."""
    runs.one_at_a_time(connection)
    writers = {file.writer for file in files.find(connection, state=FileState.OPEN)}
    for run in runs.with_prefix(connection, _PREFIX):
        joined = workers.of_run(connection, run)
        if joined and not any(worker.present or worker.id in writers for worker in joined):
            while frontier.clear_some(connection, run):
                pass
            runs.delete(connection, run)
