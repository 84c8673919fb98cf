"""`archiver nominations`."""

from dataclasses import asdict, replace
from typing import Annotated

import typer

from archiver.cli.context import AsJson, open_archive
from archiver.cli.output import counted, plain, print_json, print_table, say
from archiver.errors import UsageError
from archiver.model.collection import MAX_NOTE, CuratedCollection, SeedScope, seed_key
from archiver.model.dates import readable
from archiver.model.nomination import NominationState
from archiver.model.staff import Author
from archiver.storage import collections
from archiver.storage import nominations as stored
from spiders.seeds.curated import SeedDetails, with_seeds
from spiders.seeds.lists import parse_seed

nominations = typer.Typer()


@nominations.callback(invoke_without_command=True)
def listing(
    context: typer.Context,
    decided: Annotated[bool, typer.Option("--decided", help="List the latest decisions.")] = False,
    as_json: AsJson = False,
) -> None:
    """Decide on the sites that the public has proposed on the portal.

    With no subcommand, list those that wait.
    """
    if context.invoked_subcommand:
        return
    known = stored.load(open_archive(context).storage)
    shown = known.decided if decided else known.waiting
    if as_json:
        for each in shown:
            print_json(asdict(each))
    elif shown:
        print_table(
            ("id", "received", "state", "collection", "address", "reason"),
            (
                (n.id, readable(n.received)[:10], n.state, n.collection or None, n.url, n.reason)
                for n in shown
            ),
        )
    else:
        say("No nomination has been decided." if decided else "No nomination is waiting.")


@nominations.command()
def accept(
    context: typer.Context,
    nomination_id: Annotated[str, typer.Argument(metavar="ID")],
    collection: Annotated[
        str | None, typer.Option(metavar="NAME", help="Needed unless the visitor chose one.")
    ] = None,
    scope: Annotated[
        SeedScope | None, typer.Option(help="Else the site, folder or page that it names.")
    ] = None,
) -> None:
    """Make a nominated address a seed of a collection."""
    storage = open_archive(context).storage
    found = stored.waiting(stored.load(storage), nomination_id)
    if not (name := collection or found.collection):
        raise UsageError("The visitor chose no collection. Name one with --collection.")
    if not (seed := parse_seed(found.url)):
        raise UsageError(plain(f"{found.url} cannot be a seed. Decline it."))
    note = f"Nominated on {readable(found.received)[:10]}. {found.reason}"[:MAX_NOTE]
    details = SeedDetails(scope, note=note)

    def change(old: CuratedCollection) -> CuratedCollection:
        # A seed that the collection has already keeps its spelling and its curator's note.
        if seed_key(seed.url) in (seed_key(each.url) for each in old.seeds):
            known = old.seed(seed.url)
            widened = SeedDetails(scope).applied_to(known)
            return replace(old, seeds=tuple(widened if s == known else s for s in old.seeds))
        return with_seeds(old, [(seed, details)])

    # The seed comes first, so that a failure between the two steps leaves it waiting.
    changed = collections.update(storage, name, change)
    author = Author.of_process().name
    stored.decide(storage, [found.id], NominationState.ACCEPTED, author, collection=changed.name)
    say(plain(f"{found.url} is a seed of {changed.name}, from its next crawl on."))


@nominations.command()
def decline(
    context: typer.Context,
    ids: Annotated[list[str], typer.Argument(metavar="ID...")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why, for the record.")] = "",
) -> None:
    """Decline nominations."""
    storage, author = open_archive(context).storage, Author.of_process().name
    stored.decide(storage, ids, NominationState.DECLINED, author, remark=reason)
    say(f"Declined {counted(len(set(ids)), 'nomination')}.")
