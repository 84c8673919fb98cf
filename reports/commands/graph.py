"""`archiver graph`."""

from enum import StrEnum
from typing import Annotated

import typer

from archiver.cli.context import open_archive
from archiver.cli.output import say
from archiver.errors import UsageError
from archiver.userfiles.spreadsheet import write_csv
from reports.commands.options import LatestCrawl, Output, TextsOnly, Tlds, check_output, writing
from reports.common import crawls, site_graph
from reports.common.contents import ContentFilter


class GraphFormat(StrEnum):
    CSV = "csv"
    GRAPHML = "graphml"


def graph(
    context: typer.Context,
    crawl: LatestCrawl = None,
    output: Output = None,
    chosen: Annotated[
        GraphFormat | None, typer.Option("--format", help="Else by the file's ending; else CSV.")
    ] = None,
    nodes: Annotated[
        bool,
        typer.Option("--nodes", help="As CSV, write the sites and their ranks, not the links."),
    ] = False,
    texts_only: TextsOnly = False,
    tlds: Tlds = None,
) -> None:
    """Write the graph of links between a crawl's sites, as CSV or GraphML."""
    check_output(output)
    ending = output.suffix.lower().removeprefix(".") if output else ""
    if not chosen and ending not in ("", *GraphFormat):
        raise UsageError(f"End {output} in .csv or .graphml, or say which with --format.")
    archive, narrowing = open_archive(context), ContentFilter.typed(texts_only, tlds or ())
    subject = crawls.named_or_latest(archive.tables, crawl, None)
    with site_graph.open_graph(archive.tables, subject, narrowing) as db, writing(output) as out:
        if (chosen or ending) == GraphFormat.GRAPHML:
            site_graph.write_graphml(db, out)
        else:
            listing = site_graph.NODES if nodes else site_graph.EDGES
            write_csv(out, listing.columns, listing.rows(db))
    for note in crawls.index_notes(archive.storage, [subject]):
        say(f"Note: {note}")
