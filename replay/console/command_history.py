"""The commands that were run through the console, with their authors and output."""

from itertools import islice

from flask import Blueprint, render_template

from replay.console.context import console

_MAX_LISTED = 200

pages = Blueprint("command_history", __name__)


@pages.get("/commands")
def listing() -> str:
    return render_template(
        "commands.html", commands=list(islice(console().commands.latest(), _MAX_LISTED))
    )


@pages.get("/commands/<command_id>")
def command(command_id: str) -> str:
    return render_template("command.html", command=console().commands.get(command_id))
