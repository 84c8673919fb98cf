"""Correcting a crawl's name or series. Files and tables know a crawl by its uid, which stays."""

import dataclasses

from archiver.archive import Archive
from archiver.catalog import crawls, runs
from archiver.errors import ArchiverError
from archiver.model.crawl import Crawl, check_name


def relabel(
    archive: Archive, current: str, *, name: str | None = None, series: str | None = None
) -> Crawl:
    crawl = archive.storage.crawl(current)
    name = crawl.name if name is None else name
    series = crawl.series if series is None else series
    check_name(name, "crawl")
    check_name(series, "series")
    with archive.storage.catalog.read() as connection:
        other, progress = crawls.named(connection, name), runs.progress(connection, crawl.uid)
    if other and other.uid != crawl.uid:
        raise ArchiverError(f"There is a crawl named {name!r} already. Choose another name.")
    if progress and progress.workers:
        # Its workers would write the old name back when they end.
        raise ArchiverError(f"The crawl {current!r} is running. Wait for its end, or stop it.")
    changed = dataclasses.replace(crawl, name=name, series=series)
    archive.storage.save_crawl(changed)
    return changed
