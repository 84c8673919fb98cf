"""`archiver run-due`."""

import dataclasses
from collections.abc import Mapping
from typing import Annotated

import typer

from archiver.archive import Archive
from archiver.cli.context import AsJson, open_archive
from archiver.cli.output import counted, print_json, print_table, say, suggestion
from archiver.model.dates import readable, to_timestamp
from archiver.ops.schedule import runner
from archiver.ops.schedule.history import JobHistory, JobRun, next_due
from archiver.ops.schedule.stored_jobs import StoredJobs
from archiver.settings.jobs import JobSettings


def run_due(
    context: typer.Context,
    only_list: Annotated[
        bool, typer.Option("--list", help="Show each job's last run and its next, and run none.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Run what is due: the jobs of archive.toml, collections' crawls and watched pages' checks.

    Call it from cron or a systemd timer. If an earlier call is still running, this one exits at
    once. Exit status 1 means a job failed.
    """
    archive = open_archive(context)
    configured, stored = archive.settings.jobs, StoredJobs(archive.storage)
    jobs, runs = {**configured, **stored.current()}, []
    if not (jobs or stored.has_failed):
        say("archive.toml names no jobs. Its last lines show how to add one.")
        say("No collection has a schedule, and no page is watched.")
    elif only_list:
        _list(archive, jobs, as_json)
    else:
        finished = runner.run_due(archive.storage, configured, stored, archive.command)
        try:
            runs = [_report(archive, run, as_json) for run in finished]
        except runner.AlreadyRunning as notice:
            say(str(notice))
    if stored.has_failed or any(run.exit_status for run in runs):
        raise typer.Exit(1)


def _report(archive: Archive, run: JobRun, as_json: bool) -> JobRun:
    if as_json:
        print_json(_as_object(run))
    else:
        print(f"{run.job}: {_result(run)}", flush=True)
    if run.has_dropped:
        why = suggestion(archive, "report", "crawl", "--crawl", run.crawl or "")
        say(f"The yield of the job {run.job} has dropped sharply. To see why: {why}")
    return run


def _list(archive: Archive, jobs: Mapping[str, JobSettings], as_json: bool) -> None:
    rows = []
    for name, job in jobs.items():
        runs = JobHistory(archive.root, name).runs()
        moment = next_due(job, runs)
        due = to_timestamp(moment) if moment else None
        if as_json:
            last = _as_object(runs[-1]) if runs else None
            print_json({"job": name, "every": job.every, "due": due, "last": last})
        else:
            past = (readable(runs[-1].started), _result(runs[-1])) if runs else ("never", None)
            rows.append((name, job.every, readable(due) if due else "now", *past))
    if rows:
        print_table(("Job", "Every", "Due (UTC)", "Last run", "Result"), rows)


def _as_object(run: JobRun) -> dict[str, object]:
    return dataclasses.asdict(run) | {"dropped": run.has_dropped}


def _result(run: JobRun) -> str:
    if run.finished is None:
        return "not finished"
    if run.exit_status:
        return f"FAILED with exit status {run.exit_status}"
    if run.contents is None:
        return "done"
    dropped = f", DROPPED from the usual {run.usual:,.0f}" if run.has_dropped else ""
    return f"done, {counted(run.contents, 'content')}{dropped}"
