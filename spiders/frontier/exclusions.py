"""The URLs that the operator has excluded from crawls.

An exclusion may be a webmaster's request, and cannot be derived again. So it is kept in the crawl's
record in the store, as well as in the crawl config in the catalog, which workers read.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace

from archiver.catalog import runs
from archiver.model.crawl import Crawl, CrawlKind, CrawlState
from archiver.model.progress import Exclusion
from archiver.storage.storage import Storage

Exclusions = tuple[Exclusion, ...]


def recorded(crawl: Crawl, exclusions: Exclusions) -> Crawl:
    return replace(crawl, settings={**crawl.settings, "exclusions": [*map(asdict, exclusions)]})


def inherited(earlier: Iterable[Crawl], new: Crawl) -> Exclusions:
    """Those of the last crawl of its series; for a refresh, of each series. Oldest come first."""
    sources = [
        crawl
        for crawl in _last_of_each_series(earlier)
        if new.kind is CrawlKind.REFRESH or crawl.series == new.series
    ]
    return tuple(dict.fromkeys(each for crawl in sources for each in Exclusion.of_crawl(crawl)))


def affected(every: Sequence[Crawl], named: Crawl, lifted: Exclusion | None = None) -> list[Crawl]:
    """The crawls that must change with `named`: all that can still fetch, or be inherited from.

    A refresh keeps an exclusion that is `lifted` from one series while another still has it.
    """
    reaches_refreshes = not any(
        crawl.kind is CrawlKind.CRAWL
        and crawl.series != named.series
        and lifted in Exclusion.of_crawl(crawl)
        for crawl in _last_of_each_series(every)
    )
    last = {crawl.uid for crawl in _last_of_each_series(every)}
    others = [
        crawl
        for crawl in every
        if crawl.kind is not CrawlKind.IMPORT
        and crawl.uid != named.uid
        and (
            crawl.series == named.series or (reaches_refreshes and crawl.kind is CrawlKind.REFRESH)
        )
        and (crawl.uid in last or crawl.state is not CrawlState.COMPLETE)
    ]
    return [named, *others]


def _last_of_each_series(crawls: Iterable[Crawl]) -> Iterable[Crawl]:
    return {(c.kind, c.series): c for c in crawls if c.kind is not CrawlKind.IMPORT}.values()


def change(
    storage: Storage, crawls: Sequence[Crawl], edit: Callable[[Exclusions], Exclusions]
) -> None:
    # The workers are told first: a webmaster should not have to wait for the store.
    with storage.catalog.write() as connection:
        amended = [
            runs.amend(connection, crawl.uid, lambda o: replace(o, exclusions=edit(o.exclusions)))
            for crawl in crawls
        ]
    for crawl, run in zip(crawls, amended, strict=True):
        exclusions = run.config.exclusions if run else edit(Exclusion.of_crawl(crawl))
        storage.save_crawl(recorded(storage.crawl(crawl.name), exclusions))
