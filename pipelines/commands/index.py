"""`archiver index`."""

import sys
import time
from typing import Annotated

import typer

from archiver.archive import Archive
from archiver.cli.context import AsJson, open_archive
from archiver.cli.output import counted, plain, print_json, say, suggestion
from pipelines import indexing
from pipelines.indexing import LinkAnalysisMode

_FAILURES_SHOWN = 10
_LINK_MODES = {
    None: LinkAnalysisMode.WHEN_DUE,
    True: LinkAnalysisMode.NOW,
    False: LinkAnalysisMode.LATER,
}


def index(
    context: typer.Context,
    failures: Annotated[
        bool,
        typer.Option("--failures", help="Only list the files whose text could not be read."),
    ] = False,
    links: Annotated[
        bool | None,
        typer.Option(
            "--links/--no-links",
            help="Work out PageRank and anchor text for the whole archive now, or leave that for "
            "later. By default it is done when a tenth of the links have changed.",
            show_default=False,
        ),
    ] = None,
    as_json: AsJson = False,
    # Run by a search that finds an index of an earlier release.
    upgrade_search: Annotated[bool, typer.Option("--upgrade-search", hidden=True)] = False,
) -> None:
    """Bring the tables and search up to date with the stored files.

    Only new files are read. It can be stopped and run again, and searches go on meanwhile.
    """
    archive = open_archive(context)
    if upgrade_search:
        indexing.upgrade_search(archive.storage, archive.settings)
        return
    if failures:
        for failure in indexing.failures(archive.tables):
            print_json(failure) if as_json else print(_line(failure))
        return
    summary = index_and_report(archive, _LINK_MODES[links])
    if as_json:
        print_json(summary)
    if summary.damaged:
        raise typer.Exit(1)


def index_and_report(
    archive: Archive, links: LinkAnalysisMode = LinkAnalysisMode.WHEN_DUE
) -> indexing.IndexSummary:
    """Index, with progress and a summary on standard error."""
    try:
        summary = indexing.index(archive.storage, archive.settings, ProgressLines(), links=links)
    except KeyboardInterrupt:
        say(f"Stopped. What was indexed is kept. To go on: {suggestion(archive, 'index')}")
        raise
    _report(archive, summary)
    return summary


class ProgressLines:
    """Prints a progress line at intervals, so a short job prints none."""

    def __init__(self) -> None:
        self._seconds = 2 if sys.stderr.isatty() else 30
        self._last = time.monotonic()

    def __call__(self, step: str, done: int, total: int) -> None:
        if time.monotonic() - self._last >= self._seconds:
            self._last = time.monotonic()
            say(f"{step}: {done:,} of {total:,}")


def _report(archive: Archive, summary: indexing.IndexSummary) -> None:
    if summary.files:
        say(
            f"Indexed {counted(summary.captures, 'capture')} in {counted(summary.files, 'file')}: "
            f"{counted(summary.documents, 'new content')}, {counted(summary.links, 'link')}."
        )
    if summary.search_written or summary.search_removed:
        written = counted(summary.search_written, "version")
        say(f"Search: {written} added or updated, {summary.search_removed:,} removed.")
    elif not summary.files:
        say("The tables and search are up to date.")
    if summary.failures:
        say(f"The text of {counted(len(summary.failures), 'file')} could not be read:")
        for failure in summary.failures[:_FAILURES_SHOWN]:
            say(f"  {_line(failure)}")
        say(f"They still replay. To list them all: {suggestion(archive, 'index', '--failures')}")
    for key in summary.damaged:
        say(plain(f"{key} is damaged or missing. What could be read of it is indexed."))
    if summary.damaged:
        say(f"To repair it from a replica: {suggestion(archive, 'verify', '--repair')}")


def _line(failure: indexing.ExtractionFailure) -> str:
    return plain(f"{failure.url}  {failure.mime}  {failure.error}")
