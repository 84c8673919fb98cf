"""The pages that start a collection's crawls, and keep or discard its trials."""

import threading

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from archiver.access.collections import seed_captures
from archiver.errors import NotArchived
from archiver.model import dates
from archiver.model.collection import CuratedCollection
from archiver.model.crawl import Crawl, with_patches
from archiver.ops import trials
from archiver.translation import _
from replay.console.collections import chosen, collection, seed_page, undiscarded_crawls
from replay.console.context import COMMAND_TIMEOUT, console, field, form_error, run_command, start

pages = Blueprint("collection_crawls", __name__)
#: So that a button pressed twice starts one crawl.
_starting = threading.Lock()


@pages.post("/collection/crawl")
def begin() -> ResponseReturnValue:
    found = chosen()
    option = f"--collection={found.name}"
    trial = ["--trial"] if field("trial") else []
    with _starting:
        last = console().commands.last(("crawl",), option)
        if (last and last.is_running) or _is_running(found):
            message = _("This collection is being crawled. Wait for that to end.")
            return form_error(message, collection)
        command = start(["crawl", option, f"--crawl={found.series[:180]}-{dates.now()}", *trial])
    command = command.wait(COMMAND_TIMEOUT, until=lambda: _is_running(found))
    if command.exit_status:
        return form_error(command.output, collection)
    return redirect(url_for("collections.collection", name=found.name), 303)


@pages.get("/collection/crawl")
def review() -> str:
    """What one crawl made of each seed."""
    found, storage, rulebook = chosen(), console().storage, console().views.rulebook()
    crawl, page = _crawl_of(found), seed_page(found)
    names = tuple(each.name for each in with_patches(storage.crawls(), crawl))
    view = console().views.unrestricted
    return render_template(
        "collection_crawl.html",
        collection=found,
        overview=console().monitor.overview(crawl),
        is_trial=crawl.name in trials.on_trial(rulebook),
        other_rules=[
            rule for rule in rulebook.of_crawl(crawl.name) if rule.reason != trials.REASON
        ],
        captures=lambda seed: seed_captures(view, seed, names),
        **page,
    )


@pages.post("/collection/keep")
def keep() -> ResponseReturnValue:
    return _decide("keep")


@pages.post("/collection/discard")
def discard() -> ResponseReturnValue:
    if not field("sure"):
        return form_error(_("Tick the box to confirm."), review)
    return _decide("discard")


def _decide(verb: str) -> ResponseReturnValue:
    """The command refuses a crawl that is not on trial."""
    found = chosen()
    arguments = ["collections", verb, "--", _crawl_of(found).name]
    return run_command(arguments, collection, "collections.collection", name=found.name)


def _crawl_of(found: CuratedCollection) -> Crawl:
    own = {crawl.name: crawl for crawl in found.crawls(undiscarded_crawls())}
    if crawl := own.get(field("crawl")):
        return crawl
    raise NotArchived(_("The collection has no crawl of that name. It may have been discarded."))


def _is_running(found: CuratedCollection) -> bool:
    latest = found.crawls(console().storage.crawls())[-3:]
    return any(console().monitor.overview(crawl).is_running for crawl in latest)
