import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from archiver.search.stemming import stemmed_as
from archiver.search.words import analyzer, fold, words

PAIRS = {
    "pt": "eleição/eleições/eleicoes pão/pães mãe/mães mão/mãos cidadão/cidadãos alemão/alemães "
    "homem/homens jornal/jornais papel/papéis possível/possíveis fácil/fáceis espanhol/espanhóis "
    "azul/azuis civil/civis português/portugueses país/países mês/meses luz/luzes lei/leis "
    "mulher/mulheres museu/museus rua/ruas ação/ações cão/cães herói/heróis ave/aves "
    "lugar/lugares hipótese/hipóteses árvore/árvores quartel/quartéis governar/governando",
    "es": "elección/elecciones información/informaciones luz/luces país/países ciudad/ciudades "
    "ley/leyes inglés/ingleses índice/índices joven/jóvenes mujer/mujeres día/días",
    "en": "archive/archives/archiving city/cities",
    "fr": "élection/élections journal/journaux société/sociétés",
    "de": "Haus/Häuser Straße/Strassen",
    "ro": "alegere/alegeri/alegerile ştiinţă/știință/ŞTIINŢE",
    "ru": "новый/новые выбор/выборы",
    "el": "εκλογή/ΕΚΛΟΓΕΣ",
}


def stems(text, language):
    return analyzer(stemmed_as(language)).terms(text).stems.split()


@pytest.mark.parametrize("language", PAIRS)
def test_the_forms_of_a_word_share_a_stem(language):
    apart = [forms for forms in PAIRS[language].split() if len(set(stems(forms, language))) > 1]
    assert apart == []


@pytest.mark.parametrize("pair", ["mãe/mão", "país/pai", "mês/me", "mais/mal", "reis/rel"])
def test_different_portuguese_words_stay_apart(pair):
    assert len(set(stems(pair, "pt"))) == 2


def test_a_language_with_no_stemmer_is_only_folded():
    assert stems("ELECCIÓNS Galegas", "gl") == ["eleccions", "galegas"]
    assert stems("Eleições", None) == ["eleicoes"]


def test_words_survive_the_ways_that_they_are_encoded():
    assert words(unicodedata.normalize("NFD", "Ação")) == ["ação"]
    assert words("co\u00adoperar ﬁm Marca™ İstanbul ＷＥＢ") == [
        *("cooperar", "fim", "marca", "istanbul", "web")
    ]
    assert words("हिन्दी 東京") == ["हिन्दी", "東", "京"]
    assert [fold(word) for word in words("Łódź Tromsø cœur")] == ["lodz", "tromso", "coeur"]


@settings(max_examples=200)
@given(st.text())
def test_a_query_is_cut_into_the_same_words_as_a_page(text):
    assert analyzer("none").terms(text).folded.split() == [fold(word) for word in words(text)]
