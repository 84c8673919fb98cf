"""`archiver refresh`."""

import math
from dataclasses import replace
from typing import Annotated

import typer

from archiver.archive import Archive
from archiver.cli.context import AsJson, overrides
from archiver.cli.output import counted, plain, print_json, print_table, say
from archiver.errors import UsageError
from archiver.model import dates
from archiver.model.crawl import CrawlKind
from archiver.ops.sites.profiles import has_login
from archiver.settings.refreshing import Policy
from spiders.commands.console_output import run_and_report
from spiders.frontier.plan import CrawlPlan
from spiders.recrawl.candidates import crawl_plan
from spiders.recrawl.plan import RefreshPlan, plan_refresh, seeds_without_password
from spiders.recrawl.state import RefreshState
from spiders.seeds import passwords
from spiders.seeds.lists import Seed, read_seeds


def refresh(
    context: typer.Context,
    budget: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="How many known URLs to ask for; else refresh.budget."
        ),
    ] = None,
    policy: Annotated[
        Policy | None, typer.Option(help="How visits are shared; else refresh.policy.")
    ] = None,
    sites: Annotated[
        str | None, typer.Option(metavar="FILE", help="Only the sites or folders in this list.")
    ] = None,
    name: Annotated[
        str | None,
        typer.Option("--crawl", metavar="NAME", help="Its name; else the date and time."),
    ] = None,
    series: Annotated[
        str | None, typer.Option(metavar="NAME", help="Its series; else refresh.")
    ] = None,
    max_time: Annotated[
        str | None, typer.Option(metavar="T", help="Stop after so long: 90s, 30m, 6h.")
    ] = None,
    only_plan: Annotated[
        bool, typer.Option("--plan", help="Show the choice and what it achieves; fetch nothing.")
    ] = False,
    no_index: Annotated[bool, typer.Option("--no-index", help="Leave indexing for later.")] = False,
    as_json: AsJson = False,
) -> None:
    """Fetch again the known URLs that are most due, and what is new on those that changed.

    The name of an unfinished refresh resumes it.
    """
    seconds = dates.parse_duration(max_time) if max_time is not None else None
    archive = _open(context, {"refresh.budget": budget, "refresh.policy": policy})
    listed = None if sites is None else _read_sites(sites)
    credentials = tuple(seed.credential for seed in listed or () if seed.credential)
    if not only_plan and any(each.name == name for each in archive.storage.crawls()):
        crawl, chosen = CrawlPlan(name=name, series=series, kind=CrawlKind.REFRESH), []
    else:
        plan = plan_refresh(archive.storage, archive.settings, listed, _report)
        needed = seeds_without_password(archive.storage.catalog, credentials)
        lacking = [url for url in needed if not has_login(archive.storage, archive.settings, url)]
        plan = _without_sites(plan, lacking)
        if only_plan:
            _print_plan(plan, as_json=as_json)
            return
        say(_summary(plan))
        crawl = crawl_plan(archive.storage, archive.settings, plan, listed, name, series)
        chosen = [visit.known for visit in plan.visits]
    crawl.seeds.credentials = credentials
    state = RefreshState(archive.storage, archive.settings.refresh, chosen)
    run_and_report(
        archive, crawl, seconds=seconds, previous=state, index=not no_index, as_json=as_json
    )


def _open(context: typer.Context, options: dict[str, object]) -> Archive:
    given = overrides(context) | {key: value for key, value in options.items() if value}
    folder = context.find_root().params["folder"]
    depth = Archive.open(folder, given).settings.refresh.max_depth
    return context.with_resource(Archive.open(folder, given | {"crawl.max_depth": depth}))


def _without_sites(plan: RefreshPlan, password_seeds: list[str]) -> RefreshPlan:
    """Without its password, a site's 401 would become the latest version of each page."""
    if not password_seeds:
        return plan
    allowed = set(
        passwords.on_other_sites((visit.known.url for visit in plan.visits), password_seeds)
    )
    if left_out := len(plan.visits) - len(allowed):
        example = plain(passwords.with_placeholder(password_seeds[0]))
        say(
            f"Left out for lack of a password: {counted(left_out, 'URL')}. "
            f"To refresh such a site, list it in --sites as {example}"
        )
    return replace(plan, visits=[visit for visit in plan.visits if visit.known.url in allowed])


def _report(problem: str) -> None:
    say(plain(problem))


def _read_sites(source: str) -> list[Seed]:
    if sites := list(read_seeds([source], _report)):
        return sites
    raise UsageError(f"{source} lists no site. Write one domain or URL a line.")


def _summary(plan: RefreshPlan) -> str:
    known = counted(plan.known, "known URL")
    return f"The {plan.policy} policy chose {len(plan.visits):,} of {known}."


def _print_plan(plan: RefreshPlan, *, as_json: bool) -> None:
    if as_json:
        print_json(_as_object(plan))
        return
    rows = (
        (
            f"{visit.due:.2f}",
            f"{visit.changes_a_day:,.3f}",
            f"{visit.visits_a_day:.3f}",
            dates.readable(visit.known.last_requested),
            visit.known.misses,
            visit.known.url,
        )
        for visit in plan.visits
    )
    print_table(["due", "changes a day", "visits a day", "last asked", "misses", "url"], rows)
    print(f"\n{_summary(plan)}")
    if forecast := plan.forecast:
        age = f"{forecast.age:.2f} days" if math.isfinite(forecast.age) else "unbounded"
        print(
            f"With such a refresh every {plain(plan.every)}: expected freshness "
            f"{forecast.freshness:.3f}, age {age}, {forecast.versions:,.1f} versions caught a day."
        )


def _as_object(plan: RefreshPlan) -> dict[str, object]:
    forecast = plan.forecast
    return {
        "policy": plan.policy,
        "known": plan.known,
        "every": plan.every,
        "freshness": forecast.freshness if forecast else None,
        "age_days": forecast.age if forecast and math.isfinite(forecast.age) else None,
        "versions_a_day": forecast.versions if forecast else None,
        "urls": [
            {
                "url": visit.known.url,
                "due": visit.due,
                "changes_a_day": visit.changes_a_day,
                "visits_a_day": visit.visits_a_day,
                "last_asked": visit.known.last_requested,
                "misses": visit.known.misses,
            }
            for visit in plan.visits
        ],
    }
