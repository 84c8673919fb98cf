"""Crawling to durable WARC, compared with wget and with stock Scrapy, with delays off."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from archiver.archive import Archive
from benchmarks.harness import Bench, Cost, Figure, measure, peer
from benchmarks.origin import Origin, editions, origin

HOSTS = 78
#: Stock Scrapy is slow, so it gets one host in this many.
SCRAPY_SAMPLE_STEP = 13


@dataclass(frozen=True)
class CrawlRun:
    """One measured crawl: its cost, its requests and the size of its files."""

    cost: Cost
    #: The origin's log: each request's URL, status and time.
    log: list[tuple[str, int, float]]
    warc_bytes: int

    @property
    def fetched(self) -> set[str]:
        return {url for url, status, _ in self.log if status == 200}

    @property
    def requests(self) -> int:
        return len(self.log)

    @property
    def rate(self) -> float:
        return self.requests / self.cost.cpu


def new_archive(bench: Bench, web: Origin, settings: dict[str, Any] | None = None) -> Archive:
    no_delays = {"crawl.proxy": web.proxy, "crawl.min_delay": 0, "crawl.delay_factor": 0}
    return Archive.create(bench.scratch(), "pt", "bench@example.org", no_delays | (settings or {}))


def crawl(archive: Archive, web: Origin, *arguments: str) -> CrawlRun:
    before = _warc_bytes(archive.root)
    cost = measure(archive.command("crawl", "--no-index", *arguments))
    return CrawlRun(cost, web.take_log(), _warc_bytes(archive.root) - before)


def handbook_seeds(count: int) -> list[str]:
    names = list(editions())
    return [f"http://{names[n % len(names)]}-{n}.pt/index.html" for n in range(count)]


def run(bench: Bench) -> Iterator[Figure]:
    seeds = handbook_seeds(bench.sized(HOSTS))
    with origin("handbook") as web:
        ours, theirs, archive = _compare_with_wget(bench, web, seeds, "--page-requisites")
        yield _ratio("Crawl with images, to wget", ours, theirs, 1.6)
        yield from _second_crawl(archive, web, seeds)
    with origin("pages") as web:
        ours, theirs, _ = _compare_with_wget(bench, web, seeds)
        yield _ratio("Crawl of pages only, to wget", ours, theirs, 1.1)
        sizes = ours[0].warc_bytes, theirs[0].warc_bytes
        detail = "{:,} bytes against {:,}".format(*sizes)
        yield Figure(
            "Size of those files, to wget's", sizes[0] / sizes[1], at_most=1.02, detail=detail
        )
        sample = seeds[::SCRAPY_SAMPLE_STEP]
        stock = [_stock_scrapy(bench, web, sample) for _ in range(bench.repeats)]
        hosts = tuple(seed.removesuffix("index.html") for seed in sample)
        assert stock[0].fetched == {url for url in ours[0].fetched if url.startswith(hosts)}
        yield _ratio("Crawl of pages only, to stock Scrapy", ours, stock, 10)


def _compare_with_wget(
    bench: Bench, web: Origin, seeds: list[str], *options: str
) -> tuple[list[CrawlRun], list[CrawlRun], Archive]:
    ours, theirs = [], []
    for _ in range(bench.repeats):
        archive = new_archive(bench, web)
        # wget stays on each seed's host, even for what pages embed.
        ours.append(crawl(archive, web, "--scope=site", *seeds))
        theirs.append(_wget(bench, web, seeds, *options))
        assert ours[-1].fetched == theirs[-1].fetched, ours[-1].fetched ^ theirs[-1].fetched
        assert {c.url for c in archive.captures() if c.status == 200} == ours[-1].fetched
    return ours, theirs, archive


def _wget(bench: Bench, web: Origin, seeds: list[str], *options: str) -> CrawlRun:
    folder = bench.scratch()
    proxies = {"http_proxy": web.proxy, "https_proxy": web.proxy, "PATH": os.environ["PATH"]}
    command = ["wget", "--no-config", "--quiet", "--mirror", *options, "--warc-file=out", *seeds]
    # 8 means that some link led to a 404.
    cost = measure(command, accept=(0, 8), cwd=folder, env=proxies)
    return CrawlRun(cost, web.take_log(), _warc_bytes(folder))


def _stock_scrapy(bench: Bench, web: Origin, seeds: list[str]) -> CrawlRun:
    folder, script = bench.scratch(), Path(__file__).with_name("stock_scrapy.py")
    cost = measure([peer("python"), "-P", script, web.proxy, "out.warc.gz", *seeds], cwd=folder)
    return CrawlRun(cost, web.take_log(), _warc_bytes(folder))


def _second_crawl(archive: Archive, web: Origin, seeds: list[str]) -> Iterator[Figure]:
    again = crawl(archive, web, "--scope=site", "--crawl=again", *seeds)
    found = [capture for capture in archive.captures(crawl="again") if capture.status == 200]
    share = sum(capture.revisit for capture in found) / len(found)
    yield Figure("An unchanged crawl: 200s stored as revisits", 100 * share, "%", at_least=100)
    size = again.warc_bytes / again.requests
    yield Figure("An unchanged crawl: WARC for each fetch", size, "bytes", at_most=1000)


def _ratio(name: str, ours: list[CrawlRun], theirs: list[CrawlRun], at_least: float) -> Figure:
    rates = [median(each.rate for each in side) for side in (ours, theirs)]
    detail = f"{rates[0]:,.0f} a CPU-second against {rates[1]:,.0f}; {ours[0].requests:,} fetches"
    return Figure(name, rates[0] / rates[1], at_least=at_least, detail=detail)


def _warc_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*.warc.gz"))
