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
    """The file formats of a graph."""

    CSV = "csv"
    GRAPHML = "graphml"


def graph(
    context: typer.Context,
    crawl: LatestCrawl = None,
    output: Output = None,
    graph_format: Annotated[
        GraphFormat | None, typer.Option("--format", help="Else by the file's extension; else CSV.")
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
    suffix = output.suffix.lower().removeprefix(".") if output else ""
    if not graph_format and suffix not in ("", *GraphFormat):
        raise UsageError(f"End {output} in .csv or .graphml, or say which with --format.")
    archive, content_filter = open_archive(context), ContentFilter.typed(texts_only, tlds or ())
    subject = crawls.named_or_latest(archive.tables, crawl, None)
    with (
        site_graph.open_graph(archive.tables, subject, content_filter) as db,
        writing(output) as out,
    ):
        if (graph_format or suffix) == GraphFormat.GRAPHML:
            site_graph.write_graphml(db, out)
        else:
            table = site_graph.NODES if nodes else site_graph.EDGES
            write_csv(out, table.columns, table.rows(db))
    for note in crawls.index_notes(archive.storage, [subject]):
        say(f"Note: {note}")
