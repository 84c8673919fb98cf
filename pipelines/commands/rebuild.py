"""`archiver rebuild`."""

from typing import Annotated

import typer

from archiver.cli.context import AsJson, open_archive
from archiver.cli.output import counted, plain, print_json, say, suggestion
from archiver.errors import Unavailable
from archiver.ops.erasure import remaining
from pipelines import indexing
from pipelines.commands.index import ProgressLines, index_and_report
from pipelines.executor import Executor
from pipelines.preservation.rebuild import rebuild_catalog


def rebuild(
    context: typer.Context,
    no_index: Annotated[
        bool,
        typer.Option("--no-index", help="Rebuild the catalog, and leave the rest to `index`."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Rebuild the catalog, the tables and search from archive.toml and the store alone.

    What the store lacks is read from a replica. No stored file is changed, and unfinished
    crawls keep their queues. It can be stopped and run again.
    """
    archive = open_archive(context)
    result = rebuild_catalog(Executor(archive.storage, archive.settings.compute), ProgressLines())
    for problem in result.problems:
        say(plain(problem))
    say(
        f"Rebuilt the catalog: {counted(result.crawls, 'crawl')}, "
        f"{counted(result.files, 'file')}, {counted(result.captures, 'capture')}, "
        f"{counted(result.rules, 'access rule')}."
    )
    if as_json:
        print_json(result)
    for erasure in remaining(archive.storage):
        finish = suggestion(archive, "erasures", "finish", erasure.id)
        say(f"An erasure was interrupted, or a backup has undone it. To finish it: {finish}")
        # The catalog no longer lists the pages whose vectors it had yet to delete.
        indexing.clear_vectors(archive.root)
    repair = suggestion(archive, "verify", "--repair")
    if result.used_replica:
        say(f"A replica serves for what the store lacks. To fill the store again: {repair}")
    try:
        indexing.forget(archive.storage)
        indexing.clear_search(archive.root, archive.settings.search)
    except Unavailable as error:
        raise Unavailable(
            f"{error}\nThe catalog is rebuilt, and captures can be read. The tables and search are "
            "not. If the store is gone for good, set store.url to a replica and rebuild again."
        ) from None
    is_damaged = not no_index and index_and_report(archive).damaged
    if result.problems or is_damaged:
        say(f"Not everything could be read. Repair with `{repair}`, then rebuild again.")
        raise typer.Exit(1)
