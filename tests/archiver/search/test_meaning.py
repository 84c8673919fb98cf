"""With a model, a plain query finds pages in other words and languages."""

import shutil
import subprocess
import sys

import pytest

from archiver import Archive
from archiver.model.rules import Visitor
from archiver.search import SearchQuery
from pipelines.indexing import index
from tests.support.models import MODEL
from tests.support.searching import found, names, page
from tests.support.warcs import add_pages

pytestmark = pytest.mark.slow

QUESTION = "How do I renew my passport?"
PAGES = [
    page("a.pt/", "Para renovar o passaporte, marque uma hora e traga o antigo."),
    page("b.pt/", "So verlängern Sie Ihren abgelaufenen Reisepass.", lang="de", when="2010"),
    page("c.pt/", "How do I renew my passport? Bring the old one.", lang="en"),
    page("oculto.pt/", "Como renovar o meu passaporte?"),
    page("mudou.pt/", "Renovação do passaporte: como pedir um novo.", when="2005"),
    page("mudou.pt/", "Vendemos pneus e baterias para tratores.", when="2021"),
    page("doce.pt/", "Uma receita de arroz doce com canela e limão."),
    page("bola.pt/", "O guarda-redes defendeu dois penáltis na final da taça."),
    page("gato.pt/", "The cat Summer hates water, chews plants and hunts mice in the garden."),
    page("rega.pt/", "In summer, soak with water the roots of plants and flowers in your garden."),
]


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    root = tmp_path_factory.mktemp("meaning")
    Archive.create(root, "pt", "t@example.org").close()
    with Archive.open(root, {"search.model": MODEL}) as archive:
        archive.rulebook.block("http://oculto.pt/", reason="a court's order")
        add_pages(archive, "all", PAGES, index=True)
        yield archive


@pytest.fixture(scope="module", params=["tantivy", "opensearch"])
def searcher(indexed, request, tmp_path_factory):
    if request.param == "tantivy":
        yield indexed.view(Visitor()).search
        return
    # A copy with no index, so that the vectors are made from what OpenSearch holds.
    root = tmp_path_factory.mktemp("cluster") / "archive"
    shutil.copytree(indexed.root, root, ignore=shutil.ignore_patterns("search", "vectors"))
    url = request.getfixturevalue("opensearch").new_url()
    with Archive.open(root, {"search.model": MODEL, "search.url": url}) as archive:
        index(archive.storage, archive.settings)
        yield archive.view(Visitor()).search


def test_a_question_finds_pages_in_other_languages_after_those_with_its_words(searcher):
    first, *others = searcher.search(QUESTION).hits
    assert (first.url, first.missing_words) == ("http://c.pt/", ())
    assert sorted(names(others)) == ["a.pt/", "b.pt/", "mudou.pt/"]
    assert all({"renew", "passport"} <= set(hit.missing_words) for hit in others)


def test_a_short_query_finds_them_too(searcher):
    assert found(searcher, "sweet rice recipe") == ["doce.pt/"]


def test_a_query_that_is_near_to_nothing_finds_nothing(searcher):
    assert found(searcher, "xqzzv blorf") == found(searcher, "volcanic eruption") == []
    assert found(searcher, "asdfgh") == []


def test_the_version_that_is_near_is_shown(searcher):
    (hit,) = searcher.search(SearchQuery(QUESTION, sites=("mudou.pt",))).hits
    assert hit.timestamp.startswith("2005")


def test_dates_and_filters_hold(searcher):
    assert sorted(found(searcher, SearchQuery(QUESTION, since="2015"))) == ["a.pt/", "c.pt/"]
    assert found(searcher, SearchQuery(QUESTION, languages=("de",))) == ["b.pt/"]


def test_a_filter_finds_a_page_that_many_nearer_ones_come_before(searcher, monkeypatch):
    monkeypatch.setattr("archiver.search.ranking.meaning._FEW", 1)
    assert found(searcher, SearchQuery(QUESTION, sites=("b.pt",))) == ["b.pt/"]


def test_a_blocked_page_has_a_vector_but_is_not_shown(indexed, searcher):
    assert "oculto.pt/" in found(indexed.unrestricted.search, QUESTION)
    assert "oculto.pt/" not in found(searcher, QUESTION)


def test_counts_exports_and_operators_stay_exact(searcher):
    assert searcher.count(QUESTION) == searcher.search(QUESTION).total == 1
    assert names(searcher.hits(QUESTION)) == ["c.pt/"]
    for query in '"renew my passport"', "renew passport -cat", "renew OR passport", "passport*":
        assert found(searcher, query) == ["c.pt/"]


def test_paging_gives_each_page_once(searcher):
    paged = [name for n in range(5) for name in found(searcher, QUESTION, offset=n, limit=1)]
    assert paged == found(searcher, QUESTION)


def test_meaning_orders_the_pages_that_have_all_the_words(indexed, searcher):
    question = "how to water garden plants in summer"
    with Archive.open(indexed.root) as plain:
        assert names(plain.search(question))[:2] == ["gato.pt/", "rega.pt/"]
    hits = searcher.search(question, explain=True).hits
    assert names(hits)[:2] == ["rega.pt/", "gato.pt/"]
    assert hits[0].explanation["meaning"] > hits[1].explanation.get("meaning", 0)
    assert sum(hits[0].explanation.values()) == pytest.approx(hits[0].score, rel=1e-3)


def test_without_a_model_nothing_of_it_is_imported(indexed):
    program = f"""
import sys
from archiver import Archive
from pipelines import indexing
with Archive.open({str(indexed.root)!r}) as archive:
    indexing.index(archive.storage, archive.settings)
    assert len(list(archive.search({QUESTION!r}))) == 1
print([name for name in sys.modules if "vectors" in name or name in ("usearch", "onnxruntime")])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
