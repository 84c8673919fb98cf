"""Stemming by language. It works on folded words, so that accents can never matter."""

import re
import threading
from collections.abc import Callable, Sequence
from functools import cache

import Stemmer

#: The stemmer name of every language that has no stemmer.
UNSTEMMED = "none"
#: Stems that are already in an index must be recomputed when this changes.
VERSION = f"1/{Stemmer.version()}"

_SNOWBALL = {
    **{"ar": "arabic", "ca": "catalan", "cs": "czech", "da": "danish", "de": "german"},
    **{"el": "greek", "en": "english", "es": "spanish", "et": "estonian", "eu": "basque"},
    **{"fa": "persian", "fi": "finnish", "fr": "french", "ga": "irish", "hi": "hindi"},
    **{"hu": "hungarian", "hy": "armenian", "id": "indonesian", "it": "italian"},
    **{"lt": "lithuanian", "nb": "norwegian", "ne": "nepali", "nl": "dutch", "nn": "norwegian"},
    **{"no": "norwegian", "pl": "polish", "pt": "portuguese", "ro": "romanian", "ru": "russian"},
    **{"sr": "serbian", "sv": "swedish", "ta": "tamil", "tr": "turkish", "yi": "yiddish"},
}

#: Snowball gives many plurals another stem than their singular, more often without accents. So
#: the first pattern that matches a word first rewrites it as its group plus the ending beside it.
_PLURALS = {
    "portuguese": (
        (r"(.+)oes", "ao"),  # eleições
        (r"(.*[^m]|alem)aes", "ao"),  # pães, but not mães
        (r"(.+)ns", "m"),  # homens
        (r"([pm]ais|deus)", ""),
        (r"(..+)ais", "al"),  # jornais
        (r"(.*(?:fac|fic|doc|oss|ut|xt|pt|ert|ag))eis", "il"),  # fáceis, fósseis, úteis
        (r"(..+)eis", "el"),  # papéis, possíveis, but not leis
        (r"(.*(?:nh|ar|nc|nz|ac|eb)|s)ois", "ol"),  # espanhóis, but not heróis
        (r"(az)uis", "ul"),
        (r"(.*(?:civ|erf|arr|fun|ant|ven|ent))is", "il"),  # civis, infantis
        (r"(.{3,}e)ses?", ""),  # portugueses, hipótese
        (r"(..+[rz])es?", ""),  # lugares, árvore
        (r"(..+[aeiou])s", ""),  # mãos, português, but not mês
    ),
    "spanish": (
        (r"(.*(?:u|[vh]e|vo|pa))ces", "z"),  # luces, veces
        (r"(.{3,}e)ses", ""),  # ingleses
        (r"(.+[aeiou][djlnry])es?", ""),  # elecciones, ciudades
        (r"(pais)", ""),
        (r"(..+[aeiou])s", ""),
    ),
    "romanian": ((r"(.{3,}[aei]r)(?:e|ea|i|ii|ile|ilor)", ""),),  # alegere, alegeri
}
#: No pattern matches a word that ends otherwise.
_PLURAL_ENDINGS = ("s", "e", "i", "ea", "or")


def stemmed_as(language: str | None) -> str:
    """The name of the stemmer for an ISO 639 code."""
    name = _SNOWBALL.get((language or "").lower().partition("-")[0])
    return name if name in _installed() else UNSTEMMED


def national(languages: Sequence[str]) -> str:
    """The stemmer of the first national language."""
    return stemmed_as(next(iter(languages), None))


@cache
def _installed() -> frozenset[str]:
    return frozenset(Stemmer.algorithms())


@cache
def stemmer(name: str) -> Callable[[str], str]:
    if name == UNSTEMMED:
        return str
    snowball, lock = Stemmer.Stemmer(name, 0), threading.Lock()
    rules = _PLURALS.get(name, ())
    plural = re.compile("|".join(pattern for pattern, _ in rules))

    def stem(word: str) -> str:
        if word.endswith(_PLURAL_ENDINGS) and (found := plural.fullmatch(word)) and found.lastindex:
            word = found[found.lastindex] + rules[found.lastindex - 1][1]
        with lock:
            return snowball.stemWord(word) or word

    return stem
