"""The pages that list, describe, schedule, publish and export collections."""

from flask import Blueprint, Response, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from archiver.access import collection_downloads
from archiver.errors import NotArchived
from archiver.model.collection import CuratedCollection, CuratedSeed, collection_name
from archiver.model.crawl import Crawl
from archiver.model.dates import to_timestamp
from archiver.ops import trials
from archiver.ops.schedule.collection_jobs import job_name, job_of
from archiver.ops.schedule.history import JobHistory, next_due
from archiver.storage import collections, nominations
from archiver.translation import _
from replay.console.commands import ConsoleCommand
from replay.console.context import console, field, form_error, options, run_command, start
from replay.console.crawls import seed_lists

SEEDS_PER_PAGE = 50
_MAX_CRAWLS = 10
_DESCRIPTION = ("title", "description", "creator", "coverage", "rights")
_SCHEDULE = ("every", "until", "max-pages", "max-bytes", "max-time")

pages = Blueprint("collections", __name__)


@pages.get("/collections")
def listing() -> str:
    storage = console().storage
    crawls, on_trial = undiscarded_crawls(), trials.on_trial(console().views.rulebook())
    return render_template(
        "collections.html",
        listed=[(each, each.crawls(crawls)) for each in collections.every(storage)],
        on_trial=on_trial,
        waiting=len(nominations.load(storage).waiting),
    )


@pages.get("/collections/new")
def new() -> str:
    return render_template("collection_new.html")


@pages.post("/collections/new")
def create() -> ResponseReturnValue:
    name = collection_name(field("name"))
    if collections.find(console().storage, name):
        message = _("There is already a collection named %(name)s. Choose another.", name=name)
        return form_error(message, new)
    arguments = ["collections", "add", *_description(), "--", name]
    return run_command(arguments, new, ".collection", seed_lists(), name=name)


@pages.get("/collection")
def collection() -> str:
    found, storage, rulebook = chosen(), console().storage, console().views.rulebook()
    crawls, on_trial = found.crawls(undiscarded_crawls())[::-1], trials.on_trial(rulebook)
    shown = [c for n, c in enumerate(crawls) if n < _MAX_CRAWLS or c.name in on_trial]
    runs, export = JobHistory(storage.root, job_name(found)).runs(), _last_export(found)
    due = next_due(job_of(found), runs) if found.is_scheduled else None
    return render_template(
        "collection.html",
        collection=found,
        overviews=[console().monitor.overview(crawl) for crawl in shown],
        earlier=len(crawls) - len(shown),
        on_trial=on_trial,
        last_run=runs[-1] if runs else None,
        due=due and to_timestamp(due),
        download=collection_downloads.find(storage, found, rulebook),
        export=export,
        portal=console().settings.serve.portal_url,
        **seed_page(found),
    )


@pages.post("/collection/describe")
def describe() -> ResponseReturnValue:
    return _change("edit", *_description())


@pages.post("/collection/schedule")
def schedule() -> ResponseReturnValue:
    return _change("edit", *_every_option(*_SCHEDULE))


@pages.post("/collection/publish")
def publish() -> ResponseReturnValue:
    return _change("publish", "--download" if field("download") else "--no-download")


@pages.post("/collection/unpublish")
def unpublish() -> ResponseReturnValue:
    return _change("unpublish")


@pages.post("/collection/delete")
def delete() -> ResponseReturnValue:
    return run_command(["collections", "delete", "--", chosen().name], collection, ".listing")


@pages.post("/collection/seeds")
def add_seeds() -> ResponseReturnValue:
    if not (lists := seed_lists()):
        return form_error(_("Give at least one seed."), collection)
    name = chosen().name
    arguments = ["collections", "edit", *options("scope", "note"), "--", name]
    return run_command(arguments, collection, ".collection", lists, name=name)


@pages.get("/collection/seed")
def seed() -> str:
    found = chosen()
    return render_template("collection_seed.html", collection=found, seed=found.seed(field("url")))


@pages.post("/collection/seed")
def edit_seed() -> ResponseReturnValue:
    found = chosen()
    known, name = found.seed(field("url")), found.name
    if field("remove"):
        arguments = ["collections", "remove", "--", name, known.url]
        return run_command(arguments, seed, ".collection", name=name)
    arguments = ["collections", "edit", *_every_option("scope", "label", "note"), "--", name]
    return run_command(arguments, seed, ".collection", [_as_list(known)], name=name)


@pages.post("/collection/export")
def export() -> ResponseReturnValue:
    found = chosen()
    last = _last_export(found)
    if not (last and last.is_running):
        start(_export_arguments(found))
    return redirect(url_for(".collection", name=found.name, _anchor="export"), 303)


@pages.get("/collection/download")
def download() -> Response:
    made = collection_downloads.find(console().storage, chosen(), console().views.rulebook())
    if made is None:
        raise NotArchived(_("The file is missing or out of date. Make it again."))
    return send_file(made.path, "application/octet-stream", as_attachment=True)


def chosen() -> CuratedCollection:
    return collections.named(console().storage, field("name"))


def undiscarded_crawls() -> list[Crawl]:
    crawls = console().storage.crawls()
    gone = trials.discarded(console().views.rulebook(), crawls)
    return [crawl for crawl in crawls if crawl.name not in gone]


def seed_page(found: CuratedCollection) -> dict[str, object]:
    """For a template: one page of the seeds whose address, label or note has the text `find`."""
    text = field("find").casefold()
    seeds = [s for s in found.seeds if text in f"{s.url} {s.label} {s.note}".casefold()]
    page = max(request.args.get("page", 1, type=int), 1)
    end = page * SEEDS_PER_PAGE
    return {"seeds": seeds[end - SEEDS_PER_PAGE : end], "page": page, "more": len(seeds) > end}


def _change(verb: str, *flags: str) -> ResponseReturnValue:
    name = chosen().name
    return run_command(
        ["collections", verb, *flags, "--", name], collection, ".collection", name=name
    )


def _export_arguments(found: CuratedCollection) -> list[str]:
    return ["collections", "export", "--", found.name]


def _last_export(found: CuratedCollection) -> ConsoleCommand | None:
    commands = console().commands.latest()
    return next((each for each in commands if each.arguments == _export_arguments(found)), None)


def _as_list(known: CuratedSeed) -> bytes:
    """The seed as it was given. As an argument, one with no scheme could be taken for a file."""
    return f'"{known.url.removeprefix("https://") if known.bare else known.url}"'.encode()


def _every_option(*names: str) -> list[str]:
    """Unlike `options`, with the empty fields too, which clear a value."""
    return [f"--{name}={field(name)}" for name in names]


def _description() -> list[str]:
    subjects = field("subjects").splitlines() or [""]
    return [*_every_option(*_DESCRIPTION), *(f"--subject={subject}" for subject in subjects)]
