"""`archiver compact`."""

from typing import Annotated

import typer

from archiver.cli.context import AsJson, open_archive
from archiver.cli.output import byte_size, counted, plain, print_json, say
from pipelines import indexing, rewriting
from pipelines.commands.index import ProgressLines, index_and_report


def compact(
    context: typer.Context,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Work out the saving, and change nothing.")
    ] = False,
    no_index: Annotated[bool, typer.Option("--no-index", help="Do not index afterwards.")] = False,
    as_json: AsJson = False,
) -> None:
    """Turn duplicates in the stored files into revisits. Every capture replays as before.

    Each file with duplicates is replaced, so it is no longer the file that was imported. It can be
    stopped and run again.
    """
    archive = open_archive(context)
    result = rewriting.compact(archive.storage, ProgressLines(), dry_run=dry_run)
    if as_json:
        print_json(result)
    elif result.revisits:
        print(
            f"{counted(result.revisits, 'duplicate')} in {counted(result.files, 'file')} "
            f"{'would become' if dry_run else 'became'} revisits: "
            f"{byte_size(result.bytes_before)} before, {byte_size(result.bytes_after)} after."
        )
    else:
        print("No record can be turned into a revisit.")
    for count, why in (
        (result.arc_files, "ARC has no revisits"),
        (result.in_place_files, "a file imported in place is never changed"),
    ):
        if count:
            say(f"Duplicates stay in {counted(count, 'file')}, since {why}.")
    for problem in result.problems:
        say(plain(problem))
    if dry_run:
        say("Nothing was changed.")
    elif not no_index and indexing.pending(archive.storage.catalog):
        index_and_report(archive)
    if result.problems:
        raise typer.Exit(1)
