"""Recording commands in the audit log. Every command is recorded unless it is listed here."""

import os
import re
import shlex
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from archiver.errors import ArchiverError
from archiver.model.staff import Author
from archiver.model.userinfo import mask_passwords

#: Commands that only read, and those that only start others.
_UNRECORDED = {
    *("audit", "captures", "get", "graph", "log", "map", "report", "rules", "search", "sql"),
    *("status", "trend", "why"),
    *("console", "demo", "init", "run-due", "serve"),
}
_READING_SUBCOMMANDS = {"", "list", "show"}
_READING_OPTIONS = {"-h", "--help", "--dry-run"}
_SECRET_OPTION = re.compile(r"(--)?(password|secret|token|headers?|cookies?|webhook)(\..*)?")
#: Set while a command is recorded, so that the workers that it starts are not.
_PARENT_VARIABLE = "ARCHIVER_AUDITED"


@contextmanager
def recorded(
    context: Any, arguments: Sequence[str], subcommands: Collection[str]
) -> Iterator[None]:
    """Record the command that runs inside, with its outcome. `arguments` begin with its name."""
    subcommand = next((word for word in arguments[1:] if word in subcommands), "")
    is_listing = bool(subcommands) and subcommand in _READING_SUBCOMMANDS
    folder = Path(context.params["folder"] or os.environ.get("ARCHIVER_HOME") or ".").expanduser()
    if not (_is_recorded(arguments, is_listing) and (folder / "archive.toml").is_file()):
        yield
        return
    # Imported late, since `--help` and the commands that only read need none of it.
    from archiver.archive import Archive
    from archiver.cli.context import overrides
    from archiver.storage import audit

    rest = list(arguments[1:])
    if subcommand:
        rest.remove(subcommand)
    action, subject = f"{arguments[0]} {subcommand}".strip(), shlex.join(_masked(rest))
    with ExitStack() as stack:
        entry = None
        try:
            entry = stack.enter_context(audit.audit_command(folder.absolute(), action, subject))
        except OSError as error:
            # A takedown or a repair must not wait for a disk that is full.
            print(f"This command is not in the audit log: {error.strerror}.", file=sys.stderr)
        os.environ[_PARENT_VARIABLE] = "1"
        status = 0
        try:
            yield
        except BaseException as error:
            status = _exit_status(error)
            raise
        finally:
            os.environ.pop(_PARENT_VARIABLE, None)
            if entry:
                with suppress(OSError):
                    entry.finish({0: "done", 130: "stopped"}.get(status, "failed"))
            # After a failure the store may be the cause, so the entry waits for the next one.
            if entry and status == 0:
                with suppress(ArchiverError), Archive.open(folder, overrides(context)) as archive:
                    audit.store_queued(archive.storage)


def _is_recorded(arguments: Sequence[str], is_listing: bool) -> bool:
    if _PARENT_VARIABLE in os.environ:
        return False
    if Author.of_process().is_in_console:
        return True
    name, *rest = arguments
    options = rest[: rest.index("--")] if "--" in rest else rest
    return not (
        name in _UNRECORDED
        or _READING_OPTIONS.intersection(options)
        or is_listing
        or (name == "verify" and "--repair" not in options)
    )


def _masked(arguments: Sequence[str]) -> Iterator[str]:
    """The arguments with no secret in them, even one given to an option that does not exist."""
    for previous, argument in zip(("", *arguments), arguments, strict=False):
        option, equals, _ = argument.partition("=")
        if previous.startswith("--") and _SECRET_OPTION.fullmatch(previous):
            yield "***"
        elif equals and _SECRET_OPTION.fullmatch(option):
            yield f"{option}=***"
        else:
            yield mask_passwords(argument)


def _exit_status(error: BaseException) -> int:
    if isinstance(error, KeyboardInterrupt):
        return 130
    if isinstance(error, SystemExit):
        return error.code if isinstance(error.code, int) else int(error.code is not None)
    return int(getattr(error, "exit_code", getattr(error, "exit_status", 1)))
