"""The state of fixity and of the replicas."""

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from archiver.ops.status import health
from archiver.translation import _
from replay.console.context import console, field, form_error, start

_MAX_LISTED = 200

pages = Blueprint("preservation", __name__)


@pages.get("/fixity")
def state() -> str:
    command = console().commands.last(["verify"])
    return render_template(
        "fixity.html",
        health=health(console().storage),
        most=_MAX_LISTED,
        command=command,
    )


@pages.post("/fixity")
def verify() -> ResponseReturnValue:
    if (last := console().commands.last(["verify"])) and last.is_running:
        return form_error(_("A check is already running. Wait for it to end."), state)
    start(["verify", "--repair"] if field("repair") else ["verify"])
    return redirect(url_for(".state"), 303)
