"""Many slow sites with a delay: how near the crawl comes to what politeness and its CPU allow."""

from collections.abc import Iterator
from itertools import pairwise

from benchmarks.crawling import crawl, new_archive
from benchmarks.harness import Bench, Figure
from benchmarks.origin import SMALL_SITE, origin

SITES, ANSWER_SECONDS, DELAY = 2000, 0.2, 1


def run(bench: Bench) -> Iterator[Figure]:
    sites = bench.sized(SITES)
    seeds = bench.folder / "seeds.txt"
    seeds.write_text("".join(f"http://site{number}.pt/\n" for number in range(sites)))
    with origin("small") as web:
        cpu_limit = crawl(new_archive(bench, web), web, str(seeds)).rate
    with origin("small", ANSWER_SECONDS) as web:
        archive = new_archive(bench, web, {"crawl.min_delay": DELAY, "crawl.max_delay": DELAY})
        asked = crawl(archive, web, str(seeds)).asked
    assert len(asked) == sites * (SMALL_SITE + 1)
    by_site = sorted((url.split("/")[2], moment) for url, _, moment in asked)
    rests = [b[1] - a[1] - ANSWER_SECONDS for a, b in pairwise(by_site) if a[0] == b[0]]
    # The origin's timers may fire a millisecond early.
    assert min(rests) >= DELAY - 0.005
    # From the first request to the end of the rest that follows the last, as the limit counts it.
    rate = len(asked) / (asked[-1][2] - asked[0][2] + ANSWER_SECONDS + DELAY)
    polite_limit = sites / (ANSWER_SECONDS + DELAY)
    detail = (
        f"{rate:,.0f} a second; politeness allows {polite_limit:,.0f}, the CPU {cpu_limit:,.0f}"
    )
    share = 100 * rate / min(polite_limit, cpu_limit)
    yield Figure(
        f"{sites:,} slow sites, to the lesser limit", share, "%", at_least=80, detail=detail
    )
