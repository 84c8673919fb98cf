"""Running a crawl, refresh or patch for a command, with its messages, progress and summary."""

import dataclasses
import os
import sys
import time
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING

import typer

from archiver.archive import Archive
from archiver.catalog import runs
from archiver.catalog.runs import CrawlRun
from archiver.cli.output import byte_size, counted, plain, print_json, say, suggestion
from archiver.errors import ArchiverError, Unavailable
from archiver.model.crawl import Crawl, CrawlKind, CrawlState
from archiver.model.progress import CrawlCounts, CrawlProgress
from archiver.ops.sites.profiles import site_profiles
from pipelines.executor import Executor
from pipelines.indexing.follower import following
from pipelines.preservation.replicas import catch_up
from pipelines.spool.spool import spool_folder
from spiders.commands.progress import ProgressDisplay
from spiders.frontier.order import earlier_ranks
from spiders.frontier.plan import CrawlPlan, begin
from spiders.frontier.previous_captures import PreviousCaptures
from spiders.scope.rules import ScopeType
from spiders.seeds import passwords
from spiders.worker.options import RunOptions

if TYPE_CHECKING:
    from scrapy.settings import Settings as ScrapySettings

#: What a shell reports of a program that Ctrl-C ended.
INTERRUPTED = 130


def run_and_report(
    archive: Archive,
    plan: CrawlPlan,
    *,
    seconds: float | None = None,
    workers: int = 1,
    index: bool = True,
    as_json: bool = False,
    previous: PreviousCaptures | None = None,
    scrapy_settings: "ScrapySettings | None" = None,
) -> Crawl:
    """Start or resume a crawl, run it to its end, index it, and print a summary."""
    from spiders.scrapy_ext.project import apply_settings, project_settings
    from spiders.worker.run import PARENT, run_worker

    storage = archive.storage
    scrapy_settings = scrapy_settings or project_settings(archive.root)
    apply_settings(scrapy_settings)
    work = partial(run_worker, storage, archive.settings, scrapy_settings)
    if PARENT in os.environ:
        crawl = storage.crawl(plan.name or "")
        with storage.catalog.read() as connection:
            run = runs.find(connection, crawl.uid)
        if run:
            sent = passwords.deserialize(sys.stdin.buffer.read())
            ranks = _ranks(archive, crawl, run)
            work(crawl, run, RunOptions(say, lambda _: None, ranks=ranks, credentials=sent))
        return crawl
    crawl, run, is_new = begin(storage, archive.settings, plan)
    say(_start_message(archive, crawl, run, plan, is_new))
    state = CrawlState.COMPLETE
    if run:
        child = archive.command("crawl", f"--crawl={crawl.name}", "--no-index")
        with (
            ProgressDisplay() as display,
            following(storage.catalog, archive.command, display.say) if index else nullcontext(),
        ):
            deadline = time.monotonic() + (seconds or float("inf"))
            options = RunOptions(display.say, display.show, deadline, previous)
            options.credentials, options.ranks = plan.seeds.credentials, _ranks(archive, crawl, run)
            try:
                state = work(crawl, run, options, [child] * (workers - 1))
            except (ArchiverError, OSError) as error:
                raise _stop_error(archive, crawl, error) from error
    _report_end(archive, crawl, state, index=index, as_json=as_json)
    return crawl


def _ranks(archive: Archive, crawl: Crawl, run: CrawlRun) -> dict[int, float]:
    if run.closed or archive.settings.crawl.order != "pagerank":
        return {}
    return earlier_ranks(archive.storage, archive.tables, crawl)


def _start_message(
    archive: Archive, crawl: Crawl, run: CrawlRun | None, plan: CrawlPlan, is_new: bool
) -> str:
    name = plain(crawl.name)
    if run is None or run.closed:
        return f"The crawl {name} is complete already. For a new one, give another name."
    start = (
        f"Crawl {name}, from {counted(plan.seeds.count, 'seed')}" if is_new else f"Resuming {name}"
    )
    if crawl.kind is CrawlKind.REFRESH:
        return f"Refresh {name}." if is_new else f"{start}."
    if crawl.kind is CrawlKind.PATCH:
        return f"Patch {name}, of {counted(plan.seeds.count, 'URL')}." if is_new else f"{start}."
    if plan.collection:
        return f"{start}. Scope: that of each seed in the collection {plan.collection}."
    extent, scope = ScopeType(run.config.scope), archive.settings.scope
    if extent is not ScopeType.NATIONAL:
        return f"{start}. Scope: {extent} (only each seed's {extent}, and what its pages embed)."
    tlds = ", ".join(f".{tld}" for tld in scope.tlds)
    return (
        f"{start}. Scope: national (all of {tlds} that links lead to, and linked sites in the "
        f"language {', '.join(scope.languages)}). For one site only, use --scope site."
    )


def _resume_command(archive: Archive, crawl: Crawl) -> str:
    # The settings are not spelled out, since they may hold passwords.
    settings = "   # with the same -s settings" if archive.overrides else ""
    return suggestion(archive, crawl.kind.value, "--crawl", crawl.name) + settings


def _stop_error(archive: Archive, crawl: Crawl, error: Exception) -> ArchiverError:
    spool = spool_folder(archive.root, archive.settings.crawl)
    cause = str(error)
    if isinstance(error, OSError):
        cause = f"Cannot write to {spool}: {error.strerror or error}. Check that its disk has room."
    waiting = len(list(spool.glob("*.warc.gz")))
    where = f": {counted(waiting, 'file waits', 'files wait')} in {spool}" if waiting else ""
    return Unavailable(
        f"{cause}\nNothing is lost{where}. To go on, run: {_resume_command(archive, crawl)}"
    )


def _report_end(
    archive: Archive, crawl: Crawl, state: CrawlState, *, index: bool, as_json: bool
) -> None:
    with archive.storage.catalog.read() as connection:
        progress = runs.progress(connection, crawl.uid) or CrawlProgress(CrawlCounts(), (), None)
        run = runs.find(connection, crawl.uid)
    counts = progress.counts
    say(_summary(crawl, state, counts))
    if as_json:
        print_json({"crawl": crawl.name, "state": state, **dataclasses.asdict(counts)})
    if progress.workers and state is not CrawlState.COMPLETE:
        say(
            f"{counted(len(progress.workers), 'other worker is', 'other workers are')} still at it."
        )
    if state is not CrawlState.COMPLETE:
        verb = "resume, with no limit" if state is CrawlState.BOUNDED else "resume"
        say(f"To {verb}: {_resume_command(archive, crawl)}")
        if run and run.config.password_seeds:
            say("Give the seeds that have a password again too: passwords are never stored.")
    if state is CrawlState.INTERRUPTED:
        say(f"To look at what it has: {suggestion(archive, 'captures', '--crawl', crawl.name)}")
        raise typer.Exit(INTERRUPTED)
    catch_up(Executor(archive.storage, archive.settings.compute))
    _report_logins(archive, crawl)
    if crawl.kind is CrawlKind.PATCH:
        # More rounds may follow. The command indexes after the last.
        return
    if index:
        from pipelines.commands.index import index_and_report

        index_and_report(archive)
    else:
        say(f"To make it searchable: {suggestion(archive, 'index')}")
    if counts.pages or crawl.kind is CrawlKind.REFRESH:
        say(f"To see it: {suggestion(archive, 'serve')}")
        say(f"For a report: {suggestion(archive, 'report', 'crawl', '--crawl', crawl.name)}")
    else:
        say(f"No page was captured. To learn why, give a seed to: {suggestion(archive, 'why')} URL")


def _report_logins(archive: Archive, crawl: Crawl) -> None:
    for site, profile in site_profiles(archive.storage, archive.settings).items():
        if profile.problem and (check := profile.record.check) and check.time >= crawl.started:
            command = suggestion(archive, "sites", "show", site)
            say(f"The login for {site} failed, so pages may be missing. To see why: {command}")


def _summary(crawl: Crawl, state: CrawlState, counts: CrawlCounts) -> str:
    how = {
        CrawlState.COMPLETE: "is complete",
        CrawlState.BOUNDED: "reached its limit (bounded)",
    }.get(state, "was interrupted")
    left = f", {counts.queued:,} still queued" if state is not CrawlState.COMPLETE else ""
    return (
        f"The {crawl.kind} {plain(crawl.name)} {how}: {counted(counts.captured, 'capture')} "
        f"({counted(counts.pages, 'page')}); {counted(counts.sites, 'site')} asked, "
        f"{counts.failed:,} failed, {counts.refused:,} refused{left}.\n"
        f"Downloaded {byte_size(counts.received)}, stored {byte_size(counts.written)}. "
        f"{counted(counts.duplicates, 'duplicate')} saved {byte_size(counts.saved)}."
    )
