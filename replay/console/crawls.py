"""The pages that list, start, monitor and control crawls."""

import secrets
from datetime import UTC, datetime

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from archiver.catalog import runs
from archiver.errors import UsageError
from archiver.model.crawl import Crawl, CrawlKind
from archiver.ops.schedule.history import JobHistory, JobRun
from archiver.settings.jobs import JobSettings
from archiver.translation import _
from replay.console.commands import ConsoleCommand
from replay.console.context import (
    COMMAND_TIMEOUT,
    console,
    field,
    form_error,
    options,
    run_command,
    start,
)
from replay.console.growth import OUTCOMES, GrowthCharts
from replay.console.indexing import backlog
from replay.console.submissions import start_once

_CRAWLS_PER_PAGE = 25
_LIMITS = ("max-pages", "max-bytes", "max-time", "workers")

pages = Blueprint("crawls", __name__)


@pages.get("/")
def listing() -> str:
    crawls = console().storage.crawls()[::-1]
    page = max(request.args.get("page", 1, type=int), 1)
    shown = crawls[(page - 1) * _CRAWLS_PER_PAGE : page * _CRAWLS_PER_PAGE]
    return render_template(
        "crawls.html",
        overviews=[console().monitor.overview(crawl) for crawl in shown],
        jobs=_jobs(),
        backlog=backlog(),
        page=page,
        more=len(crawls) > page * _CRAWLS_PER_PAGE,
    )


@pages.get("/new")
def new() -> str:
    earlier = [c.name for c in console().storage.crawls()[::-1] if not c.kind.is_partial]
    return render_template(
        "new.html", earlier=[(name, name) for name in earlier], submission=secrets.token_hex(8)
    )


@pages.post("/new")
def begin() -> ResponseReturnValue:
    seeds = seed_lists()
    if not (seeds or field("after")):
        return form_error(_("Give at least one seed, or an earlier crawl to follow."), new)
    try:
        command = start_once(lambda: _start_crawl(seeds), seeds)
    except UsageError as error:
        return form_error(str(error), new)
    name = command.option("crawl")
    command = command.wait(COMMAND_TIMEOUT, until=lambda: _is_running(name))
    if _find_crawl(name):
        return redirect(url_for(".crawl", name=name), 303)
    if command.is_running:
        return redirect(url_for("command_history.command", command_id=command.id), 303)
    return form_error(command.output, new)


def _start_crawl(seeds: list[bytes]) -> ConsoleCommand:
    name = field("crawl") or datetime.now(UTC).strftime("%Y-%m-%d-%H%M%S")
    if _find_crawl(name):
        raise UsageError(
            _("There is already a crawl named %(name)s. Choose another name.", name=name)
        )
    chosen = options("scope", "series", "after", *_LIMITS)
    return start(["crawl", f"--crawl={name}", *chosen], seeds)


@pages.get("/crawl")
def crawl() -> str:
    found = console().storage.crawl(field("name"))
    command, summary = _last_command(found), console().monitor.summary(found)
    return render_template(
        "crawl.html",
        overview=console().monitor.overview(found),
        summary=summary,
        limited=len({site for site, _reason in summary.activity.failures}),
        growth=GrowthCharts.of(summary.activity.slices),
        outcomes=[_(label) for label in OUTCOMES.values()],
        command=command,
        backlog=backlog(),
    )


@pages.post("/crawl/stop")
def stop() -> ResponseReturnValue:
    storage = console().storage
    found = storage.crawl(field("name"))
    with storage.catalog.write() as connection:
        runs.request_stop(connection, found.uid)
    return redirect(url_for(".crawl", name=found.name), 303)


@pages.post("/crawl/resume")
def resume() -> ResponseReturnValue:
    found = console().storage.crawl(field("name"))
    overview, last = console().monitor.overview(found), _last_command(found)
    if not overview.is_open:
        return form_error(_("This crawl has nothing left to fetch."), crawl)
    if overview.is_running or (last and last.is_running):
        return form_error(_("This crawl is still running. Wait for it to end."), crawl)
    limits = options(*_LIMITS) if found.kind is CrawlKind.CRAWL else []
    # The form shows the last run's time limit. Only an emptied field lifts it.
    if "max-time" not in request.values and last and last.option("max-time"):
        limits.append(f"--max-time={last.option('max-time')}")
    lists = [typed.encode()] if (typed := request.form.get("passwords", "").strip()) else []
    list_option = ["--sites"] if lists and found.kind is CrawlKind.REFRESH else []
    command = start([found.kind, f"--crawl={found.name}", *limits, *list_option], lists)
    command = command.wait(COMMAND_TIMEOUT, until=lambda: _is_running(found.name))
    if command.exit_status:
        return form_error(command.output, crawl)
    return redirect(url_for(".crawl", name=found.name), 303)


@pages.post("/crawl/seeds")
def add_seeds() -> ResponseReturnValue:
    name = field("name")
    if not (seeds := seed_lists()):
        return form_error(_("Give at least one seed."), crawl)
    return run_command(["add-seeds", f"--crawl={name}"], crawl, ".crawl", seeds, name=name)


@pages.post("/crawl/exclude")
def exclude() -> ResponseReturnValue:
    name = field("name")
    if not field("url"):
        return form_error(_("Give the address to exclude."), crawl)
    kind = ["--pattern"] if field("match") == "pattern" else options("match")
    undo = ["--remove"] if field("remove") else []
    arguments = ["exclude", f"--crawl={name}", *kind, *undo, "--", field("url")]
    return run_command(arguments, crawl, "limits.sites" if field("listed") else ".crawl", name=name)


def _jobs() -> list[tuple[str, JobSettings, JobRun | None]]:
    """The scheduled jobs, each with its last run."""
    root = console().storage.root
    return [
        (name, job, next(reversed(JobHistory(root, name).runs()), None))
        for name, job in console().settings.jobs.items()
    ]


def seed_lists() -> list[bytes]:
    """Typed seeds go in a file too, so that none can be taken for an option or a path."""
    typed = request.form.get("seeds", "").encode()
    uploaded = (upload.read() for upload in request.files.getlist("file"))
    return [content for content in (typed, *uploaded) if content.strip()]


def _find_crawl(name: str) -> Crawl | None:
    return next((crawl for crawl in console().storage.crawls() if crawl.name == name), None)


def _is_running(name: str) -> bool:
    return (found := _find_crawl(name)) is not None and console().monitor.overview(found).is_running


def _last_command(found: Crawl) -> ConsoleCommand | None:
    return console().commands.last((found.kind,), f"--crawl={found.name}")
