"""Dates, versions, paging and counts."""

from datetime import date, timedelta

import pytest

from archiver.errors import UsageError
from archiver.search import SearchQuery, SortOrder, TrendInterval
from archiver.search.backends.clauses import EVERYTHING
from archiver.search.results import counting
from tests.support.searching import found, names, page, timestamp

STEADY = page("firme.pt/", "farol antigo", when="2010")
DAYS = [(date(2016, 1, 1) + timedelta(n)).strftime("%Y%m%d") for n in range(500)]
CRAWLS = {
    "domain-2010": [
        page("muda.pt/", "aldeia com moinho", title="Velha", when="2010"),
        STEADY,
        page("volta.pt/", "andorinha", when="2010"),
    ],
    "domain-2012": [page("volta.pt/", "inverno", when="2012")],
    "domain-2015": [
        page("https://www.muda.pt/", "aldeia com turbina", title="Nova", when="2015"),
        page("firme.pt/", "farol antigo", when="2015", revisit_of=STEADY),
        page("volta.pt/", "andorinha", when="2015"),
    ],
    "news-daily": [
        page("jornal.pt/", f"sardinha sardinha edição {day}", title="Sardinha", when=day)
        for day in DAYS
    ],
    "domain-2018": [
        *(page(f"grande.pt/{n}", "sardinha sardinha", when="2018") for n in range(230)),
        *(page(f"site{n}.pt/", "uma sardinha assada", when=f"201801{n + 1:02}") for n in range(25)),
    ],
}


def test_a_word_that_was_there_only_in_2010_is_found_only_within_2010(searcher):
    (hit,) = searcher.search(SearchQuery("moinho", "2010", "2010")).hits
    assert (hit.title, hit.timestamp) == ("Velha", timestamp("2010"))
    assert hit.snippet == "aldeia com moinho"
    assert found(searcher, SearchQuery("moinho", "2015", "2015")) == []
    assert found(searcher, "moinho date:2015") == []


def test_words_from_different_versions_do_not_match_together(searcher):
    assert found(searcher, "moinho turbina") == []


def test_a_page_is_one_hit_with_its_whole_history_under_any_spelling(searcher):
    (hit,) = searcher.search("aldeia").hits
    assert (hit.url, hit.title, hit.crawl) == ("https://www.muda.pt/", "Nova", "domain-2015")
    assert (hit.versions, hit.first, hit.last) == (2, timestamp("2010"), timestamp("2015"))
    (hit,) = searcher.search("aldeia to:2012").hits
    assert (hit.url, hit.title, hit.versions) == ("http://muda.pt/", "Velha", 2)


def test_a_revisit_is_found_within_its_own_dates_and_is_the_capture_opened(searcher):
    (hit,) = searcher.search(SearchQuery("farol", "2015", "2015")).hits
    assert (hit.timestamp, hit.versions) == (timestamp("2015"), 1)
    (hit,) = searcher.search("farol crawl:domain-2010").hits
    assert hit.timestamp == timestamp("2010")
    assert searcher.search("farol").hits[0].dates == (timestamp("2010"), timestamp("2015"))


def test_a_version_is_not_found_between_the_times_that_it_was_seen(searcher):
    assert found(searcher, SearchQuery("andorinha", "2011", "2014")) == []
    assert found(searcher, "andorinha crawl:domain-2010 from:2015") == []


def test_dates_are_exact_to_the_second(searcher):
    assert found(searcher, SearchQuery("inverno", "20120615120000", "20120615120000")) == [
        "volta.pt/"
    ]
    assert found(searcher, SearchQuery("inverno", "20120615120001")) == []


def test_a_page_with_500_versions_takes_one_place_and_displaces_no_other(searcher):
    results = searcher.search("sardinha")
    assert len(set(names(results.hits))) == 10
    best = results.hits[0]
    assert (best.url, best.versions) == ("http://jornal.pt/", 500)
    assert best.timestamp == best.last == timestamp(DAYS[-1])
    assert (results.total, results.exact, results.more) == (256, True, True)


@pytest.mark.parametrize("order", SortOrder)
def test_paging_repeats_and_skips_no_hit(searcher, order):
    pages = [
        searcher.search("sardinha", offset=n, limit=64, order=order) for n in range(0, 256, 64)
    ]
    paged = [name for results in pages for name in names(results.hits)]
    assert len(set(paged)) == len(paged) == 256
    assert paged == names(searcher.hits("sardinha", order=order))
    assert [results.more for results in pages] == [True, True, True, False]


def test_a_site_gets_two_places_and_a_way_to_the_rest(searcher):
    pages = [searcher.search("sardinha", offset=n, per_site=2) for n in (0, 10, 20)]
    hits = [hit for results in pages for hit in results.hits]
    assert [hit.site for hit in hits[:3]] == ["jornal.pt", "grande.pt", "grande.pt"]
    assert [hit.more_from_site for hit in hits] == [False, False, True] + [False] * 25
    assert len(set(names(hits))) == 28
    assert not pages[-1].more
    assert len(found(searcher, "sardinha site:grande.pt", per_site=2)) == 100


def test_paging_has_a_stated_end(searcher):
    assert found(searcher, "sardinha", offset=9000) == []
    with pytest.raises(UsageError, match="10,000"):
        searcher.search("sardinha", offset=10_000)


def test_order_by_date_goes_by_the_captures_within_the_dates(searcher):
    def dates(query, order):
        hits = searcher.search(query, order=order).hits
        return [(hit.site, hit.timestamp[:4]) for hit in hits]

    query = "farol OR inverno"
    assert dates(query, SortOrder.NEWEST) == [("firme.pt", "2015"), ("volta.pt", "2012")]
    assert dates(query, SortOrder.OLDEST) == [("firme.pt", "2010"), ("volta.pt", "2012")]
    assert dates(f"{query} to:2014", SortOrder.NEWEST) == [
        ("volta.pt", "2012"),
        ("firme.pt", "2010"),
    ]


def test_researchers_get_exact_counts_and_every_version(searcher):
    assert (searcher.count("sardinha"), searcher.count("sardinha", versions=True)) == (256, 755)
    versions = searcher.hits("edição", versions=True, order=SortOrder.OLDEST)
    assert [hit.timestamp[:8] for hit in versions] == DAYS
    assert len({hit.sha256 for hit in searcher.hits("edição", versions=True)}) == 500


def test_facets_count_pages(searcher):
    facets = searcher.search("sardinha OR farol OR aldeia", facets=True).facets
    years = {each.value: each.count for each in facets.years}
    assert years == {"2010": 2, "2015": 2, "2016": 1, "2017": 1, "2018": 255}
    assert (facets.sites[0].value, facets.sites[0].count) == ("grande.pt", 230)
    assert [(each.value, each.count) for each in facets.types] == [("html", 258)]
    assert [(each.value, each.count) for each in facets.languages] == [("pt", 258)]
    years = searcher.search("farol from:2012", facets=True).facets.years
    assert [each.value for each in years] == ["2015"]


def test_a_trend_is_a_share_of_each_periods_pages(searcher):
    trend = searcher.trend(["andorinha", "aldeia OR farol"], until="2016")
    assert [(p.period, p.total, p.pages) for p in trend.points] == [
        ("2010", 3, (1, 2)),
        ("2012", 1, (0, 0)),
        ("2015", 3, (1, 2)),
        ("2016", 1, (0, 0)),
    ]
    assert trend.exact
    assert trend.points[0].shares == (1 / 3, 2 / 3)


def test_a_trend_by_month_or_day_keeps_to_its_series(searcher):
    months = searcher.trend(
        ["assada"], by=TrendInterval.MONTH, series="domain", since="2016"
    ).points
    assert [(p.period, p.total, p.pages) for p in months] == [
        ("201801", 25, (25,)),
        ("201806", 230, (0,)),
    ]
    days = searcher.trend(
        ["20160102"], by=TrendInterval.DAY, series="news", until="2016-01-03"
    ).points
    assert [(p.period, p.pages) for p in days] == list(zip(DAYS, [(0,), (1,), (0,)], strict=False))


def test_a_visitors_trend_has_a_stated_limit(searcher):
    with pytest.raises(UsageError, match=r"529 days.*limit is 500"):
        searcher.trend(["a", "b", "c"], by=TrendInterval.DAY)


def test_partitions_divide_the_pages_and_sample_them_fairly(indexed):
    snapshot = indexed.search_index.snapshot()
    partitions = list(counting.in_partitions(EVERYTHING, 761, size=100))
    assert len(partitions) == 16
    assert sum(counting.count_pages(snapshot, partition) for partition in partitions) == 259
    sample = counting.PageSample.of(snapshot, EVERYTHING, size=400)
    assert sample.scale == 4
    assert sample.total == pytest.approx(259, rel=0.3)


def test_sites_are_listed_by_size_and_by_the_start_of_their_names(searcher):
    listed = [(each.value, each.count) for each in searcher.sites(limit=3)]
    assert listed == [("jornal.pt", 500), ("grande.pt", 230), ("muda.pt", 2)]
    assert [each.value for each in searcher.sites("www.Site2", offset=1, limit=2)] == [
        *("site20.pt", "site21.pt")
    ]
