"""Choosing the pages of each site that QA replays."""

import zlib
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from archiver.catalog import Catalog, files, lookup
from archiver.extract.sniffing import HTML, XHTML
from archiver.model.capture import Capture, ScopeReason
from archiver.model.crawl import Crawl
from archiver.urls import site

_BATCH = 5000


class SampledPage(NamedTuple):
    """A capture to replay."""

    url: str
    timestamp: str


def sample_pages(
    catalog: Catalog, crawls: Sequence[Crawl], size: int, sites: Collection[str] = ()
) -> dict[str, list[SampledPage]]:
    """For each site, its page with the shortest URL, and others by a hash of theirs.

    The same captures give the same sample, so a run after a patch checks the same pages.
    """
    found: dict[str, dict[str, str]] = {}
    for capture in _pages(catalog, crawls):
        if (host := site(capture.url)) in sites or not sites:
            pages = found.setdefault(host, {})
            # A page's first capture is the crawl's own, which a patch is meant to complete.
            pages.setdefault(capture.url, capture.timestamp)
            if len(pages) > 2 * size:
                found[host] = dict(_best(pages, size))
    return {host: _best(pages, size) for host, pages in sorted(found.items())}


def _best(pages: dict[str, str], size: int) -> list[SampledPage]:
    home = min(pages, key=lambda url: (len(url), url))
    others = sorted(pages.keys() - {home}, key=lambda url: (zlib.crc32(url.encode()), url))
    return [SampledPage(url, pages[url]) for url in (home, *others[: size - 1])]


def _pages(catalog: Catalog, crawls: Sequence[Crawl]) -> Iterator[Capture]:
    with catalog.read() as connection:
        for crawl in crawls:
            for file in files.find(connection, crawl_uid=crawl.uid):
                offset = -1
                while batch := lookup.of_file(connection, file.id, offset, _BATCH):
                    offset = batch[-1].offset
                    yield from filter(_is_page, batch)


def _is_page(capture: Capture) -> bool:
    return (
        capture.mime in (HTML, XHTML)
        and (capture.status or 200, capture.method) == (200, "GET")
        and capture.scope not in (ScopeReason.EMBED, ScopeReason.SUPPORT)
        and capture.truncated in (None, "length")
        and bool(capture.size)
    )
