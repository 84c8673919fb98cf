"""Each operator and each rule of language, on both engines."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from archiver.errors import ArchiverError
from archiver.search import SearchQuery
from archiver.storage import categories
from tests.support.searching import found, page
from tests.support.warcs import Page

CRAWLS = {
    "domain-one": [
        page("a.pt/gato", "o gato preto dorme no telhado", title="Felinos"),
        page("www.a.pt/noticias/cao", "o cão preto e o gato branco", title="Caninos do bairro"),
        page("loja.a.pt/", "um gato muito muito velho e preto"),
        page("aa.pt/", 'peixe <a href="https://www.a.pt/gato#x">ligação</a>', title="Gato"),
        page("b.com/cat", "the black cats are running, gato", lang="en"),
        Page(
            "http://b.com/gato.txt", b"gato em texto simples", "20200101000000", mime="text/plain"
        ),
        *(page(f"voto.pt/{i}", w) for i, w in enumerate(["eleição", "ELEIÇÕES", "eleicoes"])),
        page("c.gal/", "Eleccións galegas", lang="gl"),
        page("curto.pt/", "os pães", lang=""),
        page("c.es/", "running casas", lang="es"),
        page("c.org/", "cas", lang="en"),
        page("c.ro/cedilla", "ştiinţă", lang="ro"),
        page("c.ro/comma", "știință", lang="ro"),
        page("c.jp/tokyo", "東京タワーへ", lang="ja"),
        page("c.jp/kyoto", "京都の東", lang="ja"),
        page("c.fr/", "publiées par la députée", lang="fr"),
        page("c.tr/", "savaşı", lang="tr"),
        page("c.kr/", "서울에서", lang="ko"),
        page("c.eg/", "الانتخابات في المدرسة", lang="ar"),
        page("auto.pt/1", "um automóvel da União Europeia"),
        page("auto.pt/2", "dois carros da UE"),
        page("xn--cmara-3qa.pt/S%C3%A3o-Br%C3%A1s", "freguesia"),
    ],
    "news-two": [page("d.pt/", "gato novo", when="2021")],
}
CAT, DOG, SHOP, FISH, ENGLISH = (
    "a.pt/gato",
    "www.a.pt/noticias/cao",
    "loja.a.pt/",
    "aa.pt/",
    "b.com/cat",
)
TEXT, NEW = "b.com/gato.txt", "d.pt/"


@pytest.mark.parametrize(
    ("query", "pages"),
    [
        ("gato preto", [CAT, DOG, SHOP]),
        ("gato inexistente", []),
        ('"gato preto"', [CAT]),
        ('"CAO PRETO"', [DOG]),
        ('"preto gato"', []),
        ('"gatos pretos"', []),
        ('"felinos o gato"', []),
        ('"gato preto"~1', [CAT]),
        ('"gato preto"~2', [CAT, DOG]),
        ("preto NEAR/4 gato", [CAT, DOG, SHOP]),
        ("telhado OR peixe", [CAT, FISH]),
        ("preto -branco", [CAT, SHOP]),
        ('preto NOT "gato branco"', [CAT, SHOP]),
        ("preto NOT (branco OR velho)", [CAT]),
        ("(cão branco) OR (gato velho)", [DOG, SHOP]),
        ("site:a.pt -telhado", [DOG, SHOP]),
        ("site:a.pt (telhado OR -preto)", [CAT]),
        ("gato site:a.pt", [CAT, DOG, SHOP]),
        ("gato site:https://www.a.pt/", [CAT, DOG, SHOP]),
        ("gato site:loja.a.pt", [SHOP]),
        ("gato site:a.pt/noticias/", [DOG]),
        ("gato site:a.pt/not", [DOG]),
        ("gato site:.com", [ENGLISH, TEXT]),
        ("gato -site:pt", [ENGLISH, TEXT]),
        ("gato site:[", []),
        ("site:câmara.pt", ["xn--cmara-3qa.pt/S%C3%A3o-Br%C3%A1s"]),
        ("câmara são brás", ["xn--cmara-3qa.pt/S%C3%A3o-Br%C3%A1s"]),
        ("gato type:text", [TEXT]),
        ("gato type:TXT", [TEXT]),
        ("gato type:text/plain", [TEXT]),
        ("gato type:pdf", []),
        ("gato lang:en", [ENGLISH]),
        ("title:gatos", [FISH]),
        ('title:"do bairro"', [DOG]),
        ("inurl:gato", [CAT, TEXT]),
        ("inurl:noticias/cao", [DOG]),
        ("link:a.pt/gato", [FISH]),
        ("link:a.pt/", []),
        ("gato crawl:news-two", [NEW]),
        ("telhado OR crawl:news-two", [CAT, NEW]),
        ("gato crawl:none", []),
        ("gato from:2021", [NEW]),
        ("gato -date:2020", [NEW]),
        ('gato: "telhado (', [CAT]),
        ("telhado de gato", [CAT]),
        ('"telhado de"', []),
        ("da", ["auto.pt/1", "auto.pt/2"]),
        ("???", []),
        ("fregu*", ["xn--cmara-3qa.pt/S%C3%A3o-Br%C3%A1s"]),
        ("ELEIÇ*", ["voto.pt/0", "voto.pt/1", "voto.pt/2"]),
        ("pret* -telh*", [DOG, SHOP]),
        ("title:gat*", [FISH]),
        ("pr*", []),
        ("publie", ["c.fr/"]),
        ("député", ["c.fr/"]),
        ('"DEPUTEE"', ["c.fr/"]),
        ("the telhado of", [CAT]),
        ("savas", ["c.tr/"]),
        ("서울", ["c.kr/"]),
        ("انتخابات مدرسه", ["c.eg/"]),
        ("タワー東京", ["c.jp/tokyo"]),
    ],
)
def test_a_query_finds_just_its_pages(searcher, query, pages):
    assert sorted(found(searcher, query)) == sorted(pages)


def test_a_form_narrows_whatever_the_text_holds(searcher):
    query = SearchQuery('"gato OR', sites=("loja.a.pt", "b.com"), types=("html",))
    assert sorted(found(searcher, query)) == [ENGLISH, SHOP]
    assert found(searcher, SearchQuery(languages=("gl",), crawls=("domain-one",))) == ["c.gal/"]


@pytest.mark.parametrize(("query", "own"), [("Eleição", 0), ("eleições", 1), ("eleicoes", 2)])
def test_the_forms_of_a_word_find_one_another_with_the_exact_one_first(searcher, query, own):
    hits = searcher.search(query).hits
    assert len(hits) == 3
    assert hits[0].url == f"http://voto.pt/{own}"
    assert hits[0].score > 1.1 * hits[1].score


def test_stemming_follows_the_language_of_the_page(searcher):
    assert found(searcher, "runs") == [ENGLISH]
    assert found(searcher, "casa") == ["c.es/"]


def test_a_text_too_short_to_judge_is_stemmed_as_the_national_language(searcher):
    assert found(searcher, "pão lang:unknown") == ["curto.pt/"]


def test_a_language_with_no_stemmer_still_folds_case_and_accents(searcher):
    assert found(searcher, "eleccions GALEGAS") == ["c.gal/"]


def test_romanian_s_with_cedilla_and_with_comma_are_one_letter(searcher):
    with_cedilla, with_comma = (searcher.search(word).hits for word in ("ştiinţă", "știință"))
    assert len(with_comma) == 2
    assert with_cedilla == with_comma


def test_a_word_is_found_in_text_that_has_no_spaces(searcher):
    assert found(searcher, "東京") == ["c.jp/tokyo"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_synonyms_come_from_a_file_and_rank_below_what_was_typed(with_settings, tmp_path, encoding):
    file = tmp_path / "synonyms.txt"
    lines = "# words\r\ncarro, automóvel\r\nUE; União Europeia\r\nbichano => telhado\r\n"
    file.write_bytes(lines.encode(encoding))
    searcher = with_settings({"search.synonyms": str(file)})
    assert found(searcher, "carros") == found(searcher, "ue") == ["auto.pt/2", "auto.pt/1"]
    assert found(searcher, "união europeia") == ["auto.pt/1", "auto.pt/2"]
    assert found(searcher, '"carros"') == ["auto.pt/2"]
    assert found(searcher, "bichano") == [CAT]


def test_stop_words_come_from_a_file_and_a_change_holds_at_once(with_settings, tmp_path):
    file = tmp_path / "stop.txt"
    searcher = with_settings({"search.stop_words": str(file)})
    with pytest.raises(ArchiverError, match=r"stop\.txt.*search\.stop_words"):
        searcher.search("telhado")
    file.write_text("portanto | a comment on peixe\n")
    assert found(searcher, "portanto telhado") == [CAT]
    assert found(searcher, "peixe telhado") == found(searcher, "de telhado") == []


def test_a_category_covers_its_subcategories_and_needs_no_indexing(indexed, searcher):
    rows = [("Comércio/Animais", "loja.a.pt"), ("Comércio", "aa.pt"), ("Vazia", "nada.pt")]
    categories.save(indexed.storage, categories.Categories().adding(rows))
    assert sorted(found(searcher, "gato category:comercio")) == [FISH, SHOP]
    assert found(searcher, "gato category:Comércio/Animais") == [SHOP]
    assert found(searcher, "category:animais") == [SHOP]
    assert found(searcher, "gato category:outra") == []
    listed = [(each.value, each.count) for each in searcher.categories()]
    assert listed == [("Comércio", 2), ("Comércio/Animais", 1)]
    assert [each.value for each in searcher.sites(category="Comércio")] == ["aa.pt", "loja.a.pt"]


def test_a_prefix_and_a_word_with_a_particle_are_highlighted(searcher):
    for query, word in (("telh*", "telhado"), ("서울", "서울에서"), ("publie", "publiées")):
        (hit,) = searcher.search(query).hits
        assert [text for text, is_marked in hit.snippet_parts() if is_marked] == [word]


def test_a_filter_that_names_no_date_is_reported(searcher):
    assert searcher.search("gato date:20x5 from:2010").invalid_dates == ("date:20x5",)


def test_the_longest_query_is_answered(searcher):
    words = ["gato", "preto", "eleições", "running", "casas", "automóvel"] * 20
    results = searcher.search(" OR ".join(words))
    assert results.shortened
    assert results.total == 12


OPERATORS = ["site:", "type:", "lang:", "title:", "inurl:", "link:", "crawl:", "category:", "to:"]
PIECES = st.sampled_from([*OPERATORS, " ", " OR ", " NOT ", " NEAR ", *'"()-~/\udc80', "gato"])


@settings(max_examples=60)
@given(st.lists(PIECES | st.text(max_size=4), max_size=8).map("".join))
def test_no_typed_text_is_an_error(indexed, text):
    searcher = indexed.unrestricted.search
    assert searcher.search(text).total == searcher.count(text)
    assert all(suggestion for suggestion in searcher.suggest(text))
    assert searcher.did_you_mean(text) != text
    assert len(searcher.sites(text)) <= 50
