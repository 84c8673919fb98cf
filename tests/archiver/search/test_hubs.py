"""Hubs and authorities, on a graph whose scores are known in closed form."""

import pytest

from archiver import Archive
from archiver.model.rules import Visitor
from archiver.search import SearchQuery
from tests.support.searching import on_engine, page
from tests.support.warcs import add_pages


def links(*hosts):
    return "".join(f'<a href="http://{host}">ver</a> ' for host in hosts)


PAGES = [
    page("guia.pt/", "Tudo sobre vinho. " + links("douro.pt/", "museu.pt/", "guia.pt/b", "x.pt/")),
    page("guia.pt/b", "Outra página."),
    page("douro.pt/", "O vinho do Douro."),
    page("museu.pt/", "O museu da região."),
    page("blogue.pt/", "Gostei disto. " + links("douro.pt/")),
    page("oculto.pt/", "Vinho proibido. " + links("museu.pt/")),
    page("antigo.pt/", "Há muito tempo. " + links("douro.pt/"), when="2001"),
    page("alheio.pt/", "Nada disto. " + links("blogue.pt/")),
]


@pytest.fixture(scope="module", params=["tantivy", "opensearch"])
def searcher(tmp_path_factory, request):
    with Archive.create(tmp_path_factory.mktemp("hubs"), "pt", "t@example.org") as archive:
        add_pages(archive, "all", PAGES, index=True)
        archive.rulebook.block("http://oculto.pt/", reason="a court's order")
        yield on_engine(archive, request).view(Visitor()).search


def test_the_graph_has_the_visible_results_and_their_neighbours_within_the_dates(searcher):
    graph = searcher.graph(SearchQuery("vinho", since="2010"))
    assert {page.url[7:]: page.is_result for page in graph.pages} == {
        **{"guia.pt/": True, "douro.pt/": True, "museu.pt/": False, "blogue.pt/": False}
    }
    assert {(source[7:], target[7:]) for source, target in graph.links} == {
        *(("guia.pt/", "douro.pt/"), ("guia.pt/", "museu.pt/"), ("blogue.pt/", "douro.pt/"))
    }
    # The principal eigenvector of [[2, 1], [1, 1]] divides 1 in the golden ratio.
    larger = (5**0.5 - 1) / 2
    scores = pytest.approx([larger, 1 - larger], abs=1e-5)
    assert [page.url[7:] for page in graph.authorities] == ["douro.pt/", "museu.pt/"]
    assert [page.url[7:] for page in graph.hubs] == ["guia.pt/", "blogue.pt/"]
    assert [page.authority for page in graph.authorities] == scores
    assert [page.hub for page in graph.hubs] == scores


def test_a_query_with_no_results_or_no_links_has_no_scores(searcher):
    assert searcher.graph("zimbro").pages == ()
    assert searcher.graph("outra").hubs == []
