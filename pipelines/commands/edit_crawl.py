"""`archiver edit-crawl`."""

from typing import Annotated

import typer

from archiver.cli.context import open_archive
from archiver.cli.output import counted, say
from archiver.errors import UsageError
from archiver.ops.drop_queue import drop_queue
from pipelines.ingest.edit_crawl import relabel


def edit_crawl(
    context: typer.Context,
    crawl: Annotated[str, typer.Argument(metavar="CRAWL", help="Its name now.")],
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="A new name.")] = None,
    series: Annotated[str | None, typer.Option(metavar="NAME", help="A new series.")] = None,
    drop: Annotated[
        bool,
        typer.Option("--drop-queue", help="Forget its queued URLs. It cannot then be resumed."),
    ] = False,
) -> None:
    """Correct a crawl's name or series, or drop the queue of one that was left unfinished.

    No WARC file is touched, and nothing is indexed again.
    """
    if name is None and series is None and not drop:
        raise UsageError("Say what to change: --name, --series or --drop-queue.")
    archive = open_archive(context)
    if drop:
        queued = drop_queue(archive.storage, archive.storage.crawl(crawl))
        say(f"Dropped {counted(queued, 'queued URL')}. The crawl's captures and log are kept.")
    if name is not None or series is not None:
        changed = relabel(archive.storage, crawl, name=name, series=series)
        say(f"The crawl is now {changed.name}, in the series {changed.series}.")
