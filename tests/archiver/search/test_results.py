"""Snippets, suggestions, corrections, similar pages and a capture's text."""

import threading

import pytest

from archiver.access.view import CaptureView
from archiver.errors import Unavailable
from archiver.search.results import texts
from archiver.search.results.snippets import Snippets
from tests.support.searching import names, page

WINE = "vinho uvas castas adega colheita barricas"
LONG = "nada mais " * 400
CRAWLS = {
    "domain-one": [
        page("a.pt/1", "<p>As Eleições autárquicas</p><p>x &lt;b&gt; y</p><nav>Início</nav>"),
        page("a.pt/2", "eleições europeias"),
        page("a.pt/3", "eleições e electricidade e autarcas"),
        page("vinho.pt/douro", f"{WINE} socalcos", title="Douro"),
        page("espelho.pt/douro", f"{WINE} socalcos", title="Douro"),
        page("vinho.pt/dao", f"{WINE} granito"),
        page("mercado.pt/", "uvas peras maçãs"),
        *(page(f"certo.pt/{n}", f"privilégio {n}") for n in range(51)),
        page("errado.pt/", "previlégio"),
        page(
            "longo.pt/", f"<p>O princípio. {LONG}<p>Os moinhos de vento.<p>{LONG}<nav>Rodapé</nav>"
        ),
        page("a.pt/gone", "<p>Página perdida</p>", status=404),
    ]
}


def marked(text, highlights):
    return [text[start:end] for start, end in highlights]


def test_a_snippet_is_plain_text_with_every_form_of_the_words_marked(searcher):
    (hit,) = searcher.search("eleicao autárquica -europeias").hits
    assert hit.snippet == "As Eleições autárquicas x <b> y"
    assert [text for text, is_marked in hit.snippet_parts() if is_marked] == [
        *("Eleições", "autárquicas")
    ]
    assert "".join(text for text, _ in hit.snippet_parts()) == hit.snippet


def test_a_snippet_is_the_passage_with_most_of_the_words_however_far_in():
    text = "ponte " + "nada " * 9000 + "a velha ponte romana caiu " + "nada " * 100
    passage, highlights, _ = Snippets(["pontes", "romana"]).of([text], "portuguese")
    assert marked(passage, highlights) == ["ponte", "romana"]
    assert passage.startswith("… nada") and passage.endswith("nada …")


def test_a_long_page_gives_passages_corrections_and_text_from_beyond_its_opening(indexed, searcher):
    (hit,) = searcher.search("moinho vento").hits
    assert marked(hit.snippet, hit.highlights) == ["moinhos", "vento"]
    assert searcher.search("rodapé").hits[0].snippet == "Rodapé"
    assert searcher.did_you_mean("moinhso") == "moinhos"
    assert searcher.text(next(indexed.captures("longo.pt/"))).splitlines()[1::2] == [
        *("Os moinhos de vento.", "Rodapé")
    ]


@pytest.mark.parametrize("delay", [0, 60])
def test_a_store_that_fails_or_hangs_leaves_the_opening_as_the_snippet(
    searcher, monkeypatch, delay
):
    ended = threading.Event()

    def failing(*_):
        ended.wait(delay)
        raise Unavailable("The store is down.")

    monkeypatch.setattr(CaptureView, "open", failing)
    monkeypatch.setattr(texts, "WAIT_SECONDS", 0.05)
    (hit,) = searcher.search("moinho").hits
    ended.set()
    assert hit.snippet.startswith("O princípio. nada")


@pytest.mark.parametrize(
    ("text", "word"), [("あ" * 5000 + "東" + "あ" * 5000, "東"), ("x" * 900 + " fim", "fim")]
)
def test_a_snippet_is_short_even_without_spaces(text, word):
    passage, highlights, _ = Snippets([word]).of([text], "none")
    assert len(passage) < 310
    assert marked(passage, highlights) == [word]


@pytest.mark.parametrize(
    ("typed", "suggestions"),
    [
        ("ELE", ["eleições", "electricidade"]),
        ("eleiç", ["eleições"]),
        ("europeias ele", ["europeias eleições"]),
        ("peras OR eur", ["peras OR europeias"]),
        ("site:mercado.pt ma", ["site:mercado.pt maçãs"]),
        ("site:ele", []),
        ("e", []),
        ("ele ", []),
    ],
)
def test_suggestions_complete_the_last_word_with_what_would_be_found(searcher, typed, suggestions):
    assert searcher.suggest(typed) == suggestions


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("elieções", "eleições"),
        ('"eleisões europeais" site:a.pt', '"eleições europeias" site:a.pt'),
        ("eletrisidade", "electricidade"),
        ("previlégio", "privilégio"),
        ("eleicoes", None),
        ("privilégoi", "privilégio"),
        ("autarca", None),
        ("xyzzyq", None),
        ("peras europeais", None),
    ],
)
def test_did_you_mean_offers_only_what_finds_more(searcher, typed, meant):
    assert searcher.did_you_mean(typed) == meant


def test_similar_pages_leave_out_the_page_and_its_copies(indexed, searcher):
    capture = next(indexed.captures("vinho.pt/douro"))
    assert names(searcher.similar(capture)) == ["vinho.pt/dao", "mercado.pt/"]
    assert searcher.describe(capture).title == "Douro"


def test_a_captures_text_has_its_lines_whether_it_is_indexed_or_not(indexed, searcher):
    text = searcher.text(next(indexed.captures("a.pt/1")))
    assert text.splitlines() == ["As Eleições autárquicas", "x <b> y", "Início"]
    gone = next(indexed.captures("a.pt/gone"))
    assert (searcher.text(gone), searcher.describe(gone)) == ("Página perdida", None)


def test_a_bare_name_is_a_url_only_if_it_is_archived(searcher):
    assert searcher.url_meant("mercado.pt") == "http://mercado.pt/"
    assert searcher.url_meant("node.js") is None
    assert searcher.url_meant("www.outro.pt") == "http://www.outro.pt/"
