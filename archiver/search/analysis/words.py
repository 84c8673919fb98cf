"""From text to the terms of the index. Both engines index these, so they match alike."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from operator import itemgetter

from archiver.search.analysis.stemming import stemmer

#: Scripts that put no spaces between words. Each character is a term, and a word is a phrase.
_UNSPACED = "\u0e01-\u0eff\u1780-\u17d3\u3041-\u30fa\u30fc\u3400-\u9fff\uf900-\ufaff"
#: Vowel signs and accents, which Python does not count as part of a word.
_MARKS = "\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0670\u0900-\u0963\u0966-\u0dff"
_INVISIBLE = "\u00ad\u200c\u200d\u2060\ufeff"
_LETTER = f"[^\\W_{_UNSPACED}]"
WORD = re.compile(f"[{_UNSPACED}]|{_LETTER}+(?:[{_MARKS}{_INVISIBLE}]+{_LETTER}*)*")
UNSPACED = re.compile(f"[{_UNSPACED}]")
_ASCII_WORD = re.compile("[a-z0-9]+")

#: Romanian is typed with a cedilla or a comma, and the lower case of İ has a second dot.
_CANONICAL = str.maketrans("şţ", "șț", _INVISIBLE + "\u0307")
_NON_CANONICAL = re.compile(f"[{''.join(map(chr, _CANONICAL))}]")
_PUNCTUATION = ".,;:!?()[]\"'«»“”"
_PLAIN_LETTERS = {
    **dict(zip("øđðłħıŧёς", "oddlhitеσ", strict=True)),
    **{"ß": "ss", "æ": "ae", "œ": "oe", "þ": "th", "й": "й", "ї": "ї", "ў": "ў"},
}
_ACCENT = re.compile("[\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0670]")
_LONGEST_WORD = 64
_CACHE_SIZE = 200_000
_stems = itemgetter(1)


class _Folding(dict[int, str]):
    def __missing__(self, code: int) -> str:
        letter = chr(code)
        bare = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", letter)))
        self[code] = _PLAIN_LETTERS.get(letter) or _PLAIN_LETTERS.get(bare, bare)
        return self[code]


_FOLDING = _Folding()


def words(text: str) -> list[str]:
    """The words in lower case, with their accents."""
    if text.isascii():
        found = _ASCII_WORD.findall(text.lower())
    else:
        # Split first, since normalising a whole text would join ™ to its neighbour.
        found = WORD.findall(text.lower())
        spaced = " ".join(found)
        if _NON_CANONICAL.search(spaced) or not unicodedata.is_normalized("NFKC", spaced):
            found = WORD.findall(
                unicodedata.normalize("NFKC", spaced).lower().translate(_CANONICAL)
            )
    return found if len(text) <= _LONGEST_WORD else [word[:_LONGEST_WORD] for word in found]


def fold(word: str) -> str:
    """What `words` gives, without its accents."""
    return word if word.isascii() else word.translate(_FOLDING)


def form(word: str) -> str:
    """The term for this exact spelling. It starts with the folded word, for prefix search."""
    folded = fold(word)
    return word if folded == word else f"{folded}|{word}"


def spelling(term: str) -> str:
    """The word that `form` made this term of."""
    return term.rpartition("|")[2]


class Analyzer(dict[str, tuple[str, str, str]]):
    """A cache from each token between spaces to its folded words, its stems and its forms."""

    def __init__(self, stemming: str) -> None:
        self._stem = stemmer(stemming)

    def __missing__(self, token: str) -> tuple[str, str, str]:
        bare = token.strip(_PUNCTUATION).lower()
        terms = self._analysed(token) if bare == token else self[bare]
        if len(self) >= _CACHE_SIZE:
            self.clear()
        if len(token) <= _LONGEST_WORD:
            self[token] = terms
        return terms

    def _analysed(self, token: str) -> tuple[str, str, str]:
        found = words(token)
        spaced = " ".join(found)
        folded = fold(spaced)
        stems = " ".join(map(self._stem, folded.split()))
        forms = folded if folded == spaced else " ".join(map(form, found))
        return folded, folded if stems == folded else stems, forms

    def stems(self, tokens: list[str]) -> Iterator[str]:
        """For each token, its stems with spaces between."""
        return map(_stems, map(self.__getitem__, tokens))


@cache
def analyzer(stemming: str) -> Analyzer:
    """For a language as `stemming.stemmed_as` names it."""
    return Analyzer(stemming)
