"""The crawl order. It changes only what is fetched first, and so what fits in a budget."""

import struct
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING
from urllib.parse import unquote

from archiver.extract.links import Link
from archiver.extract.parsing import ParsedBody
from archiver.model.crawl import Crawl
from archiver.settings.crawling import CrawlSettings
from archiver.storage.storage import Storage
from spiders.frontier.queues import TIER, FrontierUrl, url_hash

if TYPE_CHECKING:
    from archiver.tables import Tables

_SCORES = 2**24
_SEQUENCES = TIER // _SCORES
#: Of an earlier crawl's pages, only this many of the best are kept.
_RANKED = 500_000


@lru_cache(maxsize=1024)
def _score(priority: float) -> int:
    """0 is the highest priority. The bits of a positive float rise with its value."""
    return _SCORES - 1 - (int.from_bytes(struct.pack(">f", min(priority, 1e30))) >> 7)


class CrawlOrder:
    """Ranks queued URLs and weighs links, according to `crawl.order`."""

    def __init__(self, settings: CrawlSettings, ranks: Mapping[int, float]) -> None:
        """`ranks` is an earlier crawl's PageRank, by the hash of each URL."""
        self._name = settings.order
        self._words = [word.casefold() for word in settings.focus_words]
        priority: dict[str, Callable[[FrontierUrl], float]] = {
            "breadth-first": lambda entry: 1 / (1 + entry.scope_state.depth),
            "depth-first": lambda entry: entry.scope_state.depth,
            "backlinks": lambda entry: entry.weight,
            "opic": lambda entry: entry.weight,
            "focused": lambda entry: entry.weight,
            "pagerank": lambda entry: ranks.get(entry.hash, 0),
            "random": lambda entry: entry.hash % _SCORES,
        }
        self._priority = priority[self._name]
        #: Whether sites take equal turns. If not, the one with the best URL is activated first.
        self.is_fair = self._name == "breadth-first"
        #: Whether every link counts, and not only the first to each URL.
        self.weighs_links = self._name in ("backlinks", "opic", "focused")
        self.reads_anchors = self._name == "focused"

    def rank(self, entry: FrontierUrl, tier: int, sequence: int) -> int:
        return tier * TIER + _score(self._priority(entry)) * _SEQUENCES + sequence

    def moved(self, entry: FrontierUrl, tier: int) -> int:
        """The rank of a queued URL whose scope state or weight has changed."""
        assert entry.rank is not None
        return self.rank(entry, tier, entry.rank % _SEQUENCES)

    def turn(self, rank: int) -> int:
        """A site's turn under an order that is not fair, from its best URL's rank."""
        return rank // _SEQUENCES

    def weights(self, parent: FrontierUrl, page: ParsedBody, links: Sequence[Link]) -> list[float]:
        """What each link adds to the weight of its target."""
        if self._name == "opic":
            # OPIC: a seed starts with a weight of 1, and each page divides its own among its links.
            return [(parent.weight or 1) / len(links) for _ in links]
        if self._name == "focused":
            context = self._relevance(page.text)
            return [context + 4 * self._relevance(f"{x.anchor} {unquote(x.url)}") for x in links]
        return [1.0] * len(links)

    def _relevance(self, text: str) -> float:
        text = text.casefold()
        return sum(word in text for word in self._words) / max(len(self._words), 1)


def earlier_ranks(storage: Storage, tables: "Tables", crawl: Crawl) -> dict[int, float]:
    """The PageRank of the last crawl before this one, by preference of the same series."""
    earlier = [c for c in storage.crawls() if c.uid != crawl.uid and not c.kind.is_partial]
    if not earlier:
        return {}
    from archiver.tables import graph

    last = max(earlier, key=lambda other: (other.series == crawl.series, other.started))
    with tables.connect(crawls=[last]) as connection:
        pages = graph.page_graph(connection)
    ranks = graph.pagerank(pages)
    return {url_hash(pages.names[n]): float(ranks[n]) for n in ranks.argsort()[-_RANKED:]}
