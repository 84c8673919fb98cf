"""How far a crawl has come, who is working on it, and what the operator has told it."""

from dataclasses import dataclass

from archiver.model.crawl import Crawl
from archiver.urls import Match


@dataclass(slots=True)
class CrawlCounts:
    """The work of one worker, or of all together."""

    #: Requests sent.
    fetched: int = 0
    #: What `--max-pages` counts: captures other than embeds, redirects, robots.txt and sitemaps.
    pages: int = 0
    #: Duplicates included.
    captured: int = 0
    duplicates: int = 0
    #: URLs, and not tries.
    failed: int = 0
    refused: int = 0
    #: Of those, for lying too many links or embeds from a seed.
    too_deep: int = 0
    #: Bytes on the wire, decoded bytes of duplicate bodies, and bytes of WARC.
    received: int = 0
    saved: int = 0
    written: int = 0
    #: Sites that were asked for something.
    sites: int = 0
    #: For one worker, the change that it has made to the queue's length.
    queued: int = 0


@dataclass(frozen=True, slots=True)
class WorkerState:
    id: str
    host: str
    pid: int
    #: It has neither left nor been dismissed.
    present: bool
    #: Its lease has run out.
    silent: bool
    #: It has been asked to stop.
    stop: bool
    #: Milliseconds since 1970.
    heartbeat: int
    #: Fetches a second, lately.
    rate: float
    counts: CrawlCounts


@dataclass(frozen=True, slots=True)
class CrawlProgress:
    """As of each worker's last commit, about a second ago."""

    counts: CrawlCounts
    #: Those at work now. None are, if the crawl has ended or was killed.
    workers: tuple[WorkerState, ...]
    #: The last sign of life from any worker, in milliseconds since 1970.
    heartbeat: int | None
    #: Those whose lease has run out, and whom nobody has dismissed yet.
    silent: tuple[WorkerState, ...] = ()

    @property
    def rate(self) -> float:
        return sum(worker.rate for worker in self.workers)


@dataclass(frozen=True, slots=True)
class Exclusion:
    """URLs that an unfinished crawl must leave alone."""

    #: A URL, or a regular expression if `match` is None.
    text: str
    match: Match | None

    @classmethod
    def from_values(cls, values: dict[str, str]) -> "Exclusion":
        return cls(values["text"], Match(values["match"]) if values["match"] else None)

    @classmethod
    def of_crawl(cls, crawl: Crawl) -> tuple["Exclusion", ...]:
        """Those in a crawl's record."""
        return tuple(map(cls.from_values, crawl.settings.get("exclusions", ())))


@dataclass(frozen=True, slots=True, kw_only=True)
class CrawlConfig:
    """What all the workers of a crawl go by."""

    scope: str
    max_pages: int | None = None
    max_bytes: int | None = None
    #: A digest of each list of seeds that it was given.
    seed_lists: tuple[str, ...] = ()
    #: Whether it was given no name, and so is known by its seeds.
    unnamed: bool = False
    #: The hosts and ports of the seeds that name a private address themselves.
    private_seeds: tuple[str, ...] = ()
    #: The seeds that were given with a password, without it.
    password_seeds: tuple[str, ...] = ()
    exclusions: tuple[Exclusion, ...] = ()
    #: When each round of last tries began: milliseconds since 1970, by the crawl's clock.
    retry_rounds: tuple[int, ...] = ()
    #: Whether the last of those rounds has been queued.
    tried_again: bool = False
