"""`archiver crawl`."""

import re
from typing import Annotated, Any

import typer

from archiver.archive import Archive
from archiver.catalog import runs
from archiver.cli.context import AsJson, open_archive
from archiver.cli.output import plain, say
from archiver.errors import UsageError
from archiver.model import dates
from spiders.commands.console_output import run_and_report
from spiders.frontier.plan import CrawlPlan, SeedList
from spiders.recrawl.home_pages import home_pages
from spiders.scope.rules import ScopeType
from spiders.seeds import passwords
from spiders.seeds.lists import read_seeds

_SIZE = re.compile(r"\s*(\d{1,18}(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?\s*", re.I | re.ASCII)


def _name(flag: str, text: str) -> Any:
    return typer.Option(flag, metavar="NAME", help=text)


def crawl(
    context: typer.Context,
    seeds: Annotated[
        list[str] | None,
        typer.Argument(metavar="URL|FILE", help="URLs, domains, or files that list them."),
    ] = None,
    extent: Annotated[
        ScopeType | None,
        typer.Option(
            "--scope",
            help="The national web (the default), or only each seed's domain, site or folder.",
        ),
    ] = None,
    max_pages: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Stop at so many pages, with their embeds."),
    ] = None,
    max_time: Annotated[
        str | None, typer.Option(metavar="T", help="Stop after so long: 90s, 30m, 6h, 2d.")
    ] = None,
    max_bytes: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Stop at so much downloaded: 500MB, 2TB.")
    ] = None,
    name: Annotated[
        str | None, _name("--crawl", "The crawl's name; else the date and time.")
    ] = None,
    series: Annotated[
        str | None, _name("--series", "Only crawls of one series are compared.")
    ] = None,
    after: Annotated[
        str | None, _name("--after", "Take the seeds from that crawl's home pages.")
    ] = None,
    workers: Annotated[
        int, typer.Option(min=1, max=256, metavar="N", help="Processes on this machine.")
    ] = 1,
    no_index: Annotated[bool, typer.Option("--no-index", help="Leave indexing for later.")] = False,
    as_json: AsJson = False,
) -> None:
    """Crawl from seeds, then index.

    Ctrl-C stops it and loses nothing. The same command, or `crawl --crawl NAME`, resumes an
    unfinished crawl, or joins one that is running.
    """
    seconds = dates.parse_duration(max_time) if max_time is not None else None
    size = _parse_size(max_bytes) if max_bytes is not None else None
    archive = open_archive(context)
    choices = {"name": name, "series": series, "max_pages": max_pages, "max_bytes": size}
    plan = plan_for(archive, seeds or [], after=after, extent=extent, **choices)
    run_and_report(
        archive, plan, seconds=seconds, workers=workers, index=not no_index, as_json=as_json
    )


def plan_for(
    archive: Archive,
    seeds: list[str],
    *,
    after: str | None,
    extent: ScopeType | None,
    **choices: Any,
) -> CrawlPlan:
    given = read_seeds(seeds, lambda problem: say(plain(problem)))
    earlier = (
        home_pages(archive.storage, archive.settings, after, extent or ScopeType.NATIONAL)
        if after is not None
        else ()
    )
    found = SeedList.of(given, earlier)
    if not found.count and seeds:
        raise UsageError("None of that is a seed. Give URLs or domains, or a file with one a line.")
    if not found.count and after is not None:
        raise UsageError(f"The crawl {after!r} has no page to start from. Give seeds instead.")
    if after is not None:
        uid = archive.storage.crawl(after).uid
        with archive.storage.catalog.read() as connection:
            if run := runs.find(connection, uid):
                passwords.require(after, run.config, found.credentials)
    return CrawlPlan(seeds=found, extent=extent, **choices)


def _parse_size(text: str) -> int:
    if found := _SIZE.fullmatch(text):
        power = " kmgt".index((found[2] or " ").lower())
        if size := int(float(found[1]) * (1024 if found[3] else 1000) ** power):
            return size
    raise UsageError(f"{text!r} is not a size. Write 2000000, 500MB, 20GB or 2TB.")
