"""From text to words. Both engines index these, so they match alike."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise

#: Scripts that put no spaces between words. Each character is a term, and a word is a phrase.
_UNSPACED = "\u0e01-\u0eff\u1780-\u17d3\u3041-\u30fa\u30fc\u3400-\u9fff\uf900-\ufaff"
#: Vowel signs and accents, which Python does not count as part of a word.
_MARKS = "\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0670\u0900-\u0963\u0966-\u0dff"
_INVISIBLE = "\u00ad\u200c\u200d\u2060\ufeff"
_LETTER = f"[^\\W_{_UNSPACED}]"
WORD = re.compile(f"[{_UNSPACED}]|{_LETTER}+(?:[{_MARKS}{_INVISIBLE}]+{_LETTER}*)*")
UNSPACED = re.compile(f"[{_UNSPACED}]")
#: The languages that are written in Chinese characters.
HAN_LANGUAGES = ("ja", "zh")
_HAN_PAIR = re.compile("[\u3400-\u9fff]{2}")
_ASCII_WORD = re.compile("[a-z0-9]+")
_WORD_OR_NEWLINE = re.compile(f"{WORD.pattern}|\n")

#: Romanian is typed with a cedilla or a comma, and the lower case of İ has a second dot.
_CANONICAL = str.maketrans("şţ", "șț", _INVISIBLE + "\u0307")
_NON_CANONICAL = re.compile(f"[{''.join(map(chr, _CANONICAL))}]")
_PLAIN_LETTERS = {
    **dict(zip("øđðłħıŧёςةى", "oddlhitеσهي", strict=True)),
    **{"ß": "ss", "æ": "ae", "œ": "oe", "þ": "th", "й": "й", "ї": "ї", "ў": "ў"},
}
_ACCENT = re.compile("[\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0670]")
LONGEST_WORD = 64


class _Folding(dict[int, str]):
    def __missing__(self, code: int) -> str:
        letter = chr(code)
        bare = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", letter)))
        self[code] = _PLAIN_LETTERS.get(letter) or _PLAIN_LETTERS.get(bare, bare)
        return self[code]


_FOLDING = _Folding()


def words(text: str) -> list[str]:
    """The words in lower case, with their accents."""
    found = _ASCII_WORD.findall(text.lower()) if text.isascii() else _spaced(WORD, text).split()
    return found if len(text) <= LONGEST_WORD else [word[:LONGEST_WORD] for word in found]


def words_by_line(text: str) -> str:
    """The same words, not cut to `LONGEST_WORD`, with spaces between and on their own lines."""
    return _spaced(_WORD_OR_NEWLINE, text)


def _spaced(pattern: re.Pattern[str], text: str) -> str:
    # Split first, since normalising a whole text would join ™ to its neighbour.
    spaced = " ".join(pattern.findall(text.lower()))
    if _NON_CANONICAL.search(spaced) or not unicodedata.is_normalized("NFKC", spaced):
        return "\n".join(map(_canonical, spaced.split("\n")))
    return spaced


def _canonical(line: str) -> str:
    if line.isascii() or (
        unicodedata.is_normalized("NFKC", line) and not _NON_CANONICAL.search(line)
    ):
        return line
    return " ".join(WORD.findall(unicodedata.normalize("NFKC", line).lower().translate(_CANONICAL)))


def segments(unspaced: str) -> list[str]:
    """The words of a text in a script that has no spaces, by ICU's dictionaries."""
    from icu4py.breakers import WordBreaker

    return list(WordBreaker(unspaced, "und"))


def accidental_words(texts: Iterable[str]) -> set[str]:
    """The two-character words that the texts have only where other words meet: 京都 in 東京都."""
    across, real = set[str](), set[str]()
    for text in filter(_HAN_PAIR.search, texts):
        found = segments(text)
        real.update(word[n : n + 2] for word in set(found) for n in range(len(word) - 1))
        for before, after in pairwise(found):
            # Two single characters may be one word that ICU has misjudged.
            (real if len(before) == len(after) == 1 else across).add(before[-1] + after[0])
    return {word for word in across - real if may_be_accidental(word)}


@lru_cache(maxsize=50_000)
def may_be_accidental(word: str) -> bool:
    return bool(_HAN_PAIR.fullmatch(word)) and len(segments(word)) == 1


def accident_term(word: str) -> str:
    """The term for one of `accidental_words`. No word or spelling begins as it does."""
    return f"|{word}"


def fold(word: str) -> str:
    """What `words` gives, without its accents."""
    return word if word.isascii() else word.translate(_FOLDING)


def fold_all(found: Sequence[str]) -> list[str]:
    return [word if word.isascii() else word.translate(_FOLDING) for word in found]


def spelling_term(word: str) -> str:
    """The term for this exact spelling. All the spellings of a word start alike."""
    return spellings_prefix(word) + word


def spellings_prefix(word: str) -> str:
    return f"{fold(word)}|"


def spelling(term: str) -> str:
    """The word that `spelling_term` made this term of."""
    return term.rpartition("|")[2]
