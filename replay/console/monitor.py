"""Following crawls: what each is doing now, and what its log adds up to."""

import time
from dataclasses import dataclass

from archiver.archive import Archive
from archiver.catalog import activity, files, runs
from archiver.catalog.activity import CrawlActivity
from archiver.catalog.files import FileState
from archiver.model.crawl import Crawl, CrawlKind, CrawlState
from archiver.model.dates import to_datetime
from archiver.model.progress import CrawlConfig, CrawlProgress, Exclusion

STOPPING = "stopping"
_GRACE_SECONDS = 10
_READING_SECONDS = 1.0
_CRAWLS_REMEMBERED = 8


@dataclass(frozen=True, slots=True)
class CrawlOverview:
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
        """The crawl's own, unless its workers say otherwise."""
        if self.progress and self.progress.workers:
            return STOPPING if all(w.stop for w in self.progress.workers) else CrawlState.RUNNING
        if self.crawl.state is not CrawlState.RUNNING or self.crawl.kind is CrawlKind.IMPORT:
            return self.crawl.state
        # With no workers, it is just beginning or ending, or was killed before it could say so.
        beat = self.progress and self.progress.heartbeat
        alive = beat / 1000 if beat else to_datetime(self.crawl.started).timestamp()
        is_recent = time.time() - alive < _GRACE_SECONDS
        return CrawlState.RUNNING if is_recent else CrawlState.INTERRUPTED


@dataclass(frozen=True, slots=True)
class LogSummary:
    activity: CrawlActivity
    #: The crawl's files whose logs are not counted in it yet.
    unread: int


class CrawlMonitor:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._read: dict[str, dict[str, CrawlActivity]] = {}

    def standing(self, crawl: Crawl) -> CrawlOverview:
        with self._archive.storage.catalog.read() as connection:
            run = runs.find(connection, crawl.uid)
            progress = runs.progress(connection, crawl.uid)
        is_open = run is not None and not run.closed and crawl.state is not CrawlState.COMPLETE
        return CrawlOverview(crawl, progress, run.config if run else None, is_open)

    def summary(self, crawl: Crawl) -> LogSummary:
        """A stored file's log never changes, so it is read once; a long crawl's over many calls."""
        if crawl.uid not in self._read and len(self._read) >= _CRAWLS_REMEMBERED:
            self._read.clear()
        known = self._read.setdefault(crawl.uid, {})
        deadline = time.monotonic() + _READING_SECONDS
        parts, unread = [], 0
        with self._archive.storage.catalog.read() as connection:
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
