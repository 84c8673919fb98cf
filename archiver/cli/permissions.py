"""`archiver permissions`."""

from typing import Annotated

import typer

from archiver.access import permissions as stored
from archiver.cli.context import AsJson, MatchOption, open_archive
from archiver.cli.output import plain, print_json, print_table, say
from archiver.cli.rules import Author
from archiver.model.dates import readable
from archiver.model.rules import AccessRule
from archiver.ops.takedown import describe, rules_despite

permissions = typer.Typer()


@permissions.callback(invoke_without_command=True)
def show(
    context: typer.Context,
    withdrawn: Annotated[bool, typer.Option("--all", help="List withdrawn ones too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Open sites whose owners have given permission, in an archive kept to a reading room.

    With no subcommand, list the permissions. One never overrides a takedown or an embargo.
    """
    if context.invoked_subcommand:
        return
    every = open_archive(context).rulebook.permissions()
    shown = [each for each in every if withdrawn or not each.lifted]
    if as_json:
        for each in shown:
            print_json(each)
    elif shown:
        headings = "Permission", "Opens", "Given by", "On", "Recorded by", "Reason"
        print_table(headings, list(map(_row, shown)))
    else:
        say("No permissions. To add one: archiver permissions add SITE --by NAME --reason TEXT")


@permissions.command()
def add(
    context: typer.Context,
    site: Annotated[str, typer.Argument(help="example.pt, *.example.pt, or a folder or page.")],
    by: Annotated[str, typer.Option(metavar="NAME", help="Who gave it, for the owner.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Such as the letter's reference.")],
    on: Annotated[
        str | None, typer.Option(metavar="DATE", help="The day it was given; else today.")
    ] = None,
    match: MatchOption = None,
    author: Author = None,
    as_json: AsJson = False,
) -> None:
    """Record an owner's permission. The site is public at once, at all its dates."""
    archive = open_archive(context)
    rulebook = archive.rulebook
    granted = stored.grant(
        rulebook, site, permitted_by=by, reason=reason, match=match, permitted_on=on, author=author
    )
    if as_json:
        print_json(granted)
    else:
        print(plain(f"Permission {granted.id} opens {describe(granted)}."))
    if not any(rule.legal_deposit and not rule.lifted for rule in rulebook.rules()):
        say("No rule keeps the whole archive to a reading room, so this changes nothing now.")
    for rule in rules_despite(rulebook, granted):
        say(plain(f"Rule {rule.id} still hides {describe(rule)}."))


@permissions.command()
def withdraw(
    context: typer.Context,
    site: Annotated[str, typer.Argument(help="The site, or the permission's id.")],
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why.")] = None,
    author: Author = None,
) -> None:
    """Withdraw a permission, at once. It stays on record: see `permissions --all`."""
    for each in stored.withdraw(open_archive(context).rulebook, site, reason=reason, author=author):
        print(plain(f"Withdrew permission {each.id}, which opened {describe(each)}."))


def _row(each: AccessRule) -> tuple[str | None, ...]:
    reason = each.reason
    if each.lifted:
        why = f": {each.lifted_reason}" if each.lifted_reason else ""
        reason += f" (withdrawn {readable(each.lifted)} by {each.lifted_by}{why})"
    return each.id, describe(each), each.permitted_by, each.permitted_on, each.author, reason
