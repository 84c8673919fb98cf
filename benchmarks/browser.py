"""Pages in the browser: their CPU, to bare Playwright loading them, and a worker's memory."""

import itertools
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from archiver.archive import Archive
from benchmarks.harness import Bench, Figure
from tests.support.crawling import log
from tests.support.modern.build import build
from tests.support.modern.serving import serve
from tests.support.modern.sites import SITES
from tests.support.tools import real_site
from tests.support.web import Web

CPU_PAGES, MEMORY_PAGES, PAGES_PER_HOST = 100, 1000, 10
_SAMPLE_SECONDS, _SAMPLES_PER_MEMORY_READING = 0.2, 5


class TreeCost(NamedTuple):
    """What a process used together with all of its descendants."""

    cpu: float
    #: The peak of their proportional set sizes, in megabytes, so that shared pages count once.
    memory: float


def run(bench: Bench) -> Iterator[Figure]:
    with Web() as web:
        serve(web, build(bench.folder / "sites"))
        for name, pages in ("Python's manual", _manual_pages), ("front-end sites", _home_pages):
            urls = list(itertools.islice(pages(web), bench.sized(CPU_PAGES) + 1))
            ours, theirs = _cpu_per_page(bench, web, urls)
            detail = f"{ours:.2f} CPU-seconds a page against {theirs:.2f}, {len(urls) - 1} pages"
            yield Figure(f"CPU, {name}, to Playwright", ours / theirs, at_most=1.25, detail=detail)
        count = bench.sized(MEMORY_PAGES)
        urls = list(itertools.islice(_manual_pages(web), count - count // 4))
        urls += itertools.islice(_home_pages(web), count // 4)
        memory = _crawl(bench, web, urls).memory
        yield Figure(f"Memory of a worker over {count:,} pages", memory, "MB", at_most=1500)


def _manual_pages(web: Web) -> Iterator[str]:
    folder = real_site("doc/python3.11/html")
    paths = sorted(path.relative_to(folder) for path in folder.rglob("*.html"))
    chance = random.Random(1)
    for number in itertools.count():
        web.folder(origin := f"http://manual{number}.pt", folder)
        yield from (f"{origin}/{path}" for path in chance.sample(paths, PAGES_PER_HOST))


def _home_pages(web: Web) -> Iterator[str]:
    """Each under a new host, as the trial visits of a national crawl are."""
    for number, site in enumerate(itertools.cycle(SITES)):
        url = site.home.replace(".pt", f"{number}.pt")
        web.site(url, web.sites[site.home.rstrip("/")])
        yield url


def _cpu_per_page(bench: Bench, web: Web, urls: list[str]) -> list[float]:
    """A run of the first page alone is taken off, so that start-up does not count."""

    def bare(urls: list[str]) -> TreeCost:
        peer = [sys.executable, "-m", "benchmarks.bare_playwright"]
        return _watch([*peer, web.proxy, str(_as_file(bench, urls))])

    totals = bench.medians(
        lambda: _crawl(bench, web, urls).cpu - _crawl(bench, web, urls[:1]).cpu,
        lambda: bare(urls).cpu - bare(urls[:1]).cpu,
    )
    return [total / (len(urls) - 1) for total in totals]


def _crawl(bench: Bench, web: Web, urls: list[str]) -> TreeCost:
    settings = {"proxy": web.proxy, "min_delay": 0, "delay_factor": 0, "max_depth": 0}
    settings |= {"browser": "always", "browser_sandbox": os.geteuid() != 0}
    settings = {f"crawl.{name}": value for name, value in settings.items()}
    with Archive.create(bench.scratch(), "pt", "bench@example.org", settings) as archive:
        cost = _watch(archive.command("crawl", "--no-index", str(_as_file(bench, urls))))
        visited = {e.url for e in log(archive) if "browser" in (e.notes or "").split(",")}
    assert visited == set(urls), set(urls) - visited
    web.log.clear()
    return cost


def _as_file(bench: Bench, urls: list[str]) -> Path:
    file = bench.scratch() / "urls.txt"
    file.write_text("\n".join(urls))
    return file


def _watch(command: Sequence[str]) -> TreeCost:
    """By sampling, since nobody waits for some of Chromium's processes, and their CPU is lost."""
    cpu: dict[psutil.Process, float] = {}
    memory = 0
    with psutil.Popen(command, stderr=subprocess.DEVNULL) as root:
        for sample in itertools.count():
            sizes = []
            for process in (root, *root.children(recursive=True)):
                with suppress(psutil.Error):
                    cpu[process] = sum(process.cpu_times()[:2])
                    if not sample % _SAMPLES_PER_MEMORY_READING:
                        sizes.append(process.memory_full_info().pss)
            memory = max(memory, sum(sizes))
            if root.poll() is not None:
                break
            time.sleep(_SAMPLE_SECONDS)
    assert root.returncode == 0, command
    return TreeCost(sum(cpu.values()), memory / 1e6)
