"""The services that the console's pages use, and running a command from a form."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from flask import current_app, g, redirect, request, url_for
from flask.typing import ResponseReturnValue

from archiver.errors import UsageError
from archiver.settings import Settings
from archiver.storage import audit as audit_log
from archiver.storage.storage import Storage
from archiver.translation import _, current_language
from archiver.view import ViewFactory
from replay.common.passes import ReplayPasses
from replay.console.commands import CommandRunner, ConsoleCommand
from replay.console.monitor import CrawlMonitor
from replay.console.roles import current_user

KEY = "console"
#: Seconds that a form waits for its command, before it shows the command's progress instead.
COMMAND_TIMEOUT = 30
_MAX_FIELD_LENGTH = 10_000


@dataclass(frozen=True, slots=True)
class ConsoleContext:
    """What the console reads the archive with. It makes changes by running commands."""

    settings: Settings
    storage: Storage
    views: ViewFactory
    commands: CommandRunner
    monitor: CrawlMonitor
    passes: ReplayPasses


def console() -> ConsoleContext:
    current: ConsoleContext = current_app.extensions[KEY]
    return current


def field(name: str) -> str:
    """A form field's value, made safe to be a command's argument."""
    value = request.values.get(name, "").replace("\0", "").strip()
    if len(value) > _MAX_FIELD_LENGTH:
        raise UsageError(
            _(
                "The field %(name)s is too long: it takes %(most)s characters.",
                name=name,
                most=current_language().number(_MAX_FIELD_LENGTH),
            )
        )
    return value


def options(*names: str) -> list[str]:
    """The fields that were filled in, as the options of the same names."""
    return [f"--{name}={value}" for name in names if (value := field(name))]


def audit(action: str, subject: str = "", outcome: str = "done") -> None:
    """Record in the audit log what the signed-in user did."""
    g.is_audited = True
    audit_log.audit(
        console().storage,
        action,
        subject,
        author=current_user().author,
        outcome=outcome,
        address=g.get("address", ""),
    )


def start(arguments: Sequence[str], files: Sequence[bytes] = ()) -> ConsoleCommand:
    # The command writes its own entry in the audit log.
    g.is_audited = True
    return console().commands.start(arguments, current_user().author, files)


def run_command(
    arguments: Sequence[str],
    page: Callable[[], str],
    endpoint: str,
    files: Sequence[bytes] = (),
    **query: str,
) -> ResponseReturnValue:
    """Run a short command, then go to `endpoint`. If it fails, show its form's `page` again."""
    command = start(arguments, files).wait(COMMAND_TIMEOUT)
    if command.is_running:
        return redirect(url_for("command_history.command", command_id=command.id), 303)
    if command.exit_status != 0:
        return form_error(command.output, page)
    return redirect(url_for(endpoint, done=command.id, **query), 303)  # type: ignore[arg-type]


def form_error(message: str, page: Callable[[], str]) -> ResponseReturnValue:
    """The form's page again, with the error and the values that were typed."""
    g.form_error = message or _("The command was killed before it could say why.")
    return page(), 400
