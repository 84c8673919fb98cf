"""The current state of crawls, and the totals of their crawl logs."""

import time
from dataclasses import dataclass

from archiver.catalog import Catalog, activity, files, runs
from archiver.catalog.activity import CrawlActivity
from archiver.catalog.files import FileState
from archiver.model.crawl import Crawl, CrawlKind, CrawlState
from archiver.model.dates import to_datetime
from archiver.model.progress import CrawlConfig, CrawlProgress, Exclusion

STOPPING = "stopping"
_GRACE_SECONDS = 10
_MAX_READ_SECONDS = 1.0
_MAX_CACHED_CRAWLS = 8


@dataclass(frozen=True, slots=True)
class CrawlOverview:
    """A crawl with its progress and configuration."""

    crawl: Crawl
    progress: CrawlProgress | None
    config: CrawlConfig | None
    #: It has work left, and can be given more.
    is_open: bool

    @property
    def is_running(self) -> bool:
        return bool(self.progress and self.progress.workers)

    @property
    def exclusions(self) -> tuple[Exclusion, ...]:
        return self.config.exclusions if self.config else Exclusion.of_crawl(self.crawl)

    @property
    def state(self) -> str:
        """The recorded state, corrected by the workers' state."""
        if self.progress and self.progress.workers:
            return STOPPING if all(w.stop for w in self.progress.workers) else CrawlState.RUNNING
        if self.crawl.state is not CrawlState.RUNNING or self.crawl.kind is CrawlKind.IMPORT:
            return self.crawl.state
        # With no workers, it is starting or ending, or was killed before it recorded its end.
        heartbeat = self.progress and self.progress.heartbeat
        last_seen = heartbeat / 1000 if heartbeat else to_datetime(self.crawl.started).timestamp()
        is_recent = time.time() - last_seen < _GRACE_SECONDS
        return CrawlState.RUNNING if is_recent else CrawlState.INTERRUPTED


@dataclass(frozen=True, slots=True)
class LogSummary:
    """The totals of a crawl's log, as far as it has been read."""

    activity: CrawlActivity
    #: The crawl's files whose logs are not counted in it yet.
    unread: int


class CrawlMonitor:
    """Reads crawls' progress and log totals from the catalog."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._cache: dict[str, dict[str, CrawlActivity]] = {}

    def overview(self, crawl: Crawl) -> CrawlOverview:
        with self._catalog.read() as connection:
            run = runs.find(connection, crawl.uid)
            progress = runs.progress(connection, crawl.uid)
        is_open = run is not None and not run.closed and crawl.state is not CrawlState.COMPLETE
        return CrawlOverview(crawl, progress, run.config if run else None, is_open)

    def summary(self, crawl: Crawl) -> LogSummary:
        """A stored file's log never changes, so it is cached. A long crawl takes several calls."""
        if crawl.uid not in self._cache and len(self._cache) >= _MAX_CACHED_CRAWLS:
            self._cache.clear()
        known = self._cache.setdefault(crawl.uid, {})
        deadline = time.monotonic() + _MAX_READ_SECONDS
        parts, unread = [], 0
        with self._catalog.read() as connection:
            for file in files.find(connection, state=None, crawl_uid=crawl.uid):
                if file.key in known:
                    parts.append(known[file.key])
                elif file.state is FileState.STORED and time.monotonic() > deadline:
                    unread += 1
                else:
                    parts.append(activity.of_file(connection, file.id))
                    if file.state is FileState.STORED:
                        known[file.key] = parts[-1]
        return LogSummary(CrawlActivity.sum(parts), unread)
