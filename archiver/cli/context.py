"""What every command shares: its archive, and the options that mean the same everywhere."""

from typing import Annotated, Any

import typer

from archiver.archive import Archive
from archiver.settings.loading import parse_override
from archiver.urls import Match

AsJson = Annotated[bool, typer.Option("--json", help="Write JSON.")]
Since = Annotated[
    str | None,
    typer.Option("--from", metavar="DATE", help="From this date: 2019, 2019-03 or 2019-03-05."),
]
Until = Annotated[
    str | None, typer.Option("--to", metavar="DATE", help="To the end of this year, month or day.")
]
MatchOption = Annotated[
    Match | None, typer.Option("--match", help="How the URL is matched; exact by default.")
]
CrawlFilter = Annotated[
    str | None, typer.Option("--crawl", metavar="NAME", help="Only this crawl.")
]


def overrides(context: typer.Context) -> dict[str, Any]:
    """The settings given with `-s`."""
    return dict(map(parse_override, context.find_root().params["settings"] or ()))


def open_archive(context: typer.Context) -> Archive:
    """The archive that `-C` and `-s` describe, closed when the command ends."""
    folder = context.find_root().params["folder"]
    return context.with_resource(Archive.open(folder, overrides(context)))
