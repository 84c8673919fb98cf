"""`archiver add-seeds` and `archiver exclude`: changing a crawl, even while it runs."""

from typing import Annotated

import typer

from archiver.archive import Archive
from archiver.catalog import runs
from archiver.cli.context import open_archive
from archiver.cli.output import counted, plain, print_table, say, suggestion
from archiver.errors import ArchiverError, NotArchived, UsageError
from archiver.model.crawl import Crawl, CrawlKind, CrawlState
from archiver.model.progress import Exclusion
from archiver.urls import Match, site
from spiders.frontier import exclusions, plan
from spiders.frontier.exclusions import Exclusions
from spiders.scope.exclusion_input import parse_address, parse_pattern
from spiders.seeds import passwords
from spiders.seeds.lists import read_seeds

CrawlName = Annotated[
    str | None,
    typer.Option("--crawl", metavar="NAME", help="Needed unless just one crawl is unfinished."),
]


def add_seeds(
    context: typer.Context,
    seeds: Annotated[
        list[str],
        typer.Argument(metavar="URL|FILE", help="URLs, domains, or files that list them."),
    ],
    name: CrawlName = None,
) -> None:
    """Add seeds to an unfinished crawl. One that is running takes them within seconds."""
    archive = open_archive(context)
    crawl = _chosen_crawl(archive, name)
    found = plan.SeedList.of(read_seeds(seeds, lambda problem: say(plain(problem))))
    if not found.count:
        raise UsageError("None of that is a seed. Give URLs or domains, or a file with one a line.")
    with archive.storage.catalog.write() as connection:
        run = plan.add_seeds(connection, crawl.uid, found)
        is_running = run and runs.progress_of(connection, run).workers
    if run is None:
        raise ArchiverError(f"The crawl {crawl.name!r} is over. Give the seeds to a new one.")
    say(plain(f"Added {counted(found.count, 'seed')} to {crawl.name}."))
    if not is_running:
        say(f"It is not running. To resume: {suggestion(archive, 'crawl', '--crawl', crawl.name)}")
        if needed := run.config.password_seeds:
            example = plain(passwords.with_placeholder(needed[0]))
            say(f"Passwords are never stored, so give their seeds again then, such as {example}")


def exclude(
    context: typer.Context,
    url: Annotated[
        str | None,
        typer.Argument(help="An address, /a/path/ or *.a.domain. Without it, they are listed."),
    ] = None,
    match: Annotated[
        Match | None,
        typer.Option(
            help="How much the URL stands for: by default all that begins so, or its site."
        ),
    ] = None,
    pattern: Annotated[
        bool, typer.Option("--pattern", help="It is a regular expression, to be found in URLs.")
    ] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Lift the exclusion.")] = False,
    name: CrawlName = None,
) -> None:
    """Keep URLs out of a crawl, of the later crawls in its series, and of refreshes.

    A running crawl obeys within seconds. What it has captured stays: to hide that, use `block`.
    """
    archive = open_archive(context)
    crawl = _chosen_crawl(archive, name)
    if crawl.kind is CrawlKind.IMPORT:
        raise UsageError(f"{crawl.name!r} is an import. To hide its captures, use: archiver block")
    if url is None:
        rows = [(each.match or "pattern", each.text) for each in Exclusion.of_crawl(crawl)]
        print_table(("match", "excluded"), rows) if rows else say("No exclusions.")
        return
    every = archive.storage.crawls()
    crawls = exclusions.affected(every, crawl)
    current = {each.text: each for one in crawls for each in Exclusion.of_crawl(one)}
    if remove and url in current:
        given = current[url]
    elif pattern and match:
        raise UsageError("Give --pattern or --match, not both.")
    elif pattern:
        given = parse_pattern(url)
    else:
        scope = archive.settings.scope
        given = parse_address(url, match, (*scope.tlds, *scope.generic_tlds))
    if remove and given.text not in current:
        raise NotArchived(f"The crawl {crawl.name!r} does not exclude {given.text}.")

    def edit(before: Exclusions) -> Exclusions:
        if remove:
            return tuple(each for each in before if each.text != given.text)
        return tuple(dict.fromkeys((*before, given)))

    changing = exclusions.affected(every, crawl, current[given.text]) if remove else crawls
    exclusions.change(archive.storage, changing, edit)
    verb, what = "No longer excluded" if remove else "Excluded", _describe(given)
    say(plain(f"{verb} from {crawl.name} and later crawls of the series {crawl.series}: {what}"))


def _describe(exclusion: Exclusion) -> str:
    text = exclusion.text
    return {
        None: f"URLs that match {text}",
        Match.EXACT: text,
        Match.PREFIX: f"all that starts with {text}",
        Match.HOST: f"the site {site(text)}",
        Match.DOMAIN: f"the domain {site(text)} with its subdomains",
    }[exclusion.match]


def _chosen_crawl(archive: Archive, name: str | None) -> Crawl:
    if name is not None:
        return archive.storage.crawl(name)
    ours = [crawl for crawl in archive.storage.crawls() if crawl.kind is not CrawlKind.IMPORT]
    running = [crawl for crawl in ours if crawl.state is CrawlState.RUNNING]
    unfinished = running or [crawl for crawl in ours if crawl.state is not CrawlState.COMPLETE]
    if len(unfinished) != 1:
        names = ", ".join(crawl.name for crawl in unfinished)
        cause = f"Several crawls are unfinished: {names}" if names else "No crawl is unfinished"
        raise UsageError(plain(f"{cause}. Name one with --crawl."))
    return unfinished[0]
