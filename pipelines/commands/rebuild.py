"""`archiver rebuild`."""

from typing import Annotated

import typer

from archiver.cli.context import AsJson, open_archive
from archiver.cli.output import counted, plain, print_json, say, suggestion
from archiver.errors import Unavailable
from pipelines.commands.index import ProgressLines, index_and_report
from pipelines.preservation.rebuild import drop_indexes, rebuild_catalog


def rebuild(
    context: typer.Context,
    no_index: Annotated[
        bool,
        typer.Option("--no-index", help="Remake the catalog, and leave the rest to `index`."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Make the catalog, the tables and search again from archive.toml and the store alone.

    A replica serves for whatever the store lacks. No stored file is changed, and unfinished crawls
    keep their queues. It can be stopped and run again.
    """
    archive = open_archive(context)
    rebuilt = rebuild_catalog(archive, ProgressLines())
    for problem in rebuilt.problems:
        say(plain(problem))
    say(
        f"Rebuilt the catalog: {counted(rebuilt.crawls, 'crawl')}, "
        f"{counted(rebuilt.files, 'file')}, {counted(rebuilt.captures, 'capture')}, "
        f"{counted(rebuilt.rules, 'access rule')}."
    )
    if as_json:
        print_json(rebuilt)
    repair = suggestion(archive, "verify", "--repair")
    if rebuilt.used_replica:
        say(f"A replica serves for what the store lacks. To fill the store again: {repair}")
    try:
        drop_indexes(archive)
    except Unavailable as error:
        raise Unavailable(
            f"{error}\nThe catalog is rebuilt, and captures can be read. The tables and search are "
            "not. If the store is gone for good, set store.url to a replica and rebuild again."
        ) from None
    is_damaged = not no_index and index_and_report(archive).damaged
    if rebuilt.problems or is_damaged:
        say(f"Not everything could be read. Mend with `{repair}`, then rebuild again.")
        raise typer.Exit(1)
