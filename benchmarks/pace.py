"""Many slow sites with a delay: how near the crawl comes to what politeness and its CPU allow."""

from collections.abc import Iterator
from itertools import pairwise

from benchmarks.crawling import crawl, new_archive
from benchmarks.harness import Bench, Figure
from benchmarks.origin import SMALL_SITE, origin

SITES, RESPONSE_SECONDS, DELAY = 2000, 0.2, 1


def run(bench: Bench) -> Iterator[Figure]:
    sites = bench.sized(SITES)
    seeds = bench.folder / "seeds.txt"
    seeds.write_text("".join(f"http://site{number}.pt/\n" for number in range(sites)))
    with origin("small") as web:
        cpu_limit = crawl(new_archive(bench, web), web, str(seeds)).rate
    with origin("small", RESPONSE_SECONDS) as web:
        archive = new_archive(bench, web, {"crawl.min_delay": DELAY, "crawl.max_delay": DELAY})
        log = crawl(archive, web, str(seeds)).log
    assert len(log) == sites * (SMALL_SITE + 1)
    by_site = sorted((url.split("/")[2], moment) for url, _, moment in log)
    delays = [b[1] - a[1] - RESPONSE_SECONDS for a, b in pairwise(by_site) if a[0] == b[0]]
    # The origin's timers may fire a millisecond early.
    assert min(delays) >= DELAY - 0.005
    # From the first request to the end of the delay that follows the last, as the limit counts it.
    rate = len(log) / (log[-1][2] - log[0][2] + RESPONSE_SECONDS + DELAY)
    polite_limit = sites / (RESPONSE_SECONDS + DELAY)
    detail = (
        f"{rate:,.0f} a second; politeness allows {polite_limit:,.0f}, the CPU {cpu_limit:,.0f}"
    )
    share = 100 * rate / min(polite_limit, cpu_limit)
    yield Figure(
        f"{sites:,} slow sites, to the lesser limit", share, "%", at_least=80, detail=detail
    )
