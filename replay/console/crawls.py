"""Crawls: the list, starting one, and following and steering it."""

from datetime import UTC, datetime

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from archiver.catalog import runs
from archiver.model.crawl import Crawl, CrawlKind
from archiver.ops.schedule.history import JobHistory, JobRun
from archiver.settings.jobs import JobSettings
from replay.console.commands import ConsoleCommand
from replay.console.context import PATIENCE, desk, field, options, perform, refuse, start
from replay.console.growth import OUTCOMES, GrowthCharts

_CRAWLS_A_PAGE = 25
_LIMITS = ("max-pages", "max-bytes", "max-time", "workers")

pages = Blueprint("crawls", __name__)


@pages.get("/")
def listing() -> str:
    crawls = desk().archive.storage.crawls()[::-1]
    page = max(request.args.get("page", 1, type=int), 1)
    shown = crawls[(page - 1) * _CRAWLS_A_PAGE : page * _CRAWLS_A_PAGE]
    return render_template(
        "crawls.html",
        standings=[desk().follower.standing(crawl) for crawl in shown],
        jobs=_jobs(),
        page=page,
        more=len(crawls) > page * _CRAWLS_A_PAGE,
    )


@pages.get("/new")
def new() -> str:
    earlier = [
        c.name for c in desk().archive.storage.crawls()[::-1] if c.kind is not CrawlKind.REFRESH
    ]
    return render_template("new.html", earlier=[(name, name) for name in earlier])


@pages.post("/new")
def begin() -> ResponseReturnValue:
    name = field("crawl") or datetime.now(UTC).strftime("%Y-%m-%d-%H%M%S")
    if _named(name):
        return refuse(f"There is already a crawl named {name}. Choose another name.", new)
    seeds = _seed_lists()
    if not (seeds or field("after")):
        return refuse("Give at least one seed, or an earlier crawl to follow.", new)
    chosen = options("scope", "series", "after", *_LIMITS)
    task = start(["crawl", f"--crawl={name}", *chosen], seeds)
    task.wait(PATIENCE, until=lambda: _is_running(name))
    if _named(name):
        return redirect(url_for(".crawl", name=name), 303)
    if task.is_running:
        return redirect(url_for("history.task", task_id=task.id), 303)
    return refuse(task.output, new)


@pages.get("/crawl")
def crawl() -> str:
    found = desk().archive.storage.crawl(field("name"))
    summary = desk().follower.summary(found)
    return render_template(
        "crawl.html",
        standing=desk().follower.standing(found),
        summary=summary,
        troubled=len({site for site, _ in summary.activity.trouble}),
        growth=GrowthCharts.of(summary.activity.slices),
        outcomes=list(OUTCOMES.values()),
        task=_task(found),
    )


@pages.post("/crawl/stop")
def stop() -> ResponseReturnValue:
    archive = desk().archive
    found = archive.storage.crawl(field("name"))
    with archive.storage.catalog.write() as connection:
        runs.request_stop(connection, found.uid)
    return redirect(url_for(".crawl", name=found.name), 303)


@pages.post("/crawl/resume")
def resume() -> ResponseReturnValue:
    found = desk().archive.storage.crawl(field("name"))
    standing, last = desk().follower.standing(found), _task(found)
    if not standing.is_open:
        return refuse("This crawl has nothing left to fetch.", crawl)
    if standing.is_running or (last and last.is_running):
        return refuse("This crawl is still at work. Wait for it to end.", crawl)
    limits = options(*_LIMITS) if found.kind is CrawlKind.CRAWL else []
    lists = [typed.encode()] if (typed := request.form.get("passwords", "").strip()) else []
    list_option = ["--sites"] if lists and found.kind is CrawlKind.REFRESH else []
    task = start([found.kind, f"--crawl={found.name}", *limits, *list_option], lists)
    task.wait(PATIENCE, until=lambda: _is_running(found.name))
    if task.exit_status:
        return refuse(task.output, crawl)
    return redirect(url_for(".crawl", name=found.name), 303)


@pages.post("/crawl/seeds")
def add_seeds() -> ResponseReturnValue:
    name = field("name")
    if not (seeds := _seed_lists()):
        return refuse("Give at least one seed.", crawl)
    return perform(["add-seeds", f"--crawl={name}"], crawl, ".crawl", seeds, name=name)


@pages.post("/crawl/exclude")
def exclude() -> ResponseReturnValue:
    name = field("name")
    if not field("url"):
        return refuse("Give the address to exclude.", crawl)
    kind = ["--pattern"] if field("match") == "pattern" else options("match")
    undo = ["--remove"] if field("remove") else []
    arguments = ["exclude", f"--crawl={name}", *kind, *undo, "--", field("url")]
    return perform(arguments, crawl, "trouble.sites" if field("listed") else ".crawl", name=name)


def _jobs() -> list[tuple[str, JobSettings, JobRun | None]]:
    """The scheduled jobs, each with its last run."""
    archive = desk().archive
    return [
        (name, job, next(reversed(JobHistory(archive.root, name).runs()), None))
        for name, job in archive.settings.jobs.items()
    ]


def _seed_lists() -> list[bytes]:
    """Typed seeds go in a file too, so that none can be taken for an option or a path."""
    typed = request.form.get("seeds", "").encode()
    uploaded = (upload.read() for upload in request.files.getlist("file"))
    return [content for content in (typed, *uploaded) if content.strip()]


def _named(name: str) -> Crawl | None:
    return next((crawl for crawl in desk().archive.storage.crawls() if crawl.name == name), None)


def _is_running(name: str) -> bool:
    return (found := _named(name)) is not None and desk().follower.standing(found).is_running


def _task(found: Crawl) -> ConsoleCommand | None:
    return desk().tasks.last(("crawl", "refresh"), f"--crawl={found.name}")
