import random

import duckdb
import numpy as np
import pytest
from pytest import approx

from archiver import tables
from archiver.tables import graph
from tests.support.warcs import Page, add_pages


def graph_of(nodes, edges):
    with duckdb.connect() as db:
        db.execute("CREATE TABLE n AS SELECT unnest(?::TEXT[])", [list(nodes)])
        db.execute("CREATE TABLE e AS SELECT unnest(?::TEXT[]) AS e", [list(edges)])
        return graph.read_graph(db, "FROM n", "SELECT e[1], e[2] FROM e")


@pytest.fixture(scope="module")
def random_graph():
    rng, nodes = random.Random(7), "abcdefghijklmnopqrstuvwxyz"
    return graph_of(nodes, [rng.choice(nodes[:20]) + rng.choice(nodes) for _ in range(90)])


def test_self_links_repeats_and_dangling_links_are_left_out():
    found = graph_of("cab", ["ab", "ab", "aa", "az", "ca"])
    assert found.names == ["a", "b", "c"]
    assert found.links.toarray().tolist() == [[0, 1, 0], [0, 0, 0], [1, 0, 0]]


def test_pagerank_solves_its_equations(random_graph):
    links = random_graph.links.toarray().astype(float)
    links[links.sum(axis=1) == 0] = 1
    steps = links / links.sum(axis=1, keepdims=True)
    exact = np.linalg.solve(np.eye(26) - 0.85 * steps.T, np.full(26, 0.15 / 26))
    assert graph.pagerank(random_graph) == approx(exact, abs=1e-9)


def test_hubs_and_authorities_are_the_first_singular_vectors(random_graph):
    left, _, right = np.linalg.svd(random_graph.links.toarray().astype(float))
    hubs, authorities = graph.hits(random_graph)
    assert hubs == approx(left[:, 0] / left[:, 0].sum(), abs=1e-8)
    assert authorities == approx(right[0] / right[0].sum(), abs=1e-8)


@pytest.mark.parametrize(("nodes", "ranks"), [("", []), ("ab", [0.5, 0.5])])
def test_a_graph_with_no_links_ranks_all_alike(nodes, ranks):
    bare = graph_of(nodes, [])
    assert graph.pagerank(bare).tolist() == approx(ranks)
    assert not any(scores.any() for scores in graph.hits(bare))


def test_the_page_graph_has_only_the_links_that_may_be_followed(archive):
    home = '<a href="/a"></a><a rel=nofollow href="/b"></a><img src="/c"><a href="/d"></a>'
    pages = [Page("http://a.pt/", home), *(Page(f"http://a.pt/{name}", name) for name in "abc")]
    add_pages(archive, "one", [*pages, Page("http://a.pt/d", status=404)], index=True)
    with tables.connect(archive) as db:
        found = graph.page_graph(db, by="surtkey")
    assert found.names == ["pt,a)/", "pt,a)/a", "pt,a)/b", "pt,a)/c"]
    assert list(zip(*found.links.nonzero(), strict=True)) == [(0, 1)]
