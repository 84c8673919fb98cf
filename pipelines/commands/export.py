"""`archiver export`."""

from pathlib import Path
from typing import Annotated

import typer

from archiver.cli.context import AsJson, CrawlFilter, MatchOption, Since, Until, open_archive
from archiver.cli.output import byte_size, counted, plain, print_json, say, suggestion
from archiver.errors import UsageError
from pipelines import export as extracts
from pipelines import indexing
from pipelines.export import ExportFilter, ExportFormat


def export(
    context: typer.Context,
    output: Annotated[
        Path,
        typer.Option(
            "-o",
            "--output",
            metavar="FILE",
            help="Its ending says what to write: .warc.gz, .warc, .wacz, .cdxj (an index) or "
            ".jsonl (texts).",
        ),
    ],
    urls: Annotated[
        list[str] | None, typer.Argument(metavar="[URL]...", help="Without any, every URL.")
    ] = None,
    match: MatchOption = None,
    url_list: Annotated[
        Path | None, typer.Option("--urls", metavar="FILE", help="A list or CSV file of URLs.")
    ] = None,
    crawl: CrawlFilter = None,
    since: Since = None,
    until: Until = None,
    query: Annotated[
        str | None, typer.Option(metavar="Q", help="Only the pages that this search finds.")
    ] = None,
    form: Annotated[
        ExportFormat | None,
        typer.Option("--format", help="What to write, whatever the file's ending."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write an extract that stands alone, leaving out what access rules hide.

    A revisit whose original is outside the extract is written as a full response.
    """
    archive = open_archive(context)
    typed = [*(urls or ()), *(_listed(url_list) if url_list else ())]
    if match and not typed:
        raise UsageError("--match says how much a URL stands for. Give the URL too.")
    wanted = ExportFilter(
        urls=tuple(typed), match=match, crawl=crawl, since=since, until=until, query=query
    )
    if query is not None and (waiting := indexing.pending(archive)):
        index = suggestion(archive, "index")
        say(f"The search leaves out {counted(waiting, 'file')} not yet indexed. To mend: {index}")
    counts = extracts.export(archive, wanted, output, form)
    for line in counts.unreadable:
        say(plain(line))
    size = byte_size(output.stat().st_size)
    say(f"Wrote {counted(counts.captures, 'capture')} to {output} ({size}).")
    if counts.restored:
        say(
            f"Written in full, since the original is outside: {counted(counts.restored, 'revisit')}."
        )
    if counts.waiting:
        say(f"Left out, since the original is not archived: {counted(counts.waiting, 'revisit')}.")
    if as_json:
        print_json(counts)
    if counts.unreadable:
        raise typer.Exit(1)


def _listed(path: Path) -> list[str]:
    urls, skipped = extracts.read_urls(path)
    if skipped:
        numbers = ", ".join(map(str, skipped[:20])) + (", ..." if len(skipped) > 20 else "")
        say(f"{path}: no URL on {counted(len(skipped), 'line')} ({numbers}).")
    return urls
