"""The crawl of an import that was given no name."""

import re
from collections.abc import Iterable, Mapping

from archiver.model import dates
from archiver.model.crawl import Crawl, CrawlKind, CrawlState

_DEFAULT_NAME = re.compile(r"import-\d{8}-\d{6}")


def default_name(known: Iterable[Crawl], settings: Mapping[str, object]) -> str:
    """That of the same import if it is unfinished, so that its files stay in one crawl."""
    if crawl := unfinished_import(known, settings):
        return crawl.name
    now = dates.now()
    return f"import-{now[:8]}-{now[8:]}"


def has_default_name(crawl: Crawl) -> bool:
    return crawl.kind is CrawlKind.IMPORT and bool(_DEFAULT_NAME.fullmatch(crawl.name))


def unfinished_import(known: Iterable[Crawl], settings: Mapping[str, object]) -> Crawl | None:
    """The crawl of an import of the same paths that was cut short, or is running now."""
    for crawl in filter(has_default_name, known):
        if crawl.state is not CrawlState.COMPLETE and crawl.settings == settings:
            return crawl
    return None
