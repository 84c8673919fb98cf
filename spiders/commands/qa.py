"""`archiver qa`."""

import time
from collections.abc import Sequence
from typing import Annotated

import typer

from archiver.archive import Archive
from archiver.cli.context import AsJson, open_archive
from archiver.cli.output import counted, plain, print_json, print_table, say, suggestion
from archiver.model import dates
from archiver.model.crawl import Crawl, with_patches
from archiver.model.qa import SiteCheck
from archiver.storage.qa import QaResults
from archiver.urls import site as site_of
from archiver.urls import typed_url
from spiders.commands.console_output import INTERRUPTED
from spiders.patch.policy import stricter_settings

_SHOWN_SITES = 25


def qa(
    context: typer.Context,
    name: Annotated[str, typer.Option("--crawl", metavar="NAME", help="The crawl to check.")],
    sample: Annotated[
        int, typer.Option(min=1, max=1000, metavar="N", help="Pages of each site.")
    ] = 5,
    sites: Annotated[
        list[str] | None,
        typer.Option("--site", metavar="HOST", help="Only this site; it may be repeated."),
    ] = None,
    max_time: Annotated[
        str | None, typer.Option(metavar="T", help="Begin no site after so long: 30m, 6h.")
    ] = None,
    workers: Annotated[int, typer.Option(min=1, max=64, metavar="N", help="Browsers at once.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Replay a sample of each site in a browser, and list the worst sites first.

    A site is scored by the resources that its pages lack, and by their words against those seen at
    capture. Nothing is requested from the live web. The same command resumes a stopped run.
    """
    from spiders.qa.job import QaJob, QaOptions

    deadline = deadline_after(max_time)
    hosts = [site_of(typed_url(each)) for each in sites or ()]
    archive, crawl = open_for_crawl(context, name)
    options = QaOptions(on_checked=say_checked, workers=workers, deadline=deadline)
    job = QaJob(archive.storage, archive.settings, archive.command, crawl, options)
    resume = suggestion(archive, "qa", "--crawl", crawl.name, "--sample", str(sample))
    try:
        if hosts:
            checks = sorted(job.check_sites(hosts, sample), key=lambda check: check.rank)
        else:
            run = job.check_crawl(sample)
            every = QaResults(archive.storage.stores, crawl.uid).sites()
            checks = [check for check in every if check.run == run.id]
            if not run.is_finished:
                say(f"Time ran out at {len(checks):,} of {run.sites:,} sites. To go on: {resume}")
    except KeyboardInterrupt:
        say("Stopped. The results so far are kept." + f" To go on: {resume}" * (not hosts))
        raise typer.Exit(INTERRUPTED) from None
    _print_results(archive, crawl, checks, as_json=as_json)


def deadline_after(max_time: str | None) -> float:
    return time.monotonic() + (float("inf") if max_time is None else dates.parse_duration(max_time))


def open_for_crawl(context: typer.Context, name: str) -> tuple[Archive, Crawl]:
    """The crawl that `name` is or patches, and the archive under rules as strict as it had."""
    archive = open_archive(context)
    crawl = with_patches(archive.storage.crawls(), archive.storage.crawl(name))[0]
    stricter = stricter_settings(archive.settings, crawl)
    if stricter.keys() - archive.overrides.keys():
        archive = context.with_resource(Archive.open(archive.root, stricter | archive.overrides))
    return archive, crawl


def say_checked(check: SiteCheck, left: int) -> None:
    found = f"{len(check.missing):,} missing, text match {check.text_match:.2f}"
    say(plain(f"{check.site}: {found if check.is_flagged else 'good'} ({left:,} to go)"))


def _print_results(
    archive: Archive, crawl: Crawl, checks: Sequence[SiteCheck], *, as_json: bool
) -> None:
    flagged = [check for check in checks if check.is_flagged]
    if as_json:
        for check in checks:
            print_json(check.summary() | {"sample": check.pages})
    elif flagged:
        print_table(
            ("site", "score", "pages", "text match", "missing", "for example"),
            map(_row, flagged[:_SHOWN_SITES]),
        )
        if rest := flagged[_SHOWN_SITES:]:
            print(f"… and {len(rest):,} more: add --json to see all.")
    pages = counted(sum(len(check.pages) for check in checks), "page")
    say(f"Checked {pages} of {counted(len(checks), 'site')}: {len(flagged):,} flagged.")
    if any(check.missing for check in flagged):
        say(f"To fetch what is missing: {suggestion(archive, 'patch', '--crawl', crawl.name)}")
    if flagged:
        report = suggestion(archive, "report", "crawl", "--crawl", crawl.name, "-o", "crawl.html")
        say(f"For the screenshots: {report}")


def _row(check: SiteCheck) -> tuple[object, ...]:
    score, match = f"{check.score:.2f}", f"{check.text_match:.2f}"
    return check.site, score, len(check.pages), match, len(check.missing), check.example
