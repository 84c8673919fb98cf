"""The words of a hidden page's links find nothing, from the moment that the rule is made."""

import hashlib

import pytest

from archiver.model.rules import Visitor
from archiver.search.ranking import anchors
from tests.support.searching import found, page

ROOM = "192.0.2.0/24"


def link(text, host="firma.pt"):
    return f'<p><a href="http://{host}/">{text}</a>'


ACCUSER = page(
    "blog.a.pt/posts/queixa",
    link("burlão condenado, fábrica antiga, empresa falida") + link("loiça fina", "olaria.pt"),
    when="20200301",
)
CRAWLS = {
    "domain-2020": [
        ACCUSER,
        page("guia.pt/", link("fábrica antiga") + link("loiça fina", "olaria.pt"), when="20200201"),
        page("mapa.pt/", link("azulejos pintados"), when="20200201"),
        page("olaria.pt/", "Barro", when="20200201"),
        page("firma.pt/", "Uma empresa de cerâmica", when="20200201"),
    ]
}
SHA256 = hashlib.sha256(ACCUSER.body).hexdigest()
HIDDEN = ["burlão", "burloes", '"burlão condenado"', "condenado NEAR burlão", '"empresa falida"']
HIDDEN += ["cerâmica falida", "site:firma.pt (burlão OR zzz)"]
SHOWN = ["empresa", "azulejos", '"azulejos pintados"', "fábrica", '"fábrica antiga"']


def finding(archive, queries, address=None):
    searcher = archive.view(Visitor(address)).search
    return [query for query in queries if "firma.pt/" in found(searcher, query)]


@pytest.fixture
def block(indexed):
    made = []
    yield lambda **rule: made.append(indexed.rulebook.block(reason="court order", **rule))
    for rule in made:
        indexed.rulebook.lift(rule.id)


@pytest.mark.parametrize(
    "rule",
    [
        {"url": ACCUSER.url},
        {"url": "blog.a.pt/posts/*"},
        {"url": "blog.a.pt/posts/que*"},
        {"url": "blog.a.pt", "match": "host"},
        {"url": "*.a.pt"},
        {"url": "*.a.pt", "since": "2020-03", "until": "2020-03"},
        {"url": "*.a.pt", "embargo_days": 36_000},
        {"sha256": SHA256},
        {"sha256": SHA256, "url": ACCUSER.url},
        {"networks": [ROOM], "since": "2020-03"},
        {"networks": [ROOM], "url": ACCUSER.url},
    ],
    ids=lambda rule: "-".join(rule),
)
def test_only_the_hidden_pages_words_stop_finding_its_targets(indexed, block, rule):
    block(**rule)
    assert finding(indexed, HIDDEN + SHOWN) == SHOWN
    searcher = indexed.view(Visitor()).search
    assert searcher.count("burlão") == 0
    assert [point.pages for point in searcher.trend(["burlão"]).points] == [(0,)]
    assert found(searcher, "cerâmica -burlão") == ["firma.pt/"]
    assert found(searcher, "barro loiça") == ["olaria.pt/"]
    if "networks" in rule:
        assert finding(indexed, HIDDEN, "192.0.2.7") == HIDDEN


def test_rules_that_miss_the_page_leave_its_words(indexed, block):
    block(url=ACCUSER.url, until="2020-02")
    block(url="blog.a.pt/posts/queixas*")
    assert finding(indexed, HIDDEN + SHOWN) == HIDDEN + SHOWN


def test_with_too_many_versions_to_check_only_their_own_words_count(indexed, block, monkeypatch):
    monkeypatch.setattr(anchors, "MAX_CHECKED", 0)
    block(url=ACCUSER.url)
    assert finding(indexed, HIDDEN + SHOWN) == ["empresa"]
