"""`archiver report`."""

from pathlib import Path
from typing import Annotated

import typer

from archiver.cli.context import AsJson, open_archive
from archiver.cli.output import print_json, print_table, say
from archiver.errors import UsageError
from archiver.model import dates
from archiver.model.rules import Visitor
from archiver.storage.audit import audit
from archiver.translation.language import SOURCE
from reports.commands.options import LatestCrawl, TextsOnly, Tlds
from reports.commands.outputs import ReportOutputs
from reports.common import crawls as selection
from reports.common.contents import ContentFilter
from reports.render import published

report = typer.Typer(
    help="Report on the web, its decay, a crawl, or the archive.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Page = Annotated[
    Path | None,
    typer.Option("-o", "--output", metavar="FILE.html", help="Write a page with charts."),
]
Csv = Annotated[
    Path | None, typer.Option("--csv", metavar="DIR", help="Write each table as a CSV file there.")
]
Xlsx = Annotated[
    Path | None, typer.Option(metavar="FILE.xlsx", help="Write a spreadsheet with all its tables.")
]
LanguageOption = Annotated[
    str, typer.Option("--language", metavar="CODE", help="Write it in this language, such as pt.")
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
    xlsx: Xlsx = None,
    language: LanguageOption = SOURCE,
    publish: Publish = False,
    as_json: AsJson = False,
) -> None:
    """Describe a crawl's sites, contents, languages, duplicates, links and quality."""
    from reports.web.report import web_report

    archive = open_archive(context)
    outputs = ReportOutputs.checked(archive, output, csv, xlsx, language, publish, as_json)
    content_filter = ContentFilter.typed(texts_only, tlds or ())
    other = selection.named(archive.storage, against) if against else None
    subject = selection.named_or_latest(archive.tables, crawl, series)
    scope, limits = archive.settings.scope, archive.settings.crawl
    result = web_report(archive.tables, scope, limits, subject, content_filter, other)
    outputs.write(result)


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
    xlsx: Xlsx = None,
    language: LanguageOption = SOURCE,
    publish: Publish = False,
    as_json: AsJson = False,
) -> None:
    """Model how fast URLs, sites and contents disappear, from the crawls of one series."""
    from reports.persistence.report import persistence_report

    archive = open_archive(context)
    outputs = ReportOutputs.checked(archive, output, csv, xlsx, language, publish, as_json)
    content_filter = ContentFilter.typed(texts_only, tlds or ())
    result = persistence_report(
        archive.tables,
        series=series,
        names=crawls or (),
        content_filter=content_filter,
        interval=interval,
    )
    outputs.write(result)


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
    xlsx: Xlsx = None,
    language: LanguageOption = SOURCE,
    publish: Publish = False,
    as_json: AsJson = False,
) -> None:
    """Show a crawl's progress, outcomes and savings, and the sites that need attention."""
    from reports.crawl.report import crawl_report, site_report

    archive = open_archive(context)
    outputs = ReportOutputs.checked(archive, output, csv, xlsx, language, publish, as_json)
    if site is None:
        result = crawl_report(
            archive.tables, selection.named_or_last_started(archive.storage, name)
        )
    elif publish:
        raise UsageError("A report on one site is for its webmaster. Write it with -o FILE.html.")
    else:
        result = site_report(archive.tables, site, archive.storage.crawl(name) if name else None)
    outputs.write(result)


@report.command()
def iso14873(
    context: typer.Context,
    year: Annotated[
        int | None,
        typer.Option(min=1990, max=9999, metavar="YYYY", help="This year; else the whole archive."),
    ] = None,
    output: Page = None,
    csv: Csv = None,
    xlsx: Xlsx = None,
    language: LanguageOption = SOURCE,
    publish: Publish = False,
    as_json: AsJson = False,
) -> None:
    """Give the statistics and quality indicators of ISO/TR 14873, for a yearly return."""
    from reports.iso14873.report import iso14873_report

    archive = open_archive(context)
    outputs = ReportOutputs.checked(archive, output, csv, xlsx, language, publish, as_json)
    public = archive.rulebook.access_filter(Visitor())
    outputs.write(iso14873_report(archive.tables, archive.settings.scope.tlds, public, year))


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
    storage = open_archive(context).storage
    published.withdraw(storage.stores, name)
    audit(storage, "report withdraw", name)
    say(f"Withdrew {name}.")
