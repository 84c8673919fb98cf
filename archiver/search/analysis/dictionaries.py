"""Lemmas, and the parts of compound words, from simplemma's dictionaries.

A dictionary takes about a second and up to 130 MB to load, so only national languages use them.
"""

from collections.abc import Callable
from functools import cache

#: The languages that have a dictionary and no Snowball stemmer, with their accented letters.
LEMMATIZED = {
    **{"ast": "áéíóúñ", "bg": "", "cy": "âêîôûŵŷ", "fil": "", "gd": "àèìòù", "gl": "áéíóúñ"},
    **{"he": "", "is": "áéíóöúýð", "ka": "", "lb": "äéë", "lv": "āčēģīķļņšūž", "mk": "ѓќ"},
    **{"ml": "", "ms": "", "sk": "áäčďéíĺľňóôŕšťúýž", "sl": "čšž", "sq": "çë", "sw": "", "uk": ""},
}
#: Snowball's stemmers for these miss half of the forms, so a word is indexed under its lemma too.
ALSO_LEMMATIZED = {"fa", "tr"}
#: The languages that write compounds as one word, with the letters that may join the parts.
COMPOUNDING = {
    **{"da": ("", "s", "e"), "de": ("", "s", "n"), "nl": ("", "s", "en")},
    **{"no": ("", "s", "e"), "sv": ("", "s")},
}
_SHORTEST_PART, _LONGEST_COMPOUND = 4, 40
_CODES = {"fil": "tl", "no": "nb"}


def lemmas(language: str, found: list[str]) -> list[str]:
    """A word that is not in the dictionary is judged by its affixes, or left as it is."""
    from simplemma import lemmatize

    code = _CODES.get(language, language)
    return [_one_word(lemmatize(word, code), word) if word.isalpha() else word for word in found]


def is_known(language: str, word: str) -> bool:
    """False for every word of a language that has no dictionary."""
    try:
        return _lookup(language)(word) is not None
    except ValueError:
        return False


def parts(language: str, word: str) -> list[str]:
    """The dictionary words that a compound is made of, or none. The longest last part is taken."""
    if not (2 * _SHORTEST_PART <= len(word) <= _LONGEST_COMPOUND and word.isalpha()):
        return []
    for cut in range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1):
        start, end = word[:cut], word[cut:]
        if is_known(language, end) and (first := _first_part(language, start)):
            return [first, *parts(language, first), end, *parts(language, end)]
    return []


def _first_part(language: str, start: str) -> str | None:
    choices = (start.removesuffix(joint) for joint in COMPOUNDING[language])
    return next((c for c in choices if len(c) >= _SHORTEST_PART and is_known(language, c)), None)


def _one_word(lemma: str, word: str) -> str:
    return lemma.lower() if lemma.isalpha() else word


@cache
def _lookup(language: str) -> Callable[[str], str | None]:
    from simplemma.strategies import DictionaryLookupStrategy

    strategy, code = DictionaryLookupStrategy(), _CODES.get(language, language)
    return lambda word: strategy.get_lemma(word, code)
