"""`archiver report`."""

from pathlib import Path
from typing import Annotated

import typer

from archiver.archive import Archive
from archiver.cli.context import AsJson, open_archive
from archiver.cli.output import counted, print_json, print_table, say
from archiver.errors import UsageError
from archiver.model import dates
from reports.commands.options import LatestCrawl, TextsOnly, Tlds, check_output, writing
from reports.common import crawls as selection
from reports.common.contents import ContentFilter
from reports.common.model import Report
from reports.render import published
from reports.render.text import print_summary, save_tables

report = typer.Typer(
    help="Report on the web, its decay, or a crawl.", no_args_is_help=True, rich_markup_mode=None
)

Page = Annotated[
    Path | None,
    typer.Option("-o", "--output", metavar="FILE.html", help="Write a page with charts."),
]
Csv = Annotated[
    Path | None, typer.Option("--csv", metavar="DIR", help="Write each table as a CSV file there.")
]
Publish = Annotated[
    bool, typer.Option("--publish", help="Keep the page in the store, for the portal to show.")
]
SeriesOption = Annotated[
    str | None, typer.Option("--series", metavar="NAME", help="This series; domain by default.")
]


@report.command()
def web(
    context: typer.Context,
    crawl: LatestCrawl = None,
    series: SeriesOption = None,
    against: Annotated[
        str | None, typer.Option(metavar="NAME", help="Show another crawl's figures beside them.")
    ] = None,
    texts_only: TextsOnly = False,
    tlds: Tlds = None,
    output: Page = None,
    csv: Csv = None,
    publish: Publish = False,
    as_json: AsJson = False,
) -> None:
    """Describe a crawl's sites, contents, languages, duplicates, links and quality."""
    from reports.web.report import web_report

    archive = _open(context, output, csv)
    content_filter = ContentFilter.typed(texts_only, tlds or ())
    other = selection.named(archive.storage, against) if against else None
    subject = selection.named_or_latest(archive.tables, crawl, series)
    scope, limits = archive.settings.scope, archive.settings.crawl
    result = web_report(archive.tables, scope, limits, subject, content_filter, other)
    _write_report(archive, result, output, csv, publish, as_json)


@report.command()
def persistence(
    context: typer.Context,
    crawls: Annotated[
        list[str] | None,
        typer.Option(
            "--crawl",
            metavar="NAME",
            help="Compare only these, complete or not: give it for each. "
            "Given once, it means that crawl and those before it in its series.",
        ),
    ] = None,
    series: SeriesOption = None,
    interval: Annotated[
        float | None,
        typer.Option(metavar="DAYS", help="Plan for this interval; else the series' usual one."),
    ] = None,
    texts_only: TextsOnly = False,
    tlds: Tlds = None,
    output: Page = None,
    csv: Csv = None,
    publish: Publish = False,
    as_json: AsJson = False,
) -> None:
    """Model how fast URLs, sites and contents disappear, from the crawls of one series."""
    from reports.persistence.report import persistence_report

    archive = _open(context, output, csv)
    content_filter = ContentFilter.typed(texts_only, tlds or ())
    result = persistence_report(
        archive.tables,
        series=series,
        names=crawls or (),
        content_filter=content_filter,
        interval=interval,
    )
    _write_report(archive, result, output, csv, publish, as_json)


@report.command()
def crawl(
    context: typer.Context,
    name: Annotated[
        str | None, typer.Option("--crawl", metavar="NAME", help="This crawl; else the latest.")
    ] = None,
    site: Annotated[
        str | None, typer.Option(metavar="HOST", help="List every request to this site.")
    ] = None,
    output: Page = None,
    csv: Csv = None,
    publish: Publish = False,
    as_json: AsJson = False,
) -> None:
    """Show a crawl's progress, outcomes and savings, and the sites that need attention."""
    from reports.crawl.report import crawl_report, site_report

    archive = _open(context, output, csv)
    if site is None:
        result = crawl_report(
            archive.tables, selection.named_or_last_started(archive.storage, name)
        )
    elif publish:
        raise UsageError("A report on one site is for its webmaster. Write it with -o FILE.html.")
    else:
        result = site_report(archive.tables, site, archive.storage.crawl(name) if name else None)
    _write_report(archive, result, output, csv, publish, as_json)


@report.command("list")
def list_published(context: typer.Context, as_json: AsJson = False) -> None:
    """List the published reports."""
    entries = published.published(open_archive(context).storage.stores)
    if as_json:
        for entry in entries:
            print_json(entry)
    elif entries:
        rows = ((entry.name, dates.readable(entry.date)[:10], entry.title) for entry in entries)
        print_table(("Name", "Date", "Title"), rows)
    else:
        say("No report is published. To publish one, add --publish to it.")


@report.command()
def withdraw(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="As `archiver report list` shows it.")],
) -> None:
    """Take a published report off the portal."""
    published.withdraw(open_archive(context).storage.stores, name)
    say(f"Withdrew {name}.")


def _open(context: typer.Context, output: Path | None, csv: Path | None) -> Archive:
    """A report can take minutes, so check the output paths first."""
    if output and output.suffix.lower() in (".csv", ".json", ".pdf"):
        raise UsageError(
            "-o writes an HTML page, which a browser prints as PDF. "
            "For tables use --csv DIR, and for JSON use --json."
        )
    check_output(output)
    if csv and csv.exists() and not csv.is_dir():
        raise UsageError(f"--csv takes a folder, and {csv} is a file.")
    return open_archive(context)


def _write_report(
    archive: Archive,
    result: Report,
    output: Path | None,
    csv: Path | None,
    publish: bool,
    as_json: bool,
) -> None:
    if as_json:
        print_json(result.values)
    elif not (output or csv or publish):
        print_summary(result)
        return
    if csv:
        say(f"Wrote {counted(len(save_tables(result, csv)), 'table')} in {csv}.")
    if output or publish:
        from reports.render.page import page

        accent = archive.settings.portal.accent
        if output:
            with writing(output) as file:
                file.write(page(result, accent, is_public=False))
        if publish:
            html = page(result, accent, is_public=True)
            published.publish(archive.storage.writable_stores(), result, html)
            say(f"Published as {result.name}.")
    for note in result.notes:
        say(f"Note: {note}")
