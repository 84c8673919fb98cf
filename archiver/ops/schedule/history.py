"""The run history of each job, which gives its next due time and its usual yield."""

import dataclasses
import json
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import quote

from archiver.errors import Damaged
from archiver.model.dates import parse_duration, to_datetime
from archiver.ops.schedule.watch_job import WatchJob
from archiver.settings.jobs import JobSettings
from archiver.store import FolderStore

FOLDER = "jobs"
_RUNS_KEPT = 100
_RUNS_COMPARED = 5
_RETRY_AFTER_FAILURE = timedelta(hours=1)


@dataclass(frozen=True, slots=True, kw_only=True)
class JobRun:
    """One run of a recurring job."""

    job: str
    started: str
    #: None while it runs, and permanently if it was killed.
    finished: str | None = None
    exit_status: int | None = None
    crawl: str | None = None
    #: Its yield: the captures with status 200, revisits included.
    contents: int | None = None
    #: The median yield of the runs before it.
    usual: float | None = None

    @property
    def has_dropped(self) -> bool:
        return self.contents is not None and self.contents < (self.usual or 0) / 2


class JobHistory:
    """The latest runs of one job, kept in a JSON file in the archive's folder."""

    def __init__(self, root: Path, job: str) -> None:
        self._files = FolderStore(root)
        self._key = f"{FOLDER}/{quote(job, safe='')}.json"

    def runs(self) -> list[JobRun]:
        """Oldest first."""
        if self._files.size(self._key) is None:
            return []
        try:
            return [JobRun(**values) for values in json.loads(self._files.get(self._key))]
        except (ValueError, TypeError):
            path = self._files.root / self._key
            raise Damaged(
                f"{path} cannot be read. Delete it, and the job starts with no history."
            ) from None

    def record(self, run: JobRun) -> None:
        """Add a run, or replace the last one if it is unfinished."""
        runs = self.runs()
        if runs and runs[-1].finished is None:
            runs.pop()
        kept = [dataclasses.asdict(each) for each in (*runs, run)][-_RUNS_KEPT:]
        self._files.put(self._key, json.dumps(kept, indent=1).encode())


def next_due(job: JobSettings, runs: Sequence[JobRun]) -> datetime | None:
    """When a job is next due. None, meaning now, if it never ran or its last run was killed."""
    if not runs or runs[-1].finished is None:
        return None
    every = timedelta(seconds=parse_duration(job.every))
    if runs[-1].exit_status:
        every = min(every, _RETRY_AFTER_FAILURE)
    # A little early, or an hourly job that cron starts a second too soon would wait two hours.
    due = to_datetime(runs[-1].started) + every - min(every / 20, timedelta(minutes=5))
    if isinstance(job, WatchJob) and job.not_before:
        return max(due, to_datetime(job.not_before))
    return due


def usual_yield(runs: Sequence[JobRun]) -> float | None:
    yields = [run.contents for run in runs if run.contents is not None][-_RUNS_COMPARED:]
    return statistics.median(yields) if yields else None
