"""The reading rooms, what is listed outside them, and owners' permissions."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from replay.console.auth import operator
from replay.console.context import console, field, options, run_command

pages = Blueprint("legal_deposit", __name__)


@pages.get("/deposit")
def overview() -> str:
    rulebook = console().views.rulebook()
    rooms = [rule for rule in rulebook.rules() if rule.networks and not rule.lifted]
    permissions = rulebook.permissions()[::-1]
    return render_template(
        "deposit.html",
        rooms=sorted(rooms, key=lambda rule: not rule.legal_deposit),
        in_force=[each for each in permissions if not each.lifted],
        withdrawn=[each for each in permissions if each.lifted],
    )


@pages.post("/deposit/titles")
def titles() -> ResponseReturnValue:
    choice = "--show" if field("listed") else "--hide"
    return run_command(["titles", choice, "--", field("rule")], overview, ".overview")


@pages.post("/deposit/permissions")
def permit() -> ResponseReturnValue:
    given = options("by", "reason", "on", "match")
    arguments = ["permissions", "add", f"--author={operator()}", *given, "--", field("site")]
    return run_command(arguments, overview, ".overview")


@pages.post("/deposit/withdraw")
def withdraw() -> ResponseReturnValue:
    reason = [f"--reason={field('grounds')}"] if field("grounds") else []
    arguments = ["permissions", "withdraw", f"--author={operator()}", *reason]
    return run_command([*arguments, "--", field("permission")], overview, ".overview")
