"""A national frontier of 500,000 seeds and 5 million queued URLs, compared with a small crawl."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

from archiver.archive import Archive
from archiver.catalog import runs
from benchmarks.crawling import CrawlRun, crawl, new_archive
from benchmarks.harness import Bench, Cost, Figure, measure
from benchmarks.origin import SMALL_SITE, origin
from spiders.frontier import plan
from spiders.scope.claims import CandidateUrl, ScopeClaim, ScopeState

SEEDS, SMALL_CRAWL, PAGES = 500_000, 2000, 200_000
_BATCH_SITES = 50_000


def run(bench: Bench) -> Iterator[Figure]:
    sites, pages, few = map(bench.sized, (SEEDS, PAGES, SMALL_CRAWL))
    with origin("small") as web, origin("small") as other, ThreadPoolExecutor(1) as thread:

        def small_crawl(count: int) -> CrawlRun:
            with new_archive(bench, other) as archive:
                work = crawl(archive, other, _seed_list(bench, count))
            shutil.rmtree(archive.root)
            return work

        tenth, alone = small_crawl(max(1, few // 10)), small_crawl(few)
        archive = new_archive(bench, web)
        loading = _queue_everything(archive, _seed_list(bench, sites), sites)
        running = thread.submit(crawl, archive, web, "--crawl=large", f"--max-pages={pages}")
        # The machine's speed drifts within minutes, so small crawls run all the while.
        concurrent = [small_crawl(few)]
        while not running.done():
            concurrent.append(small_crawl(few))
        large = running.result()
    assert len(large.fetched) == pages
    visited = len({url.split("/")[2] for url in large.fetched})
    small_rate = sum(len(w.fetched) for w in concurrent) / sum(w.cost.cpu for w in concurrent)
    rate, queued = pages / large.cost.cpu, f"{sites:,} seeds and {sites * SMALL_SITE:,} queued URLs"
    detail = f"{rate:,.0f} pages a CPU-second against {small_rate:,.0f}; {visited:,} sites"
    yield Figure(f"{queued}, to a small crawl", rate / small_rate, at_least=0.7, detail=detail)
    memory = max(cost.memory for cost in (*loading, large.cost))
    yield Figure(f"{queued}: memory", memory, "MB", at_most=500)
    each = 1e6 * sum(cost.cpu for cost in loading) / (sites * SMALL_SITE)
    size = (archive.root / "catalog.sqlite").stat().st_size / (sites * SMALL_SITE)
    yield Figure("Queueing a URL", each, "µs", detail=f"{size:.0f} bytes of catalog")
    detail = f"{alone.cost.cpu:.0f} CPU-seconds against {tenth.cost.cpu:.1f}"
    slowdown = alone.cost.cpu / tenth.cost.cpu
    yield Figure("Crawl of ten times the sites", slowdown, at_most=12, detail=detail)
    works = tenth, alone, large
    detail = "; ".join(f"{w.cost.memory:.0f} MB for {len(w.fetched):,} pages" for w in works)
    growth = max(more.cost.memory / less.cost.memory for less, more in pairwise(works))
    yield Figure("Its memory at ten times the pages", growth, detail=detail)


def _seed_list(bench: Bench, count: int) -> str:
    path = bench.scratch() / "seeds.txt"
    path.write_text("".join(f"http://site{number}.pt/\n" for number in range(count)))
    return str(path)


def _queue_everything(archive: Archive, seeds: str, sites: int) -> list[Cost]:
    """Fetch nothing, but leave each site's pages queued as if links to them had been found."""
    quiet = Archive.open(archive.root, {"crawl.quiet_hours": "00:00-24:00"})
    command = quiet.command("crawl", "--crawl=large", "--no-index")
    costs = [measure([*command, "--max-time=1s", seeds])]
    uid, linked = (
        archive.storage.crawl("large").uid,
        ScopeState(ScopeClaim.LINK | ScopeClaim.FROM_CORE, 1),
    )
    for start in range(0, sites, _BATCH_SITES):
        homes = [f"http://site{n}.pt/" for n in range(start, min(start + _BATCH_SITES, sites))]
        candidates = (
            CandidateUrl(f"{h}{n}", linked, h, "L") for h in homes for n in range(1, SMALL_SITE)
        )
        with archive.storage.catalog.write() as connection:
            plan.add_seeds(connection, uid, plan.SeedList(candidates))
    while _has_url_batches(archive, uid):
        costs.append(measure([*command, f"--max-time={max(2, sites // 15_000)}s"]))
    return costs


def _has_url_batches(archive: Archive, uid: str) -> bool:
    with archive.storage.catalog.read() as connection:
        run = runs.find(connection, uid)
        assert run
        return runs.remaining(connection, run).url_batches
