"""A crawl's progress, its workers, and the configuration that they share."""

from dataclasses import dataclass

from archiver.model.crawl import Crawl
from archiver.urls import Match


@dataclass(slots=True)
class CrawlCounts:
    """The counters of one worker, or their totals for a crawl."""

    #: Requests sent.
    fetched: int = 0
    #: What `--max-pages` counts: captures other than embeds, redirects, robots.txt and sitemaps.
    pages: int = 0
    #: Duplicates included.
    captured: int = 0
    duplicates: int = 0
    #: Counts URLs, not attempts.
    failed: int = 0
    refused: int = 0
    #: The refusals for exceeding the link or embed depth.
    too_deep: int = 0
    #: Bytes on the wire, decoded bytes of duplicate bodies, and bytes of WARC.
    received: int = 0
    saved: int = 0
    written: int = 0
    #: Sites that were sent a request.
    sites: int = 0
    #: For one worker, the change that it has made to the queue's length.
    queued: int = 0


@dataclass(frozen=True, slots=True)
class WorkerState:
    """A crawl worker's row in the catalog."""

    id: str
    host: str
    pid: int
    #: It has not exited, and no other worker has removed it.
    present: bool
    #: Its lease has expired.
    silent: bool
    #: It has been asked to stop.
    stop: bool
    #: Milliseconds since 1970.
    heartbeat: int
    #: Recent fetches per second.
    rate: float
    counts: CrawlCounts


@dataclass(frozen=True, slots=True)
class CrawlProgress:
    """A crawl's counters and workers as of their last commits, about a second ago."""

    counts: CrawlCounts
    #: The running workers. Empty if the crawl has ended or was killed.
    workers: tuple[WorkerState, ...]
    #: The latest heartbeat of any worker, in milliseconds since 1970.
    heartbeat: int | None
    #: The workers whose lease has expired, and that have not been removed yet.
    silent: tuple[WorkerState, ...] = ()

    @property
    def rate(self) -> float:
        return sum(worker.rate for worker in self.workers)


@dataclass(frozen=True, slots=True)
class Exclusion:
    """URLs that an unfinished crawl must not fetch."""

    #: A URL, or a regular expression if `match` is None.
    text: str
    match: Match | None

    @classmethod
    def from_values(cls, values: dict[str, str]) -> "Exclusion":
        return cls(values["text"], Match(values["match"]) if values["match"] else None)

    @classmethod
    def of_crawl(cls, crawl: Crawl) -> tuple["Exclusion", ...]:
        """The exclusions in a crawl's record."""
        return tuple(map(cls.from_values, crawl.settings.get("exclusions", ())))


@dataclass(frozen=True, slots=True, kw_only=True)
class CrawlConfig:
    """The configuration that all the workers of a crawl share."""

    scope: str
    max_pages: int | None = None
    max_bytes: int | None = None
    #: A digest of each list of seeds that it was given.
    seed_lists: tuple[str, ...] = ()
    #: Whether it was given no name, and so is identified by its seeds.
    unnamed: bool = False
    #: The hosts and ports of the seeds that name a private address themselves.
    private_seeds: tuple[str, ...] = ()
    #: The seeds that were given with a password, without it.
    password_seeds: tuple[str, ...] = ()
    exclusions: tuple[Exclusion, ...] = ()
    #: Each site whose settings have changed since the crawl began, once for each change.
    changed_sites: tuple[str, ...] = ()
    #: When each round of final retries began: milliseconds since 1970, by the crawl's clock.
    retry_rounds: tuple[int, ...] = ()
    #: Whether the last of those rounds has been queued.
    tried_again: bool = False
