import math

import numpy as np
import pytest

from archiver.settings.refreshing import Policy, RefreshSettings
from benchmarks.revisits import simulate
from spiders.recrawl.planner import PageBatch, select_pages
from spiders.recrawl.policies import forecast, share_visits
from spiders.recrawl.rates import CheckIntervals, estimate_rates

FIVE_PAGES = np.arange(1.0, 6.0)


def visits_of(policy, rates, total, weights=None, **options):
    pages = rates, np.ones(len(rates)) if weights is None else weights
    return share_visits(policy, lambda: [pages], total, **options)(*pages)


@pytest.mark.parametrize(
    ("policy", "visits", "freshness", "age", "versions"),
    [
        ("uniform", [1, 1, 1, 1, 1], 0.365, 0.254, 4.42),
        ("proportional", [0.33, 0.67, 1.00, 1.33, 1.67], 0.317, 0.373, 4.75),
        ("freshness", [1.15, 1.36, 1.35, 1.14, 0], 0.374, math.inf, 4.03),
        ("age", [0.83, 0.97, 1.03, 1.07, 1.09], 0.362, 0.250, 4.53),
    ],
)
def test_five_pages_get_the_known_optimal_visits(policy, visits, freshness, age, versions):
    shared = visits_of(Policy(policy), FIVE_PAGES, 5)
    found = forecast([(FIVE_PAGES[:2], shared[:2]), (FIVE_PAGES[2:], shared[2:])])
    assert list(shared) == pytest.approx(visits, abs=0.01)
    expected = pytest.approx((freshness, age, versions), abs=0.01)
    assert (found.freshness, found.age, found.versions) == expected


@pytest.mark.parametrize("policy", Policy)
@pytest.mark.parametrize("rates", [np.geomspace(1e-4, 1e5, 50), np.full(50, 1e4)])
def test_the_whole_budget_is_shared_within_the_bounds(policy, rates):
    visits = visits_of(policy, rates, 20, bounds=(0.04, 1))
    assert visits.sum() == pytest.approx(20)
    assert visits.min() >= 0.04 and visits.max() <= 1


@pytest.mark.parametrize("policy", Policy)
def test_an_important_page_gets_more_visits(policy):
    visits = visits_of(policy, np.ones(2), 4, weights=np.array([1.0, 3.0]))
    assert visits[1] > 1.3 * visits[0]


def one_page(days, changed):
    intervals = CheckIntervals(
        np.zeros(len(days), int), np.array(days, float), np.array(changed, bool)
    )
    return estimate_rates(intervals, np.array([0.1]))[0]


@pytest.mark.parametrize(("checks", "changes"), [(1, 1), (10, 1), (10, 6), (10, 10)])
def test_even_checks_give_the_closed_formula(checks, changes):
    expected = -math.log((checks - changes + 0.5) / (checks + 0.5)) / 2
    seen = [True] * changes + [False] * (checks - changes)
    assert one_page([2] * checks, seen) == pytest.approx(expected, rel=1e-4)


def test_uneven_checks_recover_the_true_rate():
    random = np.random.default_rng(1)
    days = random.exponential(1, 5000)
    assert one_page(days, random.poisson(1.5 * days) > 0) == pytest.approx(1.5, rel=0.05)


def test_the_prior_rate_falls_with_checks_that_see_no_change():
    assert one_page([], []) == pytest.approx(0.1)
    assert 0 < one_page([30] * 9, [False] * 9) < one_page([30], [False]) < 0.1


@pytest.mark.parametrize("policy", Policy)
def test_a_dead_url_is_requested_less_with_each_miss(policy):
    ones = np.ones(4)
    for misses in np.arange(4), np.arange(1, 5):
        batch = PageBatch(rates=ones, waited=ones, misses=misses, weights=ones)
        choice = select_pages([batch], RefreshSettings(policy=policy, budget=4))
        assert list(choice.pages) == [0, 1, 2, 3]
        assert choice.visits[1] == pytest.approx(2 * choice.visits[2]) and choice.visits[3] > 0


@pytest.mark.parametrize("policy", Policy)
def test_batches_give_the_same_plan_as_all_pages_at_once(policy):
    random = np.random.default_rng(1)
    columns = {name: random.lognormal(size=300) for name in ("rates", "waited", "weights")}
    columns["misses"] = random.poisson(0.3, 300)
    settings = RefreshSettings(policy=policy, budget=25)
    whole = select_pages([PageBatch(**columns)], settings)
    parts = [{name: all[n : n + 7] for name, all in columns.items()} for n in range(0, 300, 7)]
    batched = select_pages([PageBatch(**part) for part in parts], settings)
    assert list(batched.pages) == list(whole.pages) and len(whole.pages) == 25
    assert batched.visits == pytest.approx(whole.visits)
    assert batched.forecast.versions == pytest.approx(whole.forecast.versions)


@pytest.mark.slow
def test_in_simulation_each_policy_is_best_at_its_own_aim():
    results = {policy: simulate(policy, pages=120, days=90) for policy in Policy}

    def best(aim, pick):
        return pick(results, key=lambda policy: getattr(results[policy], aim))

    assert best("freshness", max) is Policy.FRESHNESS
    assert best("age", min) is Policy.AGE
    assert best("versions", max) is Policy.PROPORTIONAL
    assert best("longest_gap", min) is Policy.UNIFORM
    assert results[Policy.UNIFORM].freshness > results[Policy.PROPORTIONAL].freshness
    # The floor is a tenth of one visit a day.
    assert max(result.longest_gap for result in results.values()) < 12
