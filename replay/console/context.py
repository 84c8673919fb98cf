"""What every page of the console works with, and how a form becomes a command."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from flask import current_app, g, redirect, request, url_for
from flask.typing import ResponseReturnValue

from archiver.archive import Archive
from archiver.errors import UsageError
from replay.console.auth import operator
from replay.console.commands import ConsoleCommand, ConsoleCommands
from replay.console.monitor import CrawlMonitor

KEY = "console"
#: How long a form waits for its command, before it shows the command at work instead.
PATIENCE = 30
_LONGEST_FIELD = 10_000


@dataclass(frozen=True, slots=True)
class ConsoleContext:
    archive: Archive
    tasks: ConsoleCommands
    follower: CrawlMonitor


def desk() -> ConsoleContext:
    current: ConsoleContext = current_app.extensions[KEY]
    return current


def field(name: str) -> str:
    """A form's field, fit to be an argument of a command."""
    value = request.values.get(name, "").replace("\0", "").strip()
    if len(value) > _LONGEST_FIELD:
        raise UsageError(f"The field {name} is too long: it takes {_LONGEST_FIELD:,} characters.")
    return value


def options(*names: str) -> list[str]:
    """The fields that were filled in, as the options of the same names."""
    return [f"--{name}={value}" for name in names if (value := field(name))]


def start(arguments: Sequence[str], files: Sequence[bytes] = ()) -> ConsoleCommand:
    return desk().tasks.start(arguments, operator(), files)


def perform(
    arguments: Sequence[str],
    page: Callable[[], str],
    endpoint: str,
    files: Sequence[bytes] = (),
    **query: str,
) -> ResponseReturnValue:
    """Run a short command, then go to `endpoint`. If it fails, show its form's `page` again."""
    task = start(arguments, files)
    task.wait(PATIENCE)
    if task.is_running:
        return redirect(url_for("history.task", task_id=task.id), 303)
    if task.exit_status != 0:
        return refuse(task.output, page)
    return redirect(url_for(endpoint, done=task.id, **query), 303)  # type: ignore[arg-type]


def refuse(message: str, page: Callable[[], str]) -> ResponseReturnValue:
    """The form's page again, with what was typed still in it."""
    g.refusal = message or "The command was killed before it could say why."
    return page(), 400
