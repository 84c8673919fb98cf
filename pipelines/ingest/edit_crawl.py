"""Changing a crawl's name or series. Files and tables refer to its uid, which never changes."""

import dataclasses

from archiver.access.rulebook import Rulebook
from archiver.catalog import crawls, runs
from archiver.errors import ArchiverError
from archiver.model.crawl import Crawl, check_name
from archiver.model.rules import Visitor
from archiver.storage.storage import Storage


def relabel(
    storage: Storage, current: str, *, name: str | None = None, series: str | None = None
) -> Crawl:
    crawl = storage.crawl(current)
    name = crawl.name if name is None else name
    series = crawl.series if series is None else series
    check_name(name, "crawl")
    check_name(series, "series")
    with storage.catalog.read() as connection:
        other, progress = crawls.named(connection, name), runs.progress(connection, crawl.uid)
    if other and other.uid != crawl.uid:
        raise ArchiverError(f"There is a crawl named {name!r} already. Choose another name.")
    if progress and progress.workers:
        # Its workers would write the old name back when they end.
        raise ArchiverError(f"The crawl {current!r} is running. Wait for it to end, or stop it.")
    if name != crawl.name and not crawl.has_lost_name and _is_under_a_rule(storage, crawl):
        raise ArchiverError(
            f"An access rule hides captures of {current!r} by that name, so it cannot change. "
            "To see the rule: archiver rules"
        )
    changed = dataclasses.replace(crawl, name=name, series=series)
    storage.save_crawl(changed)
    return changed


def _is_under_a_rule(storage: Storage, crawl: Crawl) -> bool:
    public = Rulebook(storage.catalog, storage.writable_stores).access_filter(Visitor())
    return any(crawl.name in (condition.crawls or ()) for condition in public.conditions)
