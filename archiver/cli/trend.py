"""`archiver trend`."""

import sys
from typing import Annotated

import typer

from archiver.cli.context import AsJson, Since, Until, open_archive
from archiver.cli.output import print_json, print_table, say
from archiver.errors import NotArchived
from archiver.search import TrendInterval
from archiver.userfiles.spreadsheet import write_csv


def trend(
    context: typer.Context,
    terms: Annotated[list[str], typer.Argument(help="Queries to compare, one an argument.")],
    by: Annotated[TrendInterval, typer.Option(help="The length of a period.")] = TrendInterval.YEAR,
    series: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only the crawls of this series.")
    ] = None,
    since: Since = None,
    until: Until = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Write CSV.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show how many of each period's pages match each query, and their share of that period."""
    archive = open_archive(context)
    known = sorted({crawl.series for crawl in archive.storage.crawls()})
    if series and series not in known:
        raise NotArchived(
            f"There is no series {series!r}. There are: {', '.join(known) or 'none'}."
        )
    found = archive.unrestricted.search.trend(
        terms, by=by, series=series, since=since, until=until, exact=True
    )
    headings = ("period", "term", "pages", "total", "share")
    rows = [
        (point.period, term, pages, point.total, share)
        for point in found.points
        for term, pages, share in zip(found.terms, point.pages, point.shares, strict=True)
    ]
    if as_json:
        for row in rows:
            print_json(dict(zip(headings, row, strict=True)))
    elif as_csv:
        write_csv(sys.stdout, headings, rows)
    elif rows:
        print_table(headings, ((*row[:-1], f"{row[-1]:.2%}") for row in rows))
    else:
        say("No pages were seen in that time.")
