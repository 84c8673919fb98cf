"""The plan of one refresh: which known URLs it asks for, and what that is expected to achieve."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from archiver.archive import Archive
from archiver.errors import NotArchived
from archiver.model import dates
from archiver.settings.refreshing import Policy
from archiver.urls import KeyRange, Match, join_ranges, key_ranges, surt_key
from spiders.recrawl import changes
from spiders.recrawl.history import CaptureHistory, KnownUrl, read_history, to_day
from spiders.recrawl.planner import ChangeHistory, choose
from spiders.recrawl.policies import PolicyForecast
from spiders.recrawl.rates import Numbers
from spiders.seeds.lists import Seed


@dataclass(frozen=True, slots=True)
class PlannedFetch:
    known: KnownUrl
    changes_a_day: float
    visits_a_day: float
    #: 1 when it has waited just as long as its share of visits would have it wait.
    due: float


@dataclass(frozen=True, slots=True)
class RefreshPlan:
    policy: Policy
    #: How often refreshes are taken to run.
    every: str
    #: How many URLs there were to choose from.
    known: int
    #: The most due first.
    visits: list[PlannedFetch]
    outlook: PolicyForecast | None


def plan_refresh(
    archive: Archive, sites: Sequence[Seed] | None, report: Callable[[str], None]
) -> RefreshPlan:
    """By the archive's `refresh` settings. `sites` narrows it to those hosts or folders."""
    settings = archive.settings.refresh
    history = read_history(archive, None if sites is None else _keys(archive, sites, report))
    if not history.known:
        where = "The archive holds" if sites is None else "Those sites have"
        raise NotArchived(f"{where} no URL to refresh yet. Crawl first: archiver crawl URL")
    simulated = archive.settings.crawl.simulated_date
    today = to_day(dates.parse_period(simulated).first if simulated else dates.now())
    evidence = ChangeHistory(
        intervals=changes.intervals(archive, history),
        guesses=np.array([known.guess for known in history.known]),
        waited=today - np.array([to_day(known.asked) for known in history.known]),
        misses=np.array([known.misses for known in history.known]),
        weights=_ranks(archive, history) ** settings.importance if settings.importance else 1.0,
    )
    choice = choose(evidence, settings)
    figures = np.column_stack([choice.rates, choice.visits, choice.due])
    visits = [PlannedFetch(history.known[page], *figures[page].tolist()) for page in choice.pages]
    return RefreshPlan(settings.policy, settings.every, len(history.known), visits, choice.outlook)


def folder_of(seed: Seed) -> str:
    """A listed address stands for its folder, which for a domain or a home page is the site."""
    return seed.url.partition("?")[0].rpartition("/")[0] + "/"


def _keys(
    archive: Archive, sites: Sequence[Seed], report: Callable[[str], None]
) -> tuple[KeyRange, ...]:
    ranges: list[KeyRange] = []
    for seed in sites:
        folder = folder_of(seed)
        match = Match.HOST if folder.count("/") == 3 else Match.PREFIX
        if next(archive.captures(folder, match=match), None) is None:
            report(f"Nothing of {seed.url} is archived, so it is left out. Crawl it first.")
        ranges += key_ranges(folder, match)
    return join_ranges(ranges)


def _ranks(archive: Archive, history: CaptureHistory) -> Numbers:
    """Each URL's PageRank, with 1 for an average page and for one that is not yet indexed."""
    from archiver import tables
    from archiver.tables.graph import page_graph, pagerank

    with archive.tables.connect(tables=[tables.Table.CAPTURES, tables.Table.LINKS]) as connection:
        graph = page_graph(connection, by="surtkey")
    ranks = dict(zip(graph.names, pagerank(graph) * len(graph.names), strict=True))
    return np.array([ranks.get(surt_key(known.url), 1.0) for known in history.known])
