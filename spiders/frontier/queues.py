"""The frontier's rows in memory: a URL, and a site with the front of its queue."""

import heapq
import json
import zlib
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple, Self

from archiver.catalog.runs import PARTITIONS
from archiver.catalog.session import Row
from archiver.urls import registered_domain
from spiders.robots.rules import RobotsRules
from spiders.scope.claims import ScopeClaim, ScopeState, UrlKind, scope_state_of
from spiders.scope.traps import TrapDetector

#: Ranks run from 0, which goes first, up to this. Their top bits are a tier.
END = 2**63 - 1
TIER = 2**60
#: A rank below this is for a robots.txt or an embed, which no page budget holds back.
URGENT = 2 * TIER

_FOUND = list(UrlKind)


def url_hash(url: str) -> int:
    return int.from_bytes(blake2b(url.encode(), digest_size=8).digest(), signed=True)


@lru_cache(maxsize=20_000)
def partition(host: str) -> int:
    """All the sites of a registered domain go to one worker, which can then enforce its budget."""
    return zlib.crc32(registered_domain(host).encode()) % PARTITIONS


class RobotsPolicy(NamedTuple):
    """An origin's robots.txt rules after redirects, or the failure to fetch them."""

    expires: float
    rules: RobotsRules | None
    failure: str | None


@dataclass(slots=True, eq=False)
class FrontierUrl:
    """A URL that the crawl knows, with its scope state and its place in the queue."""

    host: str
    hash: int
    url: str
    scope_state: ScopeState
    via: str | None
    hop: str | None
    weight: float = 0
    #: None unless it is queued. It stays queued while it is being fetched.
    rank: int | None = None
    found: UrlKind = UrlKind.NOT_ASKED
    #: Where it redirects.
    target: str | None = None
    tries: int = 0
    #: It has been charged to its site's budget.
    counted: bool = False
    #: A shorter path to it was found after its links had been extracted.
    stale: bool = False

    @property
    def is_last_try(self) -> bool:
        """Whether it was asked for and given up, and is queued again at the crawl's end."""
        return self.found is not UrlKind.NOT_ASKED and self.scope_state.has(ScopeClaim.LAST_TRY)

    @classmethod
    def from_row(cls, row: Row) -> Self:
        via, hop, weight, rank, found, target, tries, counted, stale = row[7:]
        known = (via, hop, weight, rank, _FOUND[found], target, tries, bool(counted), bool(stale))
        return cls(row[0], row[1], row[2], scope_state_of(*row[3:7]), *known)

    def row(self) -> Row:
        claims, depth, level, redirects = self.scope_state
        return (
            *(self.host, self.hash, self.url, int(claims), depth, level, redirects, self.via),
            *(self.hop, self.weight, self.rank, int(self.found), self.target, self.tries),
            *(self.counted, self.stale),
        )


@dataclass(slots=True, eq=False)
class SiteQueue:
    """A site's counters, its politeness state and the front of its queue."""

    host: str
    domain: str
    part: int
    queued: int = 0
    urgent: int = 0
    pages: int = 0
    #: All else that was fetched: embeds, redirects, robots.txt and sitemaps.
    embeds: int = 0
    #: Numbers its URLs as they are queued, so that no two have the same rank.
    sequence: int = 0
    #: Sites that wait to be crawled are activated in this order.
    turn: int = 0
    #: URLs in a row that got no answer, a challenge, or a 429 or 503.
    failures: int = 0
    #: When its last fetch ended, and when the next may begin: seconds since 1970.
    ended: float = 0
    not_before: float = 0
    #: Its Crawl-delay.
    delay: float = 0
    trap_state: str | None = None
    #: Why it is suspended: it sends challenges or errors, or asks for too long a wait.
    set_aside: str | None = None
    saved_session: str | None = None
    #: Its pages that were loaded in the browser, and whether one showed that it needs a browser.
    visits: int = 0
    needs_browser: bool = False

    # The rest lives only in memory.
    window: dict[int, FrontierUrl] = field(default_factory=dict)
    ranks: list[int] = field(default_factory=list)
    #: Every queued URL that ranks before this is in the window, or is being fetched.
    horizon: int = END
    fetching: FrontierUrl | None = None
    #: The page that is in the browser. Meanwhile only a robots.txt may be fetched from the queue.
    visiting: FrontierUrl | None = None
    trap_detector: TrapDetector | None = None
    robots_policies: dict[str, RobotsPolicy] = field(default_factory=dict)
    #: How many times its delay is doubled, after busy responses and challenges.
    backoff_steps: int = 0
    #: Fetches since it became active.
    served: int = 0
    #: Identifies its current entry in the heap of due sites; 0 if it has none.
    ticket: int = 0

    @classmethod
    def new(cls, host: str) -> Self:
        return cls(host, registered_domain(host), partition(host))

    @classmethod
    def from_row(cls, row: Row) -> Self:
        site = cls(*row)
        site.horizon = 0 if site.queued else END
        return site

    def row(self) -> Row:
        return (
            *(self.host, self.domain, self.part, self.queued, self.urgent, self.pages, self.embeds),
            *(self.sequence, self.turn, self.failures, self.ended, self.not_before, self.delay),
            *(self.trap_state, self.set_aside, self.saved_session),
            *(self.visits, bool(self.needs_browser)),
        )

    def is_in_flight(self, entry: FrontierUrl) -> bool:
        return entry is self.fetching or entry is self.visiting

    def save_trap_state(self) -> None:
        """Too costly after every fetch, and losing a few updates in a crash is harmless."""
        if self.trap_detector:
            self.trap_state = json.dumps(self.trap_detector.state(), separators=(",", ":"))

    def push(self, entry: FrontierUrl) -> None:
        assert entry.rank is not None
        self.window[entry.rank] = entry
        heapq.heappush(self.ranks, entry.rank)

    def first_rank(self) -> int:
        ranks = self.ranks
        while ranks and ranks[0] not in self.window:
            heapq.heappop(ranks)
        return ranks[0] if ranks else END

    def trim(self, size: int) -> None:
        """Drop all but the first `size` from the window. They must have been committed."""
        ranks = sorted(self.window)
        self.ranks = ranks[:size]
        if len(ranks) > size:
            self.horizon = min(self.horizon, ranks[size])
        self.window = {rank: self.window[rank] for rank in self.ranks}
