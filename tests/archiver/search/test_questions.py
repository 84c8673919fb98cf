"""A question goes on with partial matches; everything else stays exact."""

import pytest

from archiver import Archive, Searcher
from archiver.model.rules import Visitor
from archiver.search import SearchQuery, SortOrder
from tests.support.cli import run
from tests.support.searching import found, names, on_engine, page
from tests.support.warcs import add_pages

QUESTION = "Renovar o passaporte no consulado?"
PAGES = [
    page("a.pt/tudo", "Pode renovar o passaporte em qualquer consulado."),
    page("a.pt/dois", "Para renovar passaportes, marque uma hora."),
    page("a.pt/um", "O consulado fecha em agosto."),
    page("b.pt/", "Perdi o passaporte no comboio.", when="2010"),
    page("oculto.pt/", "Renovar a casa, perto do consulado."),
    *(page(f"c{n}.pt/", "Uma receita de arroz doce com canela e limão.") for n in range(10)),
    page("d.pt/", "Uma receita de arroz de pato."),
]
ALL = ["a.pt/tudo", "a.pt/dois", "a.pt/um", "b.pt/"]


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    with Archive.create(tmp_path_factory.mktemp("questions"), "pt", "t@example.org") as archive:
        add_pages(archive, "all", PAGES, index=True)
        archive.rulebook.block("http://oculto.pt/", reason="a court's order")
        yield archive


@pytest.fixture(scope="module", params=["tantivy", "opensearch"])
def searcher(indexed, request) -> Searcher:
    return on_engine(indexed, request).view(Visitor()).search


def test_partial_matches_follow_full_ones_and_name_what_they_lack(searcher):
    results = searcher.search(QUESTION)
    assert names(results.hits)[:2] == ALL[:2]
    assert {hit.url: hit.missing_words for hit in results.hits} == {
        "http://a.pt/tudo": (),
        "http://a.pt/dois": ("consulado",),
        "http://a.pt/um": ("renovar", "passaporte"),
        "http://b.pt/": ("renovar", "consulado"),
    }
    assert (results.total, results.more) == (1, False)


def test_paging_gives_each_partial_match_once(searcher):
    pages = [searcher.search(QUESTION, offset=n, limit=1) for n in range(5)]
    assert [name for each in pages for name in names(each.hits)] == found(searcher, QUESTION)
    assert [each.more for each in pages] == [True, True, True, False, False]


def test_dates_filters_and_the_limit_for_a_site_hold(searcher):
    assert found(searcher, SearchQuery(QUESTION, until="2015")) == ["b.pt/"]
    assert found(searcher, SearchQuery(QUESTION, sites=("b.pt",))) == ["b.pt/"]
    assert found(searcher, QUESTION, per_site=2) == ["a.pt/tudo", "a.pt/dois", "b.pt/"]


@pytest.mark.parametrize(
    "query",
    [
        "renovar passaporte consulado",
        'renovar o "passaporte" no consulado',
        "renovar o passaporte no consulado -casa",
        "renovar o passaporte no consulado site:pt",
        "renovar o passaporte no consul*",
    ],
)
def test_short_queries_and_those_with_operators_are_exact(searcher, query):
    assert found(searcher, query) == ALL[:1]


def test_counts_streams_and_orders_by_date_are_exact(searcher):
    assert searcher.count(QUESTION) == 1
    assert names(searcher.hits(QUESTION)) == ALL[:1]
    assert found(searcher, QUESTION, order=SortOrder.NEWEST) == ALL[:1]


def test_a_question_with_enough_full_matches_has_no_others(searcher):
    assert set(found(searcher, "receita de arroz doce")) == {f"c{n}.pt/" for n in range(10)}


def test_the_longest_question_is_answered_and_its_scores_add_up(searcher):
    words = "renovar passaporte consulado receita arroz doce canela limão pato comboio agosto hora"
    longest = " ".join(word + end for word in words.split() for end in ("", "s", "es", "ão"))
    hits = searcher.search(longest, explain=True).hits
    assert len(hits) == 10
    assert all(sum(h.explanation.values()) == pytest.approx(h.score, rel=1e-3) for h in hits)


def test_a_short_query_offers_only_the_shorter_ones_that_find_something(searcher):
    assert searcher.with_fewer_words(SearchQuery("arroz pato comboio")) == ["arroz pato"]
    assert searcher.with_fewer_words(SearchQuery("o zimbro")) == []
    assert searcher.with_fewer_words(SearchQuery("casa zimbro")) == []


def test_the_command_marks_partial_matches(indexed):
    result = run(indexed, "search", QUESTION)
    assert "Missing: renovar, passaporte" in result.out
    assert "all of the words: 1." in result.err
    assert "a word less, some do: arroz pato" in run(indexed, "search", "arroz pato comboio").err
