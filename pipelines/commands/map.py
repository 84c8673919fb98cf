"""`archiver map`."""

from pathlib import Path
from typing import Annotated

import typer

from archiver.cli.context import AsJson, CrawlFilter, Since, Until, open_archive
from archiver.cli.output import counted, plain, say
from archiver.model.capture import Selection
from archiver.urls import Match
from pipelines import map
from pipelines.executor import Executor
from pipelines.map.results import open_results

_FAILURES_SHOWN = 20


def map_captures(
    context: typer.Context,
    function: Annotated[str, typer.Argument(metavar="FILE.py:FUNCTION", show_default=False)],
    crawl: CrawlFilter = None,
    types: Annotated[
        list[str] | None,
        typer.Option("--type", metavar="TYPE", help="Only this type: text/html, image or pdf."),
    ] = None,
    site: Annotated[
        str | None, typer.Option(metavar="HOST", help="Only this site and those under it.")
    ] = None,
    status: Annotated[int | None, typer.Option(help="Only this HTTP status.")] = None,
    since: Since = None,
    until: Until = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="A .jsonl or .parquet file to write."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run a Python function over every capture, and write what it yields as JSON lines.

    \b
    def titles(capture):
        yield {"url": capture.url, "title": capture.title}

    A capture has url, timestamp, status, mime, site, crawl, headers, body, title, text, language
    and links. One on which the function raises is reported, and the job goes on.
    """
    archive = open_archive(context)
    program = map.MapProgram.from_argument(function)
    selection = Selection.typed(site, match=Match.DOMAIN, since=since, until=until, crawl=crawl)
    capture_filter = map.MapFilter(
        selection, tuple(t.lower().strip("/ ") for t in types or ()), status
    )
    executor = Executor(archive.storage, archive.settings.compute)
    captures = results = failures = 0
    with open_results(output) as lines:
        for batch in map.map_captures(executor, archive.settings.index, program, capture_filter):
            lines.writelines(f"{line}\n" for line in batch.lines)
            for url, timestamp, error in batch.failures[: max(_FAILURES_SHOWN - failures, 0)]:
                say(plain(f"{timestamp} {url}: {error}"))
            captures += batch.captures
            results += len(batch.lines)
            failures += len(batch.failures)
        if captures and failures == captures:
            say(f"The function raised on every capture, {captures:,} in all. Nothing was written.")
            raise typer.Exit(1)
    raised = f" The function raised on {failures:,}." if failures else ""
    say(f"{counted(results, 'result')} from {counted(captures, 'capture')}.{raised}")
