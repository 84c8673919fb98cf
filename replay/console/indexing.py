"""What is not searchable yet, and the button that indexes it."""

from dataclasses import dataclass

from flask import Blueprint, redirect, url_for
from flask.typing import ResponseReturnValue

from archiver.catalog import indexing
from replay.console.commands import ConsoleCommand
from replay.console.context import console, start

pages = Blueprint("indexing", __name__)


@dataclass(frozen=True, slots=True)
class IndexBacklog:
    """The stored files that are not yet indexed, and the last `index` that the console ran."""

    files: int
    command: ConsoleCommand | None


def backlog() -> IndexBacklog:
    with console().storage.catalog.read() as connection:
        files = len(indexing.pending(connection))
    return IndexBacklog(files, console().commands.last(["index"]) if files else None)


@pages.post("/index")
def index() -> ResponseReturnValue:
    if not ((last := console().commands.last(["index"])) and last.is_running):
        start(["index"])
    return redirect(url_for("crawls.listing"), 303)
