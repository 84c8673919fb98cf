"""Erasure and compaction, for admins. Each shows what it would do before it can be started."""

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from archiver.errors import NotArchived, UsageError
from archiver.model.erasure import Erasure
from archiver.model.staff import Role
from archiver.ops import erasure as planning
from archiver.ops.takedown import resolve_address
from archiver.storage import erasures
from archiver.translation import _
from archiver.urls import Match
from replay.console.commands import ConsoleCommand
from replay.console.context import console, field, form_error, options, run_command, start
from replay.console.roles import current_user, requires

pages = Blueprint("erasure", __name__)

_DRY_RUN = "--dry-run"


@pages.get("/erasures")
@requires(Role.ADMIN)
def listing(planned: Erasure | None = None) -> str:
    storage, command = console().storage, console().commands.last(["erase", "erasures"])
    running = command if command and command.is_running else None
    return render_template(
        "erasures.html",
        planned=planned,
        preview=planned and planning.preview(storage, planned),
        erasures=erasures.every(storage)[::-1],
        crawls=[crawl.name for crawl in reversed(storage.crawls())],
        running=running,
        describe=planning.describe,
        kept_out=planning.kept_out,
    )


@pages.post("/erasures")
@requires(Role.ADMIN)
def erase() -> ResponseReturnValue:
    if not (field("url") or field("crawl")):
        return form_error(_("Say what to erase: an address, a crawl, or both."), listing)
    try:
        planned = _planned()
    except (UsageError, NotArchived) as error:
        return form_error(str(error), listing)
    if not field("confirmed"):
        return listing(planned)
    chosen = options("reason", "crawl", "from", "to")
    chosen += [f"--match={planned.match}", "--", planned.url] if planned.url else []
    return _follow(start(["erase", "--yes", *chosen]))


def _planned() -> Erasure:
    url, match = field("url"), None
    if url:
        if field("match") not in ("", *Match):
            raise UsageError(_("Choose what the address stands for from the list."))
        views, serve = console().views, console().settings.serve
        match = Match(field("match")) if field("match") else None
        url, match = resolve_address(views.unrestricted, serve, url, match)
    return planning.plan(
        console().storage,
        url or None,
        reason=field("reason"),
        author=current_user().name,
        match=match,
        crawl=field("crawl") or None,
        since=field("from") or None,
        until=field("to") or None,
    )


@pages.post("/erasures/finish")
@requires(Role.ADMIN)
def finish() -> ResponseReturnValue:
    return _follow(start(["erasures", "finish", erasures.get(console().storage, field("id")).id]))


@pages.post("/erasures/allow")
@requires(Role.ADMIN)
def allow() -> ResponseReturnValue:
    arguments = ["erasures", "allow", f"--reason={field('grounds')}", "--", field("id")]
    return run_command(arguments, listing, ".listing")


@pages.get("/compact")
@requires(Role.ADMIN)
def compaction() -> str:
    command = console().commands.last(["compact"])
    return render_template("compaction.html", command=command, is_previewed=_is_preview(command))


@pages.post("/compact")
@requires(Role.ADMIN)
def compact() -> ResponseReturnValue:
    last = console().commands.last(["compact"])
    if last and last.is_running:
        return form_error(_("A compaction is already running. Wait for it to end."), compaction)
    start(["compact"] if field("confirmed") and _is_preview(last) else ["compact", _DRY_RUN])
    return redirect(url_for(".compaction"), 303)


def _is_preview(command: ConsoleCommand | None) -> bool:
    return command is not None and _DRY_RUN in command.arguments and command.exit_status in (0, 1)


def _follow(command: ConsoleCommand) -> ResponseReturnValue:
    return redirect(url_for("command_history.command", command_id=command.id), 303)
