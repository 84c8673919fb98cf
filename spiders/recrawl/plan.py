"""The plan of one refresh: which known URLs it fetches, and the expected result."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from archiver.access.rulebook import Rulebook
from archiver.access.view import CaptureView
from archiver.catalog import Catalog, crawls, runs
from archiver.errors import NotArchived
from archiver.model import dates
from archiver.model.capture import Selection
from archiver.model.rules import UNRESTRICTED
from archiver.ops import trials
from archiver.settings import Settings
from archiver.settings.refreshing import Policy
from archiver.spill import SpilledList
from archiver.storage.storage import Storage
from archiver.urls import KeyRange, Match, join_ranges, key_ranges, surt_key
from spiders.recrawl import changes
from spiders.recrawl.history import CaptureHistory, KnownUrl, read_history, to_day
from spiders.recrawl.planner import PageBatch, PageSelection, select_pages
from spiders.recrawl.policies import PolicyForecast
from spiders.recrawl.rates import Numbers, estimate_rates
from spiders.seeds.lists import Seed
from spiders.seeds.passwords import SiteCredential, on_other_sites


@dataclass(frozen=True, slots=True)
class PlannedFetch:
    """A URL that a refresh will fetch, with the figures behind the choice."""

    known: KnownUrl
    changes_a_day: float
    visits_a_day: float
    #: The time since its last fetch, divided by the planned time between its visits.
    due: float


@dataclass(frozen=True, slots=True)
class RefreshPlan:
    """The URLs that one refresh will fetch, and the forecast for its policy."""

    policy: Policy
    #: How often refreshes are assumed to run.
    every: str
    #: How many URLs there were to choose from.
    known: int
    #: The most due first.
    visits: list[PlannedFetch]
    forecast: PolicyForecast | None


def plan_refresh(
    storage: Storage,
    settings: Settings,
    sites: Sequence[Seed] | None,
    report: Callable[[str], None],
) -> RefreshPlan:
    """Plan by the `refresh` settings. `sites` limits the plan to those hosts or folders."""
    refresh = settings.refresh
    keys = None if sites is None else _keys(storage, sites, report)
    # A refresh is public, so it must not take up the pages of a trial that may be discarded.
    rulebook = Rulebook(storage.catalog, storage.writable_stores)
    on_trial = trials.with_patches(rulebook, storage.crawls())
    histories = SpilledList(read_history(storage.catalog, keys, on_trial), in_memory=1)
    if not histories:
        where = "The archive holds" if sites is None else "Those sites have"
        raise NotArchived(f"{where} no URL to refresh yet. Crawl first: archiver crawl URL")
    simulated = settings.crawl.simulated_date
    today = to_day(dates.parse_period(simulated).first if simulated else dates.now())
    fingerprints = changes.fingerprints(storage, histories)
    batches, count = SpilledList[PageBatch](in_memory=1), 0
    for history in histories:
        known = history.known
        priors = np.array([each.prior_rate for each in known])
        ranks = _ranks(storage, known) if refresh.importance else np.ones(len(known))
        batch = PageBatch(
            rates=estimate_rates(changes.intervals(history, fingerprints), priors),
            waited=today - np.array([to_day(each.last_requested) for each in known]),
            misses=np.array([each.misses for each in known]),
            weights=ranks**refresh.importance,
        )
        batches.append(batch)
        count += len(known)
    selection = select_pages(batches, refresh)
    visits = _planned(histories, selection)
    return RefreshPlan(refresh.policy, refresh.every, count, visits, selection.forecast)


def _planned(histories: Iterable[CaptureHistory], selection: PageSelection) -> list[PlannedFetch]:
    chosen = set(selection.pages.tolist())
    every_url = enumerate(known for history in histories for known in history.known)
    urls = {page: known for page, known in every_url if page in chosen}
    figures = np.column_stack([selection.rates, selection.visits, selection.due]).tolist()
    return [
        PlannedFetch(urls[page], *row) for page, row in zip(selection.pages, figures, strict=True)
    ]


def seeds_without_password(catalog: Catalog, given: Iterable[SiteCredential]) -> list[str]:
    """The seeds that had a password in any crawl, and whose sites have none in `given`."""
    with catalog.read() as connection:
        found = (runs.find(connection, crawl.uid) for crawl in crawls.every(connection))
        needed = dict.fromkeys(url for run in found if run for url in run.config.password_seeds)
    return on_other_sites(needed, (each.url for each in given))


def folder_of(seed: Seed) -> str:
    """The folder of a listed URL. For a domain or a home page, that is the whole site."""
    return seed.url.partition("?")[0].rpartition("/")[0] + "/"


def _keys(
    storage: Storage, sites: Sequence[Seed], report: Callable[[str], None]
) -> tuple[KeyRange, ...]:
    view = CaptureView(storage, UNRESTRICTED)
    ranges: list[KeyRange] = []
    for seed in sites:
        folder = folder_of(seed)
        match = Match.HOST if folder.count("/") == 3 else Match.PREFIX
        if not view.count(Selection.typed(folder, match=match), 1):
            report(f"Nothing of {seed.url} is archived, so it is left out. Crawl it first.")
        ranges += key_ranges(folder, match)
    return join_ranges(ranges)


def _ranks(storage: Storage, known: Sequence[KnownUrl]) -> Numbers:
    """Each URL's PageRank, with 1 for an average page and for one that is not yet analysed."""
    from pipelines.indexing.link_analysis.results import LinkAnalysis

    with storage.catalog.read() as connection:
        analysis = LinkAnalysis.load(connection)
    if analysis is None:
        return np.ones(len(known))
    keys = [surt_key(each.url) for each in known]
    ranks, mean = analysis.ranks(storage.stores.primary, set(keys)), analysis.mean_rank
    return np.array([ranks.get(key, mean) / mean for key in keys])
