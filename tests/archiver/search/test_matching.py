"""Snippets stem only some of a text's tokens, and must miss no form of a word by that."""

import pytest

from archiver.search.analysis.words import words
from archiver.search.results.snippets import Snippets

FILLER = "um texto com outras palavras que nada dizem " * 4


@pytest.mark.parametrize(
    ("stemming", "typed", "written", "marked"),
    [
        ("portuguese", "pão", "PÃES", "PÃES"),
        ("portuguese", "agua", "d’Águas,", "Águas"),
        ("portuguese", "chuva", "guarda-chuvas", "chuvas"),
        ("portuguese", "cooperar", "co\u00adoperar", "co\u00adoperar"),
        ("portuguese", "ação", "ac\u0327a\u0303o", "ac\u0327a\u0303o"),
        ("portuguese", "fim", "(ﬁm)", "ﬁm"),
        ("portuguese", "fregu*", "Freguesia?", "Freguesia"),
        ("portuguese", "выборы", "Выборы", "Выборы"),
        ("english", "die", "dying", "dying"),
        ("french", "cœur", "coeurs", "coeurs"),
        ("none", "strasse", "Straße", "Straße"),
        ("german", "haus", "Haeuser", "Haeuser"),
    ],
)
@pytest.mark.parametrize("before", [0, 125])
def test_a_form_is_highlighted_however_it_is_written(stemming, typed, written, marked, before):
    query = [typed] if typed.endswith("*") else words(typed)
    snippet = Snippets(query).of([f"{FILLER * before}{written} {FILLER}"], stemming)
    assert [snippet.text[start:end] for start, end in snippet.highlights] == [marked]
