"""The page on which a curator accepts or declines the public's nominations."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from archiver.storage import collections, nominations
from archiver.translation import _
from replay.console.context import console, field, form_error, options, run_command

_SHOWN = 50

pages = Blueprint("nominations", __name__)


@pages.get("/nominations")
def listing() -> str:
    known = nominations.load(console().storage)
    return render_template(
        "nominations.html",
        waiting=known.waiting[:_SHOWN],
        total=len(known.waiting),
        is_full=len(known.waiting) >= nominations.MAX_WAITING,
        decided=known.decided[::-1][:_SHOWN],
        collections=collections.every(console().storage),
    )


@pages.post("/nominations/accept")
def accept() -> ResponseReturnValue:
    if not field("collection"):
        return form_error(_("Choose the collection that takes it."), listing)
    arguments = ["nominations", "accept", *options("collection", "scope"), "--", field("id")]
    return run_command(arguments, listing, ".listing")


@pages.post("/nominations/decline")
def decline() -> ResponseReturnValue:
    ids = [each for each in field("ids").split() if each.isalnum()][:_SHOWN]
    arguments = ["nominations", "decline", *options("reason"), "--", *ids]
    return run_command(arguments, listing, ".listing")
