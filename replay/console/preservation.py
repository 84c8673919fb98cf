"""The state of fixity and of the replicas."""

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from archiver.ops.status import health
from replay.console.context import desk, field, refuse, start

_MOST_LISTED = 200

pages = Blueprint("preservation", __name__)


@pages.get("/fixity")
def state() -> str:
    task = desk().tasks.last(["verify"])
    # Asked first, so that a check is never shown as ended beside figures from before its end.
    is_checking = task is not None and task.is_running
    return render_template(
        "fixity.html",
        health=health(desk().archive.storage),
        most=_MOST_LISTED,
        task=task,
        is_checking=is_checking,
    )


@pages.post("/fixity")
def verify() -> ResponseReturnValue:
    if (last := desk().tasks.last(["verify"])) and last.is_running:
        return refuse("A check is already at work. Wait for it to end.", state)
    start(["verify", "--repair"] if field("repair") else ["verify"])
    return redirect(url_for(".state"), 303)
