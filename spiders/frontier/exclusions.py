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
    """Those of the last crawl of its series; for a refresh or a patch, of each series."""
    return in_force(c for c in earlier if new.kind.is_partial or c.series == new.series)


def in_force(crawls: Iterable[Crawl]) -> Exclusions:
    """Those of the last crawl of each series. Oldest come first."""
    sources = _last_of_each_series(crawls)
    return tuple(dict.fromkeys(each for crawl in sources for each in Exclusion.of_crawl(crawl)))


def affected(every: Sequence[Crawl], named: Crawl, lifted: Exclusion | None = None) -> list[Crawl]:
    """The crawls that must change with `named`: all that can still fetch, or be inherited from.

    A refresh or patch keeps an exclusion that is `lifted` from one series while another has it.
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
        and (crawl.series == named.series or (reaches_refreshes and crawl.kind.is_partial))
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
        edited = [
            runs.edit_config(
                connection, crawl.uid, lambda o: replace(o, exclusions=edit(o.exclusions))
            )
            for crawl in crawls
        ]
    for crawl, run in zip(crawls, edited, strict=True):
        exclusions = run.config.exclusions if run else edit(Exclusion.of_crawl(crawl))
        storage.save_crawl(recorded(storage.crawl(crawl.name), exclusions))
