"""The plan of `archiver crawl --collection`."""

from itertools import chain, count

from archiver.archive import Archive
from archiver.catalog import runs
from archiver.cli.output import suggestion
from archiver.errors import ArchiverError, UsageError
from archiver.model import dates
from archiver.model.collection import CuratedCollection, SeedScope
from archiver.model.crawl import Crawl, CrawlKind, CrawlState
from archiver.model.sizes import parse_size
from archiver.model.staff import Author
from archiver.ops import trials
from archiver.storage.storage import Storage
from spiders.frontier.plan import CrawlPlan, SeedList, seed_candidate
from spiders.scope.claims import WIDER_SCOPES
from spiders.scope.rules import ScopeType
from spiders.seeds.lists import Seed

#: A trial is for looking at, so it ends even if the collection has no limit.
TRIAL_TIME = "1h"


def collection_plan(
    archive: Archive,
    collection: CuratedCollection,
    *,
    name: str | None,
    trial: bool,
    max_pages: int | None,
    max_bytes: int | None,
) -> CrawlPlan:
    """A trial is hidden from the public by the time that this returns."""
    if not collection.seeds:
        adding = suggestion(archive, "collections", "add", collection.name, "URL")
        raise UsageError(f"The collection {collection.name} has no seeds. To add one: {adding}")
    crawls = {crawl.name: crawl for crawl in archive.storage.crawls()}
    on_trial = trials.on_trial(archive.rulebook)
    gone = trials.discarded(archive.rulebook, list(crawls.values()))
    alike = [c for c in crawls.values() if (c.name in on_trial) == trial and c.name not in gone]
    name = name or _unfinished(collection, alike) or _new_name(collection, set(crawls))
    if earlier := crawls.get(name):
        if earlier.series != collection.series:
            raise UsageError(f"The crawl {name!r} is not of this collection. Give another name.")
        if name in gone:
            raise UsageError(f"The crawl {name!r} was discarded. Give another name.")
        if trial and name not in on_trial:
            raise UsageError(f"The crawl {name!r} is not a trial. Give another name.")
    else:
        _require_idle(archive.storage, collection.crawls(list(crawls.values())))
        if trial:
            trials.begin(archive.rulebook, name, Author.of_process().name)
    candidates = (
        seed_candidate(Seed(seed.url, seed.bare), WIDER_SCOPES[seed.scope])
        for seed in collection.seeds
    )
    # The crawl has the narrowest of the scopes, and each seed's claim widens it from there.
    narrowest = min({seed.scope for seed in collection.seeds}, key=list(SeedScope).index)
    return CrawlPlan(
        seeds=SeedList(candidates),
        name=name,
        series=collection.series,
        extent=None if earlier else ScopeType(narrowest),
        max_pages=max_pages or collection.max_pages,
        max_bytes=max_bytes or (parse_size(collection.max_bytes) if collection.max_bytes else None),
        collection=collection.name,
    )


def time_limit(collection: CuratedCollection, *, trial: bool) -> float | None:
    limit = collection.max_time or (TRIAL_TIME if trial else "")
    return dates.parse_duration(limit) if limit else None


def _require_idle(storage: Storage, crawls: list[Crawl]) -> None:
    """Two crawls of the same sites would each keep the delay, and so double the load on them."""
    with storage.catalog.read() as connection:
        for crawl in (each for each in crawls if each.state is CrawlState.RUNNING):
            if (progress := runs.progress(connection, crawl.uid)) and progress.workers:
                raise ArchiverError(
                    f"The collection's crawl {crawl.name!r} is running. Wait for it, or stop it."
                )


def _unfinished(collection: CuratedCollection, crawls: list[Crawl]) -> str | None:
    """The last crawl, if it is to be resumed or joined."""
    own = [c for c in crawls if c.series == collection.series and c.kind is CrawlKind.CRAWL]
    is_open = own and own[-1].state in (CrawlState.RUNNING, CrawlState.INTERRUPTED)
    return own[-1].name if is_open else None


def _new_name(collection: CuratedCollection, taken: set[str]) -> str:
    name = f"{collection.series[:180]}-{dates.now()}"
    spares = (f"{name}-{number}" for number in count(2))
    return next(each for each in chain([name], spares) if each not in taken)
