"""Access rules hold inside both engines, for each capture and in every kind of answer."""

import hashlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from archiver.access.view import CaptureView
from archiver.errors import Blocked
from archiver.model.capture import Selection
from archiver.model.rules import AccessFilter, KeySet, RuleCondition, Visitor
from archiver.search import Searcher, SearchQuery, SortOrder
from archiver.search.query import rule_clauses
from archiver.urls import Match, key_ranges, surt_key
from tests.support.searching import found, names, page, timestamp

SECRET = 'comum zimbrório confidencial <a href="http://b.pt/">ligação</a>'
YEARS = ["2010", "2012", "2014", "2016"]
HISTORY = {
    "a.pt/segredo": [SECRET, SECRET, "comum", SECRET],
    "a.pt/seg/x": ["comum um", "comum dois", "comum dois", None],
    "sub.a.pt/": [None, "comum um", "comum um", "comum um"],
    "a.pt:8080/": ["comum", None, None, "comum"],
    "b.pt/": ["comum confidencial", None, "comum", "comum"],
}
CRAWLS = {
    f"domain-{year}": [page(url, texts[n], when=year) for url, texts in HISTORY.items() if texts[n]]
    for n, year in enumerate(YEARS)
}
PAGES = [each for pages in CRAWLS.values() for each in pages]


def sha256(each):
    return hashlib.sha256(each.body).hexdigest()


def access_filter(url=None, match=Match.EXACT, **conditions):
    ranges = key_ranges(url, match) if url else [None]
    if url or conditions.get("sha256") or conditions.get("crawls"):
        conditions["outside"] = None
    return AccessFilter(tuple(RuleCondition(keys=keys, **conditions) for keys in ranges))


def test_a_rule_holds_at_once_in_every_answer_and_can_be_lifted(indexed):
    def answers():
        searcher = indexed.view(Visitor("192.0.2.1")).search
        other = next(indexed.captures("b.pt/"))
        return {
            "hits": found(searcher, "zimbrório"),
            "streamed": names(searcher.hits("zimbrório", versions=True)),
            "count": searcher.count("zimbrório"),
            "facets": searcher.search("zimbrório", facets=True).facets.sites,
            "trend": sum(point.pages[0] for point in searcher.trend(["zimbrório"]).points),
            "suggestions": searcher.suggest("zimb"),
            "correction": searcher.did_you_mean("zimbrórik"),
            "links": searcher.linking_to("b.pt").total,
            "similar": "a.pt/segredo" in names(searcher.similar(other)),
            "history": searcher.url_meant("a.pt/segredo"),
        }

    assert all(answers().values())
    indexed.rulebook.block("https://WWW.a.pt/segredo", reason="court order")
    try:
        assert {name: answer for name, answer in answers().items() if answer} == {}
        assert found(indexed.unrestricted.search, "zimbrório") == ["a.pt/segredo"]
    finally:
        indexed.rulebook.lift("a.pt/segredo")
    assert all(answers().values())


def test_the_text_of_a_hidden_capture_is_refused_though_another_date_shows_it(indexed):
    searcher = Searcher(
        indexed.search_index, access_filter("a.pt/segredo", until=timestamp("2011"))
    )
    hidden, shown, *_ = indexed.captures("a.pt/segredo")
    assert "zimbrório" in searcher.text(shown)
    for ask in (searcher.text, searcher.describe, searcher.similar):
        with pytest.raises(Blocked):
            ask(hidden)


def test_a_blocked_site_is_not_listed(indexed):
    searcher = Searcher(indexed.search_index, access_filter("a.pt", Match.DOMAIN))
    assert [each.value for each in searcher.sites()] == ["b.pt"]


def test_thousands_of_rules_are_no_obstacle(indexed):
    rules = [(f"x{n}.pt/news/", match) for n in range(700) for match in Match]
    ranges = [
        keys for url, match in [*rules, ("b.pt", Match.HOST)] for keys in key_ranges(url, match)
    ]
    searcher = Searcher(
        indexed.search_index, AccessFilter(tuple(RuleCondition(keys=keys) for keys in ranges))
    )
    assert searcher.count("comum") == 4


@pytest.mark.parametrize("choices", [2, 11, 40])
def test_many_dated_rules_and_many_dates_or_crawls_fit_in_one_query(indexed, choices):
    days = [f"{year}{month:02}15" for year in range(2001, 2014) for month in range(1, 13)]
    rules = [
        access_filter("a.pt", Match.DOMAIN, since=f"{d}000000", until=f"{d}235959") for d in days
    ]
    searcher = Searcher(
        indexed.search_index, AccessFilter(tuple(bar for rule in rules for bar in rule.conditions))
    )
    dates = " OR ".join(f"date:{2000 - n // 4}-{n % 4 + 1:02}..2013" for n in range(choices))
    crawls = " OR ".join(f"crawl:domain-{2012 - 2 * n}" for n in range(choices))
    for filters in (dates, crawls):
        assert found(searcher, f"comum ({filters})", order=SortOrder.NEWEST) == ["b.pt/"]


MOMENTS = st.none() | st.builds(
    "{}0615{}".format, st.integers(2009, 2017), st.sampled_from(["000000", "120000", "235959"])
)
RULES = st.builds(
    access_filter,
    url=st.sampled_from([None, "a.pt/seg", "a.pt/seg/", "sub.a.pt", *HISTORY]),
    match=st.sampled_from(Match),
    sha256=st.sampled_from([None, None, None, sha256(PAGES[0]), sha256(PAGES[1])]),
    since=MOMENTS,
    until=MOMENTS,
    crawls=st.none() | st.frozensets(st.sampled_from(list(CRAWLS)), min_size=1, max_size=2),
    outside=st.sampled_from([None, KeySet(key_ranges("a.pt", Match.HOST))]),
) | st.builds(
    access_filter,
    url=st.sampled_from([None, "a.pt"]),
    match=st.just(Match.DOMAIN),
    crawls=st.none() | st.frozensets(st.sampled_from(list(CRAWLS)), min_size=1, max_size=2),
    outside=st.just(KeySet(key_ranges("a.pt/seg/", Match.PREFIX) + key_ranges("b.pt", Match.HOST))),
)


@settings(max_examples=60)
@given(
    st.lists(RULES, max_size=4),
    MOMENTS,
    st.sampled_from([None, "2012"]),
    st.sampled_from([0, 6, 200]),
)
def test_answers_are_those_of_an_archive_that_never_had_the_hidden_captures(
    indexed, monkeypatch, rules, since, crawl_year, clauses
):
    rules = AccessFilter(tuple(bar for rule in rules for bar in rule.conditions))
    # The rules that get no clauses are applied another way.
    monkeypatch.setattr(rule_clauses, "MAX_CLAUSES", clauses)
    shown = [
        p
        for p in PAGES
        if not rules.hides(surt_key(p.url), p.timestamp, sha256(p), f"domain-{p.timestamp[:4]}")
    ]
    listed = CaptureView(indexed.storage, rules).captures(Selection())
    assert sorted((c.url, c.timestamp) for c in listed) == sorted(
        (p.url, p.timestamp) for p in shown
    )
    asked = [
        p
        for p in shown
        if p.timestamp >= (since or "") and p.timestamp.startswith(crawl_year or "")
    ]
    query = SearchQuery("comum", since, crawls=(f"domain-{crawl_year}",) if crawl_year else ())
    searcher = Searcher(indexed.search_index, rules)

    versions = list(searcher.hits(query, versions=True))
    captures = sorted((hit.url, time) for hit in versions for time in hit.dates)
    assert captures == sorted((p.url, p.timestamp) for p in asked)
    assert searcher.count(query, versions=True) == len({(p.url, p.body) for p in asked})

    results = searcher.search(query, facets=True, order=SortOrder.NEWEST)
    assert results.total == len({p.url for p in asked})
    years = [p.timestamp[:4] for p in asked]
    assert {t.value: t.count for t in results.facets.years} == {y: years.count(y) for y in years}
    latest = {p.url: p.timestamp for p in asked}
    assert [hit.timestamp for hit in results.hits] == sorted(latest.values(), reverse=True)
    for hit in results.hits:
        own = [p for p in shown if p.url == hit.url]
        expected = len({p.body for p in own}), own[0].timestamp, own[-1].timestamp
        assert (hit.versions, hit.first, hit.last) == expected
