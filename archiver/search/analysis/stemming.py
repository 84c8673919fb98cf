"""Stemming by language. A stem has no accents, and a query finds it with or without them."""

import re
import threading
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from importlib.metadata import version
from itertools import product

import Stemmer

from archiver.search.analysis import dictionaries
from archiver.search.analysis.words import fold, fold_all

#: The stemmer name of every language that has no stemmer.
UNSTEMMED = "none"
#: With a language's code before them, the names of the stemmers that use a dictionary.
_LEMMAS, _COMPOUNDS, _BOTH = "+lemmas", "+compounds", "+both"

_SNOWBALL = {
    **{"ar": "arabic", "ca": "catalan", "cs": "czech", "da": "danish", "de": "german"},
    **{"el": "greek", "en": "english", "es": "spanish", "et": "estonian", "eu": "basque"},
    **{"fa": "persian", "fi": "finnish", "fr": "french", "ga": "irish", "hi": "hindi"},
    **{"hu": "hungarian", "hy": "armenian", "id": "indonesian", "it": "italian"},
    **{"lt": "lithuanian", "nb": "norwegian", "ne": "nepali", "nl": "dutch", "nn": "norwegian"},
    **{"no": "norwegian", "pl": "polish", "pt": "portuguese", "ro": "romanian", "ru": "russian"},
    **{"sr": "serbian", "sv": "swedish", "ta": "tamil", "tr": "turkish", "yi": "yiddish"},
    **{"bs": "serbian", "hr": "serbian"},
}

#: Snowball gives many plurals another stem than their singular, more often without accents. So
#: the first pattern that matches a word first rewrites it as its group plus the ending beside it.
_REWRITES = {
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
    # Snowball treats an ending differently after the article.
    "arabic": ((r"(?:[وبكف]?ال|و?لل)?+(...+)ات", ""), (r"(?:[وبكف]?ال|و?لل)(..+)", "")),
}
#: No pattern matches a word that ends otherwise.
_REWRITTEN_ENDINGS = {"portuguese": ("s", "e"), "spanish": ("s", "e")}

#: These stemmers are given words with their accents, and look for these letters in an ending.
#: The others are given folded words.
_ACCENTED = {
    **{"catalan": "àéèíïóòúç", "czech": "áéěíýůčšžřť", "danish": "øå", "dutch": "éë"},
    **{"estonian": "äõöü", "finnish": "äö", "french": "éèâîç", "hungarian": "áéíóöőúüű"},
    **{"irish": "áéíóú", "italian": "àèìòù", "lithuanian": "ąčęėįšųūž", "norwegian": "øå"},
    **{"polish": "ąćęłńóśż", "serbian": "čćšžđ", "swedish": "äåö", "turkish": "çğıöşü"},
}
#: So many of a typed word's last letters are tried with each accent, in up to so many spellings.
_ENDING, _WHOLE_WORD = (6, 64), (40, 512)

#: A stem from these stemmers, without its last two letters, is how its word begins.
_KEEP_BEGINNINGS = {UNSTEMMED, "english", "french", "italian", "portuguese", "spanish"}

#: Korean joins particles to the end of a word, so a word is indexed under each of its beginnings.
_HANGUL = re.compile("[가-힣]+")
_LONGEST_BEGINNING = 8


def stemmed_as(language: str | None, national: Sequence[str] = ()) -> str:
    """The stemmer for an ISO 639 code. An unknown language is taken for the first national one."""
    codes = list(map(_primary, national))
    code = _primary(language) if language else next(iter(codes), "")
    if code in codes and code in dictionaries.LEMMATIZED:
        return code + _LEMMAS
    if code in codes and code in dictionaries.COMPOUNDING:
        return code + _COMPOUNDS
    name = _SNOWBALL.get(code)
    if code in codes and code in dictionaries.ALSO_LEMMATIZED and name in _installed():
        return code + _BOTH
    return name if name in _installed() else UNSTEMMED


def signature(national: Sequence[str]) -> str:
    """The stems that are already in an index must be made again when this changes."""
    first, *others = (stemmed_as(code, national) for code in (None, *national))
    using = sorted({name for name in others if "+" in name})
    return " ".join(["3", Stemmer.version(), first, *using, version("simplemma") if using else ""])


def _primary(tag: str) -> str:
    return tag.lower().partition("-")[0]


def _snowball(name: str) -> str:
    """A word's parts or its lemma are more terms for it, and its own stem is Snowball's."""
    return _SNOWBALL[name.partition("+")[0]] if name.endswith((_COMPOUNDS, _BOTH)) else name


@cache
def _installed() -> frozenset[str]:
    return frozenset(Stemmer.algorithms())


def stems_of(name: str, found: list[str]) -> list[str]:
    """What each word is indexed under: its stem, or several with spaces between."""
    stems = _stemmer(name)(found)
    if name.endswith(_COMPOUNDS):
        for n, word in enumerate(found):
            if parts := dictionaries.parts(name.removesuffix(_COMPOUNDS), word):
                stems[n] = " ".join(dict.fromkeys([stems[n], *_stemmer(name)(parts)]))
    elif name.endswith(_BOTH):
        pairs = zip(stems, _folded_lemmas(name, found), strict=True)
        stems = [own if own == lemma else f"{own} {lemma}" for own, lemma in pairs]
    if _HANGUL.search("".join(found)):
        return [_beginnings(stem) if _HANGUL.search(stem) else stem for stem in stems]
    return stems


def stem(name: str, word: str) -> str:
    """The stem of a word as it is spelled."""
    return _stemmer(name)([word])[0]


@lru_cache(maxsize=20_000)
def query_stems(name: str, word: str) -> frozenset[str]:
    """The stems that a typed word may have, whichever accents its ending really has."""
    if name.endswith(_LEMMAS):
        return frozenset(_stemmer(name)(_known_spellings(name, word)))
    stems = _stemmer(name)([word, *_spellings(fold(word), _accented(name), *_ENDING)])
    if name.endswith(_BOTH):
        stems += _folded_lemmas(name, _known_spellings(name, word))
    return frozenset(stems)


def _known_spellings(name: str, word: str) -> list[str]:
    """The word as typed, without accents, and with those that the dictionary has for it."""
    language, folded = name.partition("+")[0], fold(word)
    possible = _spellings(folded, _accented(name), *_WHOLE_WORD)
    return [word, folded, *(each for each in possible if dictionaries.is_known(language, each))]


def _folded_lemmas(name: str, found: list[str]) -> list[str]:
    return fold_all(dictionaries.lemmas(name.partition("+")[0], found))


def beginning(name: str, stem: str) -> str:
    """How every word with this stem begins, once folded. Empty if that is not known."""
    return stem[: max(len(stem) - 2, 1)] if name in _KEEP_BEGINNINGS else ""


def depends_on_accents(name: str) -> bool:
    """Whether `query_stems` may lack the stem of some spelling of the word."""
    return name.endswith(_LEMMAS) or bool(_accented(name))


def _accented(name: str) -> str:
    if name.endswith(_LEMMAS):
        return dictionaries.LEMMATIZED[name.removesuffix(_LEMMAS)]
    return _ACCENTED.get(_snowball(name), "")


def _spellings(folded: str, accented: str, letters: int, most: int) -> list[str]:
    choices, count, with_accents = list(folded), 1, _by_plain_letter(accented)
    for place in range(len(folded))[: -letters - 1 : -1] if accented else ():
        choice = with_accents.get(folded[place], folded[place])
        if (count := count * len(choice)) > most:
            break
        choices[place] = choice
    return list(map("".join, product(*choices)))


@cache
def _by_plain_letter(accented: str) -> dict[str, str]:
    plains = set(map(fold, accented))
    return {plain: plain + "".join(a for a in accented if fold(a) == plain) for plain in plains}


def _beginnings(word: str) -> str:
    if before := _HANGUL.split(word)[0]:
        return f"{before} {word}"
    # A single syllable counts only before a short particle.
    lengths = range(1 if len(word) <= 3 else 2, min(len(word), _LONGEST_BEGINNING + 1))
    return " ".join([*(word[:length] for length in lengths), word])


@cache
def _stemmer(name: str) -> Callable[[list[str]], list[str]]:
    if name == UNSTEMMED:
        return fold_all
    if name.endswith(_LEMMAS):
        prepared = list if _accented(name) else fold_all
        return lambda found: _folded_lemmas(name, prepared(found))
    name = _snowball(name)
    snowball, lock = Stemmer.Stemmer(name, 0), threading.Lock()

    def stems(found: list[str]) -> list[str]:
        found = found if name in _ACCENTED else fold_all(found)
        found = _rewritten(name, found) if name in _REWRITES else found
        with lock:
            stemmed = snowball.stemWords(found)
            if name == "turkish":
                # It takes a suffix off `seçim`, but makes `seçim` of `seçimler`.
                stemmed = snowball.stemWords(stemmed)
        return fold_all([each or word for each, word in zip(stemmed, found, strict=True)])

    return stems


def _rewritten(name: str, found: list[str]) -> list[str]:
    rules, endings, matching = _REWRITES[name], _REWRITTEN_ENDINGS.get(name, ""), _rules(name)
    return [
        match[rule] + rules[rule - 1][1]
        if word.endswith(endings) and (match := matching(word)) and (rule := match.lastindex)
        else word
        for word in found
    ]


@cache
def _rules(name: str) -> Callable[[str], re.Match[str] | None]:
    return re.compile("|".join(pattern for pattern, _ in _REWRITES[name])).fullmatch
