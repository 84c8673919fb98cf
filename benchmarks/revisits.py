"""The revisit policies on simulated pages, with the real planner and estimated rates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from archiver.settings.refreshing import Policy, RefreshSettings
from benchmarks.harness import Bench, Figure
from spiders.recrawl.planner import RECENT_CHECKS, PageBatch, select_pages
from spiders.recrawl.rates import CheckIntervals, estimate_rates

RUNS_A_DAY = 6


@dataclass(frozen=True)
class SimulationResult:
    """A policy's scores, as means over the simulated pages."""

    freshness: float
    age: float
    versions: float
    #: The longest that any page went unvisited, in days.
    longest_gap: float


def simulate(policy: Policy, pages: int, days: int, seed: int = 2010) -> SimulationResult:
    """Simulate pages that change at random, at rates that the planner is not told.

    Each gets one visit a day on average. The first third of the time is a warm-up, and is not
    scored.
    """
    random = np.random.default_rng(seed)
    rates = random.lognormal(np.log(0.7), 1.1, pages)
    changes = [np.sort(random.uniform(0, days, random.poisson(rate * days))) for rate in rates]
    visits = _visits(policy, changes, days)
    scores = np.array([_score(c, v, days / 3, days) for c, v in zip(changes, visits, strict=True)])
    return SimulationResult(*scores[:, :2].mean(axis=0), scores[:, 2].mean(), scores[:, 3].max())


def _visits(policy: Policy, changes: list[np.ndarray], days: int) -> list[list[float]]:
    count = len(changes)
    settings = RefreshSettings(
        policy=policy, budget=count // RUNS_A_DAY, every=f"{24 // RUNS_A_DAY}h"
    )
    visits = [[0.0] for _ in changes]
    gaps, changed = np.zeros((count, RECENT_CHECKS)), np.zeros((count, RECENT_CHECKS), bool)
    for now in np.arange(1, days * RUNS_A_DAY) / RUNS_A_DAY:
        known = gaps > 0
        intervals = CheckIntervals(np.nonzero(known)[0], gaps[known], changed[known])
        batch = PageBatch(
            rates=estimate_rates(intervals, np.full(count, 1 / 30)),
            weights=np.ones(count),
            waited=now - np.array([times[-1] for times in visits]),
            misses=np.zeros(count, int),
        )
        for page in select_pages([batch], settings).pages:
            before, after = np.searchsorted(changes[page], [visits[page][-1], now])
            slot = len(visits[page]) % RECENT_CHECKS
            gaps[page, slot], changed[page, slot] = now - visits[page][-1], after > before
            visits[page].append(now)
    return visits


def _score(changes: np.ndarray, visits: list[float], start: float, end: float) -> list[float]:
    """One page's freshness, age, versions a day and longest gap, from what really happened."""
    times, moments = np.array(visits), np.linspace(start, end, 4000, endpoint=False)
    copied = times[np.searchsorted(times, moments, side="right") - 1]
    outdated = np.append(changes, np.inf)[np.searchsorted(changes, copied)]
    age = np.maximum(moments - outdated, 0)
    is_new = np.diff(np.searchsorted(changes, times)) > 0
    versions = np.sum(is_new & (times[1:] >= start)) / (end - start)
    return [np.mean(age == 0), age.mean(), versions, np.max(moments - copied)]


def run(bench: Bench) -> Iterator[Figure]:
    results = {policy: simulate(policy, max(bench.sized(600), 60), 120) for policy in Policy}
    for policy, result in results.items():
        detail = (
            f"age {result.age:.3f} days; {result.versions:.3f} versions a page a day; "
            f"longest gap {result.longest_gap:.1f} days"
        )
        yield Figure(f"Freshness under `{policy}`", result.freshness, "", detail=detail)
