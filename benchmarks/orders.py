"""How much of a real site's PageRank each order has collected at 10%, 25% and 50% of a crawl."""

from collections.abc import Iterator
from typing import get_args

from archiver import tables
from archiver.archive import Archive
from archiver.settings.crawling import Strategy
from archiver.tables import graph
from benchmarks.harness import Bench, Figure, measure
from tests.support.tools import TOOLS
from tests.support.web import Web

SITE = TOOLS / "sites/usr/share/doc/python3.11/html"
SEED = "http://docs.pt/index.html"
SHARES = (0.1, 0.25, 0.5)


def run(bench: Bench) -> Iterator[Figure]:
    with Web() as web:
        web.folder("http://docs.pt", SITE)
        settings = {"crawl.proxy": web.proxy, "crawl.min_delay": 0, "crawl.delay_factor": 0}
        settings |= {"crawl.max_embed_depth": 0, "crawl.focus_words": "library reference"}
        archive = Archive.create(bench.scratch(), "pt", "bench@example.org", settings)
        measure(archive.command("crawl", SEED, "--scope=site"))
        with tables.connect(archive) as connection:
            pages = graph.page_graph(connection)
        rank = dict(zip(pages.names, graph.pagerank(pages), strict=True))
        # `pagerank` goes first, while the indexed crawl is still the last one.
        for order in sorted(get_args(Strategy), key=lambda name: name != "pagerank"):
            web.log.clear()
            ordered = Archive.open(archive.root, {"crawl.order": order})
            measure(ordered.command("crawl", SEED, "--scope=site", "--no-index"))
            fetched = [url for url in web.asked if url in rank]
            assert len(fetched) == len(rank)
            got = [
                100 * sum(map(rank.__getitem__, fetched[: round(s * len(rank))])) for s in SHARES
            ]
            detail = f"{got[1]:.0f}% at 25%, {got[2]:.0f}% at 50%; {len(rank)} pages"
            yield Figure(f"PageRank collected at 10%, {order}", got[0], "%", detail=detail)
