"""From text to the terms of the index. Both engines are handed these, so both match alike."""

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
_USUAL = str.maketrans("şţ", "șț", _INVISIBLE + "\u0307")
_UNUSUAL = re.compile(f"[{''.join(map(chr, _USUAL))}]")
_PUNCTUATION = ".,;:!?()[]\"'«»“”"
_PLAIN_LETTERS = {
    **dict(zip("øđðłħıŧёς", "oddlhitеσ", strict=True)),
    **{"ß": "ss", "æ": "ae", "œ": "oe", "þ": "th", "й": "й", "ї": "ї", "ў": "ў"},
}
_ACCENT = re.compile("[\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0670]")
_LONGEST_WORD = 64
_REMEMBERED = 200_000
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
        # Cut first, since normalising a whole text would join ™ to its neighbour.
        found = WORD.findall(text.lower())
        spaced = " ".join(found)
        if _UNUSUAL.search(spaced) or not unicodedata.is_normalized("NFKC", spaced):
            found = WORD.findall(unicodedata.normalize("NFKC", spaced).lower().translate(_USUAL))
    return found if len(text) <= _LONGEST_WORD else [word[:_LONGEST_WORD] for word in found]


def fold(word: str) -> str:
    """What `words` gives, without its accents."""
    return word if word.isascii() else word.translate(_FOLDING)


def form(word: str) -> str:
    """The term for this very spelling. It starts with the folded one, so that a prefix finds it."""
    folded = fold(word)
    return word if folded == word else f"{folded}|{word}"


def spelling(term: str) -> str:
    """The word that `form` made this term of."""
    return term.rpartition("|")[2]


class Analyzer(dict[str, tuple[str, str, str]]):
    """For each run of characters between spaces: its folded words, its stems and its forms.

    It remembers them, so most cost one look-up in this table.
    """

    def __init__(self, stemming: str) -> None:
        self._stem = stemmer(stemming)

    def __missing__(self, run: str) -> tuple[str, str, str]:
        bare = run.strip(_PUNCTUATION).lower()
        terms = self._analysed(run) if bare == run else self[bare]
        if len(self) >= _REMEMBERED:
            self.clear()
        if len(run) <= _LONGEST_WORD:
            self[run] = terms
        return terms

    def _analysed(self, run: str) -> tuple[str, str, str]:
        found = words(run)
        spaced = " ".join(found)
        folded = fold(spaced)
        stems = " ".join(map(self._stem, folded.split()))
        forms = folded if folded == spaced else " ".join(map(form, found))
        return folded, folded if stems == folded else stems, forms

    def stems(self, runs: list[str]) -> Iterator[str]:
        """For each run, its stems with spaces between."""
        return map(_stems, map(self.__getitem__, runs))


@cache
def analyzer(stemming: str) -> Analyzer:
    """For a language as `stemming.stemmed_as` names it."""
    return Analyzer(stemming)
