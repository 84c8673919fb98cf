"""`archiver edit-crawl`."""

from typing import Annotated

import typer

from archiver.cli.context import open_archive
from archiver.cli.output import say
from pipelines.relabel import relabel


def edit_crawl(
    context: typer.Context,
    crawl: Annotated[str, typer.Argument(metavar="CRAWL", help="Its name now.")],
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="A new name.")] = None,
    series: Annotated[str | None, typer.Option(metavar="NAME", help="A new series.")] = None,
) -> None:
    """Correct a crawl's name or series. No WARC file is touched, and nothing is indexed again."""
    changed = relabel(open_archive(context), crawl, name=name, series=series)
    say(f"The crawl is now {changed.name}, in the series {changed.series}.")
