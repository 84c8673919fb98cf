"""Pages are found by the words that a browser showed."""

import json

from archiver.model.rules import Visitor
from pipelines.export import ExportFilter
from tests.support.jobs import export
from tests.support.warcs import Page, add_pages

APP, NEWS = "http://app.pt/", "http://jornal.pt/"
DATES = [f"{year}0101000000" for year in (2019, 2020, 2021, 2022)]
SHELL = Page(APP, "<title>App</title><div id=app>Carregando</div>", DATES[0], scope="core")
SARDINES = "Lota\nA sardinha fresca chega à lota todas as manhãs, e é vendida em leilão.\n\f\nMapa"


def text(url, words, when, kind="text", scope=None):
    return Page(f"urn:{kind}:{url}", words, when, mime="text/plain", scope=scope)


CRAWLS = {
    "ours": [
        SHELL,
        *(Page(APP, timestamp=when, revisit_of=SHELL, scope="core") for when in DATES[1:]),
        text(APP, SARDINES, DATES[0], scope="core"),
        text(APP, "Cais\nHoje só há carapau", DATES[1], scope="core"),
        text(APP, SARDINES, DATES[2], scope="core"),
    ],
    "browsertrix": [
        Page(NEWS, "<title>Jornal</title><p>Manchete", DATES[0]),
        text(NEWS, "Manchete", "20190101000003"),
        text(NEWS, "Manchete\nComentários", "20190101000020", "textFinal"),
        text(f"{NEWS}#/tempo", "Aguaceiros", "20190101000140"),
    ],
}


def found(searcher, query):
    return [(hit.url, hit.title, *hit.dates) for hit in searcher.hits(query, versions=True)]


def test_one_shell_has_a_version_for_each_text_that_it_showed(searcher):
    assert found(searcher, "sardinhas mapa") == [(APP, "Lota", DATES[0], DATES[2])]
    assert found(searcher, "carapau") == [(APP, "Cais", DATES[1])]
    assert searcher.count("carapau date:2019") == 0
    assert (searcher.count("carregando"), searcher.count("carregando", versions=True)) == (1, 3)
    (hit,) = searcher.search("sardinha").hits
    assert (hit.language, hit.mime) == ("pt", "text/html") and "sardinha fresca" in hit.snippet


def test_browsertrix_texts_add_to_the_page(searcher):
    assert found(searcher, "manchete comentários aguaceiros") == [(NEWS, "Jornal", DATES[0])]
    assert searcher.count("site:jornal.pt", versions=True) == 1


def test_a_capture_has_its_own_text(indexed):
    view = indexed.unrestricted
    texts = [view.search.text(view.find(APP, when)) for when in DATES]
    assert ["carapau" in each for each in texts] == [False, True, False, False]
    assert texts[3] == "Carregando"


def test_a_rule_on_a_date_hides_the_words_of_that_date(indexed):
    rule = indexed.rulebook.block(APP, since="2020", until="2020", reason="a test")
    searcher = indexed.view(Visitor()).search
    counts = searcher.count("carapau"), searcher.count("sardinha")
    indexed.rulebook.lift(rule.id)
    assert counts == (0, 1)


def test_an_export_by_query_has_only_the_captures_that_showed_the_words(embedded, tmp_path):
    export(embedded, ExportFilter(query="carapau"), tmp_path / "out.jsonl")
    (row,) = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert row["timestamp"] == DATES[1] and "carapau" in row["text"]


def test_text_that_arrives_after_its_page_was_indexed_is_found(archive):
    page, *texts = CRAWLS["browsertrix"]
    add_pages(archive, "pages", [page], index=True)
    add_pages(archive, "pages", texts, index=True)
    assert found(archive.unrestricted.search, "manchete") == [(NEWS, "Jornal", DATES[0])]
    assert archive.unrestricted.search.count("comentários") == 1
