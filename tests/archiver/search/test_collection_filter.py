"""`collection:NAME`."""

from dataclasses import replace

import pytest

from archiver.model.rules import Visitor
from archiver.search import SearchQuery
from archiver.storage import collections
from tests.support.searching import found, page

CRAWLS = {
    "domain-1": [page("a.pt/", "voto", when="2019"), page("out.pt/", "voto de fora", when="2019")],
    "one-1": [page("a.pt/", "voto", when="2020"), page("blocked.pt/", "voto proibido")],
    "one-2": [page("b.pt/", "voto tardio", when="2021")],
    "one-trial": [page("out.pt/", "voto de fora", when="2022"), page("trial.pt/", "voto ensaio")],
    "two-1": [page("draft.pt/", "voto rascunho")],
}


@pytest.fixture(scope="module")
def visitor(indexed):
    for name, series, date in (("urnas", "one", "20200101000000"), ("draft", "two", None)):
        fields = {"series": series, "published": date}
        collections.update(indexed.storage, name, lambda c, f=fields: replace(c, **f), create=True)
    indexed.rulebook.block("blocked.pt", reason="Court order")
    indexed.rulebook.block(crawl="one-trial", reason="Trial")
    return indexed.view(Visitor()).search


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("voto collection:urnas", "a.pt/ b.pt/"),
        ("Collection:URNAS", "a.pt/ b.pt/"),
        (SearchQuery("voto", collections=("urnas",)), "a.pt/ b.pt/"),
        ("collection:urnas date:2021", "b.pt/"),
        ("collection:urnas date:2019", ""),
        ("collection:urnas OR crawl:two-1", "a.pt/ b.pt/ draft.pt/"),
        ("collection:urnas OR rascunho", "a.pt/ b.pt/ draft.pt/"),
        # Only a hidden capture of out.pt is in the collection.
        ("voto -collection:urnas", "draft.pt/ out.pt/"),
        ("collection:../urnas", ""),
    ],
)
def test_a_visitor_finds_its_visible_captures(visitor, query, expected):
    assert sorted(found(visitor, query)) == expected.split()


def test_a_hit_is_the_capture_that_the_collection_has(visitor):
    (hit,) = visitor.search("site:a.pt collection:urnas").hits
    assert (hit.crawl, hit.timestamp[:4]) == ("one-1", "2020")


def test_only_staff_can_tell_an_unpublished_collection_from_none(visitor, searcher):
    for query in ("collection:{}", "voto -collection:{}", "tardio OR collection:{}"):
        assert found(visitor, query.format("draft")) == found(visitor, query.format("none"))
    assert found(searcher, "collection:draft") == ["draft.pt/"]
    assert len(found(searcher, "collection:urnas")) == 5
