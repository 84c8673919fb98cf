import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from archiver.search.analysis.stemming import query_stems, stemmed_as
from archiver.search.analysis.words import fold, spelling_term, words
from pipelines.indexing.search.vocabulary import Vocabulary

PAIRS = {
    "pt": "eleição/eleições/eleicoes pão/pães mãe/mães mão/mãos cidadão/cidadãos alemão/alemães "
    "homem/homens jornal/jornais papel/papéis possível/possíveis fácil/fáceis espanhol/espanhóis "
    "azul/azuis civil/civis português/portugueses país/países mês/meses luz/luzes lei/leis "
    "mulher/mulheres museu/museus rua/ruas ação/ações cão/cães herói/heróis ave/aves "
    "lugar/lugares hipótese/hipóteses árvore/árvores quartel/quartéis governar/governando",
    "es": "elección/elecciones información/informaciones luz/luces país/países ciudad/ciudades "
    "ley/leyes inglés/ingleses índice/índices joven/jóvenes mujer/mujeres día/días",
    "en": "archive/archives/archiving city/cities",
    "fr": "élection/élections journal/journaux société/sociétés publié/publiées député/députée",
    "tr": "savaş/savaşı/savaşın seçim/seçimler/seçimlerde",
    "hu": "ház/házban/házból/házak/háznál választás/választásokról",
    "hr": "država/države/državama izbor/izbori/izborima",
    "ar": "انتخابات/الانتخابات/والانتخابات/انتخاب مدرسة/مدرسه/المدرسة مستشفى/مستشفي/المستشفى",
    "de": "Haus/Häuser Straße/Strassen",
    "ro": "alegere/alegeri/alegerile ştiinţă/știință/ŞTIINŢE",
    "ru": "новый/новые выбор/выборы",
    "el": "εκλογή/ΕΚΛΟΓΕΣ",
}


def stems(text, language):
    return Vocabulary(stemmed_as(language)).terms([text])[0].stems.split()


@pytest.mark.parametrize("language", PAIRS)
def test_the_forms_of_a_word_share_a_stem(language):
    apart = [forms for forms in PAIRS[language].split() if len(set(stems(forms, language))) > 1]
    assert apart == []


@pytest.mark.parametrize("language", PAIRS)
def test_each_form_finds_that_stem_with_or_without_its_accents(language):
    for forms in PAIRS[language].split():
        for word in words(forms):
            for typed in (word, fold(word)):
                assert stems(forms, language)[0] in query_stems(stemmed_as(language), typed), typed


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
@given(st.lists(st.lists(st.text() | st.text("aAá. \n"))))
def test_a_query_is_cut_into_the_same_words_as_a_page_whatever_came_before(batches):
    vocabulary = Vocabulary("none")
    for texts in batches:
        for text, terms in zip(texts, vocabulary.terms(texts), strict=True):
            assert terms.folded.split() == [fold(word) for word in words(text)]
            found = set(words(text))
            accented = {fold(word) for word in found if fold(word) != word}
            needed = {spelling_term(word) for word in found if fold(word) in accented}
            assert needed <= set(terms.spellings.split()) <= set(map(spelling_term, found))


def test_every_letter_is_read_in_a_page_as_it_is_in_a_query():
    text = " ".join(f"a{chr(code)}b" for code in range(0x600)) + " " + "é" * 99
    (terms,) = Vocabulary("none").terms([text])
    assert terms.folded.split() == [fold(word) for word in words(text)]


def test_a_vocabulary_that_grows_too_large_starts_again_and_gives_the_same_terms():
    vocabulary = Vocabulary("portuguese")
    vocabulary.terms(["Eleições " + " ".join(f"{number:060}" for number in range(70_000))])
    (terms,) = vocabulary.terms(["Jornais das Eleições"])
    assert terms == Vocabulary("portuguese").terms(["Jornais das Eleições"])[0]
    assert terms.folded == "jornais das eleicoes "
