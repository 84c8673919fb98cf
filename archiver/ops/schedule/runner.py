"""Runs the jobs that are due, each as an `archiver` subprocess."""

import fcntl
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from archiver.catalog import totals
from archiver.errors import ArchiverError, UsageError
from archiver.model import dates
from archiver.model.crawl import CrawlState
from archiver.model.staff import Author
from archiver.ops.drop_queue import drop_queue
from archiver.ops.schedule.collection_jobs import CollectionJob
from archiver.ops.schedule.history import FOLDER, JobHistory, JobRun, next_due, usual_yield
from archiver.ops.schedule.stored_jobs import StoredJobs
from archiver.ops.schedule.watch_job import WatchJob
from archiver.settings import loading
from archiver.settings.command import ArchiveCommand
from archiver.settings.jobs import COLLECTING, JobSettings
from archiver.storage.storage import Storage

_POLL_SECONDS = 0.5


class AlreadyRunning(ArchiverError):
    """Another `run-due` holds the lock."""


@dataclass(frozen=True)
class _RunningJob:
    run: JobRun
    job: JobSettings
    process: subprocess.Popen[bytes]


def due(root: Path, jobs: Mapping[str, JobSettings]) -> list[str]:
    """The names of the jobs that should start now, in the order of archive.toml."""
    now = datetime.now(UTC)
    return [
        name
        for name, job in jobs.items()
        if (next_due(job, JobHistory(root, name).runs()) or now) <= now
    ]


def run_due(
    storage: Storage,
    configured: Mapping[str, JobSettings],
    stored: StoredJobs,
    command: ArchiveCommand,
) -> Iterator[JobRun]:
    """Run the due jobs one after another, and yield each run as it ends.

    While a job marked `alongside` runs, the others start whenever they fall due. Watched
    pages are checked during any job.
    """
    commands = {name: _job_command(command, name, job) for name, job in configured.items()}
    jobs = {**configured, **stored.current()}
    (storage.root / FOLDER).mkdir(exist_ok=True)
    with (storage.root / FOLDER / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise AlreadyRunning(
                "An earlier run-due is still running, so this one exits."
            ) from None
        waiting = due(storage.root, jobs)
        running: dict[str, _RunningJob] = {}
        while waiting or running:
            for name in list(waiting):
                if name not in jobs:
                    waiting.remove(name)
                elif isinstance(jobs[name], WatchJob) or all(j.alongside for j in _long(running)):
                    waiting.remove(name)
                    own = commands.get(name, command)
                    running[name] = _start(storage, own, name, jobs[name], lock.fileno())
            time.sleep(_POLL_SECONDS)
            jobs = {**configured, **stored.current()}
            for name, started in list(running.items()):
                if started.process.poll() is not None:
                    yield _finish(storage, running.pop(name))
            if long := _long(running):
                is_open = any(job.alongside for job in long)
                able = {n: job for n, job in jobs.items() if is_open or isinstance(job, WatchJob)}
                waiting += [n for n in due(storage.root, able) if n not in (*waiting, *running)]


def _long(running: Mapping[str, _RunningJob]) -> list[JobSettings]:
    """The running jobs that others may have to wait for."""
    return [each.job for each in running.values() if not isinstance(each.job, WatchJob)]


def _job_command(command: ArchiveCommand, name: str, job: JobSettings) -> ArchiveCommand:
    """`command` with the job's own settings, which are checked before any job starts."""
    # The refresh planner needs to know how often it runs.
    implied = {"refresh.every": job.every} if job.command == "refresh" else {}
    overrides = {**implied, **command.overrides, **job.settings}
    try:
        loading.load(command.root / loading.FILE_NAME, overrides)
    except UsageError as error:
        cause = str(error).replace("given by -s", f"in jobs.{name}.settings")
        raise UsageError(cause) from None
    return ArchiveCommand(command.root, overrides)


def _start(
    storage: Storage, command: ArchiveCommand, name: str, job: JobSettings, lock: int
) -> _RunningJob:
    history = JobHistory(storage.root, name)
    run = JobRun(job=name, started=dates.now())
    arguments = [job.command, *job.arguments]
    if job.command in COLLECTING:
        series = job.series if isinstance(job, CollectionJob) else None
        crawl = _unfinished_crawl(storage, history, series) or f"{series or name}-{run.started}"
        run = replace(run, crawl=crawl)
        arguments.append(f"--crawl={crawl}")
    history.record(run)
    # The job inherits the lock, so that it still holds if this process alone is killed.
    process = subprocess.Popen(
        command(*arguments),
        cwd=storage.root,
        stdout=sys.stderr,
        pass_fds=[lock],
        env=os.environ | Author(Author.of_process().name, "schedule").environment(),
    )
    return _RunningJob(run, job, process)


def _unfinished_crawl(storage: Storage, history: JobHistory, series: str | None) -> str | None:
    """A collection's job resumes no crawl that has left its `series`."""
    last = [run.crawl for run in history.runs()[-1:]]
    unfinished = (CrawlState.RUNNING, CrawlState.INTERRUPTED)
    own = (crawl for crawl in storage.crawls() if series in (None, crawl.series))
    return next((c.name for c in own if c.name in last and c.state in unfinished), None)


def _finish(storage: Storage, started: _RunningJob) -> JobRun:
    history = JobHistory(storage.root, started.run.job)
    run = replace(started.run, finished=dates.now(), exit_status=started.process.returncode)
    if run.crawl and not run.exit_status:
        with storage.catalog.read() as connection:
            contents = totals.successful_captures(connection, run.crawl)
        _drop_old_queues(storage, history, run.crawl)
        run = replace(run, contents=contents, usual=usual_yield(history.runs()))
    history.record(run)
    return run


def _drop_old_queues(storage: Storage, history: JobHistory, latest: str) -> None:
    """A job with a limit leaves a frontier each time. Only its latest is worth resuming."""
    earlier = {run.crawl for run in history.runs()} - {latest}
    for crawl in storage.crawls():
        if crawl.name in earlier and crawl.state is CrawlState.BOUNDED:
            # Somebody may have resumed it just now.
            with suppress(ArchiverError):
                drop_queue(storage, crawl)
