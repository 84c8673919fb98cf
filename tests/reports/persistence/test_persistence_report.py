"""The persistence report, on imported crawls whose decay is planted."""

import dataclasses
import math
from datetime import date, timedelta

import numpy as np
import pytest
from pytest import approx

from archiver import Archive
from archiver.errors import UsageError
from archiver.model.crawl import CrawlKind, CrawlState
from pipelines.indexing import index
from reports.persistence.models import DecayModel, fit
from reports.persistence.report import persistence_report
from reports.persistence.series import sample_evenly
from tests.support.cli import run
from tests.support.warcs import Page, add_pages

#: The study's table 4.
DATES = [
    *(date(2002, 11, 6), date(2003, 4, 7), date(2003, 12, 20), date(2004, 7, 6)),
    *(date(2005, 4, 12), date(2005, 5, 28), date(2005, 6, 18), date(2005, 7, 21)),
]
#: b, and the half-life in days.
PLANTED = {"sites": (-0.13, 556), "urls": (-0.12, 60), "contents": (-0.06, 2)}


def new_archive(tmp_path_factory):
    return Archive.create(tmp_path_factory.mktemp("series") / "a", "pt", "t@example.org", {})


def picture(url, body, day, **details):
    return Page(url, body, f"{day:%Y%m%d}120000", **{"mime": "image/png"} | details)


def left(things, days):
    b, half_life = PLANTED[things]
    return 0.5 + b * math.log(days / half_life)


def planted_items(things, slots):
    """For each crawl, who holds each slot, such that any two crawls share `left` of the holders.

    A convex decay fixes how many lives span exactly the crawls i to j, by differencing.
    """

    def shared(i, j):
        if i < 0 or j >= len(DATES):
            return 0
        return round(slots * left(things, (DATES[j] - DATES[i]).days)) if i < j else slots

    lives = [[] for _ in DATES]
    for i in range(len(DATES)):
        for j in range(i, len(DATES)):
            count = shared(i, j) - shared(i - 1, j) - shared(i, j + 1) + shared(i - 1, j + 1)
            for crawl in range(i, j + 1):
                lives[crawl] += [f"{i}-{j}-{n}" for n in range(count)]
    return [
        (names + [f"{k}-{k}-x{n}" for n in range(slots)])[:slots] for k, names in enumerate(lives)
    ]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Two series on the study's dates: URLs and contents decay in one, and sites in the other."""
    with new_archive(tmp_path_factory) as archive:
        urls, bodies, sites = (
            planted_items(things, 300) for things in ("urls", "contents", "sites")
        )
        for number in (3, 0, 7, 1, 5, 2, 6, 4):
            day = DATES[number]
            found = zip(urls[number], bodies[number], strict=True)
            pages = [picture(f"http://a.pt/{url}", body, day) for url, body in found]
            # One late capture moves the mean of the times, but not their median.
            pages[0] = dataclasses.replace(pages[0], timestamp=f"{day + timedelta(9):%Y%m%d}000000")
            add_pages(archive, f"crawl {number + 1}", pages)
            homes = [picture(f"http://s{site}.pt/", "x", day) for site in sites[number]]
            add_pages(archive, f"homes {number + 1}", homes, series="homes")
        index(archive.storage, archive.settings)
        yield archive


@pytest.fixture(scope="module")
def values(study):
    return run(study, "report", "persistence", "--json").rows[0]


@pytest.mark.slow
def test_crawls_on_the_studys_dates_give_its_intervals(values):
    days = {(pair["from"][-1], pair["to"][-1]): pair["days"] for pair in values["pairs"]}
    assert len(days) == 28
    wanted = [("7", "8"), ("6", "8"), ("1", "3"), ("3", "8"), ("1", "8")]
    assert [days[pair] for pair in wanted] == [33, 54, 409, 579, 988]


@pytest.mark.parametrize("things", PLANTED)
@pytest.mark.slow
def test_a_planted_decay_is_recovered(study, values, things):
    found = persistence_report(study.tables, series="homes").values if things == "sites" else values
    model, (b, half_life) = found["models"][things], PLANTED[things]
    assert model["b"] == approx(b, rel=0.02)
    assert model["half_life_days"] == approx(half_life, rel=0.07)
    assert model["r2"] > 0.995
    assert model["extrapolated"] == (things == "contents")


def test_what_does_not_decay_has_no_half_life_and_the_report_says_why(values):
    assert values["models"]["sites"]["half_life_days"] is None
    assert "no decay" in values["models"]["sites"]["reason"]
    assert any("no half-life for sites: no decay" in note for note in values["notes"])


def test_the_forecast_follows_the_models(study):
    plan = persistence_report(study.tables, interval=365).values["planning"]
    # The mean of a + b·ln(t) from 0 to T is its value at T, less b.
    assert plan["unseen_urls"] == approx(1 - (left("urls", 365) + 0.12), abs=0.01)
    bodies = sum(map(len, planted_items("contents", 300)[-1]))
    assert plan["storage_bytes"] == approx(300_000 + (1 - left("contents", 365)) * bodies, abs=30)
    assert plan["assumptions"]


JANUARY, FEBRUARY, APRIL = date(2020, 1, 1), date(2020, 1, 31), date(2020, 4, 10)
LONG = "http://a.pt/" + "x" * 60 + "?id=1"
DATED = {"Last-Modified": "Tue, 07 Jan 2019 12:00:00 GMT"}
SMALL_WEB = {
    "one": [
        picture("http://a.pt/", "home", JANUARY, headers=DATED),
        picture("http://a.pt/flips", "first", JANUARY),
        picture("http://a.pt/moves", "moving" * 2000, JANUARY),
        picture("http://a.pt/hides", "hiding", JANUARY),
        picture(LONG, "long", JANUARY),
        picture("http://b.pt/", '<a href="http://a.pt/">', JANUARY, mime="text/html"),
    ],
    "two": [
        picture("https://a.pt/", "home", FEBRUARY),
        picture("http://a.pt/flips", "second", FEBRUARY),
        picture("http://a.pt/moves", "moving" * 2000, FEBRUARY),
        picture("http://b.pt/", "changed", FEBRUARY),
    ],
    "three": [
        picture("https://a.pt/", "home", APRIL),
        picture("http://a.pt:80/flips", "first", APRIL),
        picture("http://a.pt/moves", "", APRIL, status=301, headers={"Location": "/moved"}),
        picture("http://a.pt/moved", "moving" * 2000, APRIL),
        picture("http://a.pt/hides", "hiding", APRIL),
        picture("http://b.pt/", "For sale", APRIL, status=404),
    ],
}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with new_archive(tmp_path_factory) as archive:
        for name, pages in SMALL_WEB.items():
            add_pages(archive, name, pages)
        add_pages(archive, "other", SMALL_WEB["two"], series="news", index=True)
        yield archive


@pytest.fixture(scope="module")
def small_values(small):
    return persistence_report(small.tables).values


def test_each_pair_equals_the_values_worked_out_on_paper(small_values):
    names = ("days", "urls", "urls_upper", "sites", "contents", "same_url", "unchanged")
    found = {(p["from"], p["to"]): [p[name] for name in names] for p in small_values["pairs"]}
    assert found == {
        ("one", "two"): approx([30, 4 / 6, 1, 1, 2 / 6, 1, 2 / 4]),
        ("one", "three"): approx([100, 3 / 6, 4 / 6, 1 / 2, 4 / 6, 3 / 4, 1 / 3]),
        ("two", "three"): approx([70, 2 / 4, 2 / 4, 1 / 2, 2 / 4, 1 / 2, 1 / 2]),
    }


def test_without_a_log_only_what_was_captured_is_known_to_be_dead(small_values):
    oldest = small_values["deaths"][-1]
    assert (oldest["from"], oldest["missing"]) == ("one", 3)
    causes = [oldest[name] for name in ("site_gone", "redirect", "unknown", "replaced")]
    assert causes == approx([1 / 3, 1 / 3, 1 / 3, 0])


def test_what_lasts_is_counted_by_class(small_values):
    found = {
        name: [(c["lasted"], c["count"]) for c in cohorts if c["crawl"] == "one"]
        for name, cohorts in small_values["lasting"].items()
    }
    assert found == {
        "url_length": [(3, 5), (0, 1), (0, 0)],
        "inlinks": [(1, 1), (2, 5)],
        "dynamic": [(4, 5), (0, 1)],
        "last_modified": [(1, 1), (3, 5)],
        "size": [(3, 5), (1, 1), (0, 0)],
    }


def test_a_small_sample_gets_a_note(small, small_values):
    assert "The data is thin: the smallest crawl has only 4 contents." in small_values["notes"]
    alone = persistence_report(small.tables, series="news").values
    assert (alone["pairs"], alone["planning"]) == ([], None)
    assert "one crawl" in alone["notes"][0]
    two = persistence_report(small.tables, names=["three", "one"]).values
    assert [(pair["from"], pair["to"]) for pair in two["pairs"]] == [("one", "three")]
    assert "too few pairs" in two["models"]["urls"]["reason"]


def test_an_incomplete_crawl_is_the_later_of_a_pair_only_if_it_is_named(small):
    whole = small.storage.crawl("two")
    small.storage.save_crawl(
        dataclasses.replace(whole, kind=CrawlKind.CRAWL, state=CrawlState.BOUNDED)
    )
    try:
        default = persistence_report(small.tables).values
        named = persistence_report(small.tables, names=["two"]).values
    finally:
        small.storage.save_crawl(whole)
    assert [pair["to"] for pair in default["pairs"]] == ["three", "three"]
    # That it lacks /hides is no longer a sign of change.
    assert default["pairs"][0]["unchanged"] == approx(2 / 3)
    assert "two is bounded" in default["notes"][0]
    assert [(pair["from"], pair["to"]) for pair in named["pairs"]] == [("one", "two")]


def test_crawls_of_different_series_are_not_compared(small):
    with pytest.raises(UsageError, match="domain and news"):
        persistence_report(small.tables, names=["one", "other"])


@pytest.mark.slow
def test_a_long_series_is_thinned_and_the_report_says_so(archive):
    for number in range(19):
        day = JANUARY + timedelta(number)
        pages = [picture("http://a.pt/", "same", day), picture("http://a.pt/news", str(day), day)]
        add_pages(archive, f"day {number}", pages)
    index(archive.storage, archive.settings)
    found = persistence_report(archive.tables).values
    assert len(found["pairs"]) == 120
    assert {(pair["same_url"], pair["unchanged"]) for pair in found["pairs"]} == {(1, 0.5)}
    assert "19 crawls, and was thinned evenly to 16" in found["notes"][0]


def test_even_sampling_keeps_the_first_and_the_last():
    assert sample_evenly(range(101), 5) == [0, 25, 50, 75, 100]


def test_the_fit_is_numpys_least_squares():
    days, shares = [33, 54, 409, 579, 988], [0.6, 0.49, 0.24, 0.22, 0.1]
    model = fit([(0, 1), *zip(days, shares, strict=True)])
    b, a = np.polyfit(np.log(days), shares, 1)
    r = np.corrcoef(np.log(days), shares)[0, 1]
    assert (model.a, model.b, model.r2) == approx((a, b, r * r))
    assert a + b * math.log(model.half_life_days) == approx(0.5)


@pytest.mark.parametrize(
    ("points", "reason"),
    [
        ([(1, 0.9), (9, 0.5)], "too few"),
        ([(7, 0.9), (7, 0.8), (7, 0.7)], "too few"),
        ([(1, 0.5), (2, 0.6), (9, 0.7)], "no decay"),
        ([(1, 1), (2, 1), (9, 0.99999)], "almost no decay"),
    ],
)
def test_an_inconclusive_fit_gives_no_half_life(points, reason):
    assert fit(points).half_life_days is None
    assert reason in fit(points).reason


def test_a_model_never_predicts_more_than_all_or_less_than_none():
    model = DecayModel(pairs=3, a=1, b=-0.2)
    assert (model.share(0.01), model.share(10**6)) == (1, 0)
