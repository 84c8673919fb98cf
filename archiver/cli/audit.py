"""`archiver audit`."""

from dataclasses import asdict
from itertools import islice
from typing import Annotated

import typer

from archiver.cli.context import AsJson, Since, Until, open_archive
from archiver.cli.output import print_json, print_table, say
from archiver.model.dates import parse_range, readable
from archiver.storage.audit_search import AuditFilter, entries


def audit(
    context: typer.Context,
    text: Annotated[str, typer.Argument(help="Only entries that hold this text.")] = "",
    user: Annotated[str, typer.Option(metavar="NAME", help="Only what this person did.")] = "",
    since: Since = None,
    until: Until = None,
    limit: Annotated[int, typer.Option(min=0, metavar="N", help="At most; 0 for all.")] = 100,
    as_json: AsJson = False,
) -> None:
    """Show who did what, newest first: sign-ins, the console's forms, and commands.

    Commands that only read are not recorded. Times are in UTC.
    """
    storage = open_archive(context).storage
    found = filter(AuditFilter(user, text).admits, entries(storage, *parse_range(since, until)))
    shown = islice(found, limit or None)
    if as_json:
        for entry in shown:
            print_json(asdict(entry) | {"timestamp": entry.timestamp})
    elif rows := [
        (readable(e.timestamp), e.who or None, e.via, e.outcome, f"{e.action} {e.subject}")
        for e in shown
    ]:
        print_table(("Time", "Who", "Via", "Outcome", "What"), rows)
    else:
        say("No entries.")
    if next(found, None):
        say("There are older entries. To see all, add --limit 0.")
