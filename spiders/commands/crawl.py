"""`archiver crawl`."""

from functools import partial
from typing import Annotated, Any

import typer

from archiver.archive import Archive
from archiver.catalog import runs
from archiver.cli.context import AsJson, open_archive
from archiver.cli.output import plain, say, suggestion
from archiver.errors import UsageError
from archiver.model import dates
from archiver.model.sizes import parse_size
from archiver.ops import trials
from archiver.ops.sites.profiles import has_login
from archiver.storage import collections
from spiders.commands.collection_crawl import collection_plan, time_limit
from spiders.commands.console_output import run_and_report
from spiders.frontier.plan import CrawlPlan, SeedList
from spiders.recrawl.home_pages import home_pages
from spiders.scope.rules import ScopeType
from spiders.seeds import passwords
from spiders.seeds.lists import read_seeds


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
            help="The national web (the default), or each seed's domain, site, folder or page.",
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
    collection: Annotated[
        str | None, _name("--collection", "Take the seeds, scopes and limits of this collection.")
    ] = None,
    trial: Annotated[
        bool, typer.Option("--trial", help="Hide a collection's crawl until it is kept.")
    ] = False,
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
    size = parse_size(max_bytes) if max_bytes is not None else None
    if collection is not None and (seeds or extent or series or after):
        raise UsageError(
            "A collection has its own seeds, scopes and series. To change them, use: "
            "archiver collections add"
        )
    if trial and collection is None:
        raise UsageError("A trial is a crawl of a collection. Name one with --collection.")
    archive = open_archive(context)
    choices: dict[str, Any] = {"name": name, "max_pages": max_pages, "max_bytes": size}
    if collection is None:
        plan = plan_for(archive, seeds or [], after=after, extent=extent, series=series, **choices)
    else:
        chosen = collections.named(archive.storage, collection)
        plan = collection_plan(archive, chosen, trial=trial, **choices)
        seconds = seconds or time_limit(chosen, trial=trial)
    ended = run_and_report(
        archive, plan, seconds=seconds, workers=workers, index=not no_index, as_json=as_json
    )
    if ended.name in trials.on_trial(archive.rulebook):
        say("It is a trial, which the public cannot see. Look at it in the console, then decide:")
        for verb in ("keep", "discard"):
            say(f"  {suggestion(archive, 'collections', verb, ended.name)}")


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
                is_recorded = partial(has_login, archive.storage, archive.settings)
                passwords.require(after, run.config, found.credentials, is_recorded)
    return CrawlPlan(seeds=found, extent=extent, **choices)
