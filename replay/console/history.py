"""What was done through the console, by whom, and what each command answered."""

from itertools import islice

from flask import Blueprint, render_template

from replay.console.context import desk

_LISTED = 200

pages = Blueprint("history", __name__)


@pages.get("/commands")
def listing() -> str:
    return render_template("commands.html", tasks=list(islice(desk().tasks.latest(), _LISTED)))


@pages.get("/commands/<task_id>")
def task(task_id: str) -> str:
    return render_template("command.html", task=desk().tasks.get(task_id))
