"""The passage of a version that shows best why it was found."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from archiver.search.analysis.words import fold
from archiver.search.results.matching import WordMatcher

_WORDS, _WORDS_BEFORE = 32, 8
_CHARACTERS = 300
#: A long text is read this many words at a time, until a passage has all the query's words.
_BLOCK = 4000


class Snippet(NamedTuple):
    """A passage, with the offsets of the query's words in it."""

    text: str
    highlights: tuple[tuple[int, int], ...]
    #: It has all the words and is not at the text's end, so more of the text would add nothing.
    is_final: bool


class Snippets:
    """Makes the snippets for one query. A word that ends in `*` is a prefix."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = list(dict.fromkeys(map(fold, words)))
        self._typed = words
        self._matchers: dict[str, WordMatcher] = {}

    def of(self, texts: Sequence[str], stemming: str) -> Snippet:
        """A passage from the first text that has any of the words."""
        if stemming not in self._matchers:
            self._matchers[stemming] = WordMatcher(self._typed, stemming)
        matcher = self._matchers[stemming]
        for text in filter(None, texts) if self._words else ():
            tokens = text.split()
            start, met, places = self._best_start(tokens, matcher)
            if met:
                is_final = met == len(self._words) and text is texts[0]
                return _passage(tokens, start, places, matcher, is_final)
        opening = next((found for text in texts if (found := text.split(maxsplit=_WORDS + 1))), [])
        return _passage(opening[: _WORDS + 1], 0, (), matcher, not self._words)

    def _best_start(self, tokens: list[str], matcher: WordMatcher) -> tuple[int, int, set[int]]:
        """Where the stretch with most of the words, closest together, begins; their number; and
        the places of the tokens that have any, as far as the text was read."""
        best, start, every, seen = (0, 0), 0, len(self._words), set[int]()
        for offset in range(0, len(tokens), _BLOCK):
            holding = matcher.holding(tokens[offset : offset + _BLOCK + 2 * _WORDS])
            places = list(holding)
            seen.update(offset + place for place in places)
            for n, first in enumerate(places):
                if first >= _BLOCK:
                    break
                met: set[str] = set()
                for place in places[n : n + _WORDS]:
                    if place - first >= _WORDS - _WORDS_BEFORE:
                        break
                    met |= holding[place]
                    if (len(met), first - place) > best:
                        best, start = (len(met), first - place), offset + first
                if best[0] == every and -best[1] < every:
                    return start, every, seen
            if best[0] == every:
                break
        return start, best[0], seen


def _passage(
    tokens: list[str], start: int, places: Iterable[int], matcher: WordMatcher, is_final: bool
) -> Snippet:
    first = max(0, min(start - _WORDS_BEFORE, len(tokens) - _WORDS))
    shown = tokens[first : first + _WORDS]
    marked = sorted(place - first for place in places if first <= place < first + _WORDS)
    text = " ".join(shown)
    cut_before, cut_after = first > 0, first + _WORDS < len(tokens)
    if len(text) > _CHARACTERS:
        # Some scripts have no spaces, and some pages have very long words.
        lead = len(" ".join(tokens[first:start]))
        marks = (begin for begin, _ in _highlights(shown, marked, matcher, 0) if begin >= lead)
        begin = _word_start(text, max(0, next(marks, 0) - _CHARACTERS // 4))
        end = _word_start(text, begin + _CHARACTERS)
        cut_before, cut_after = cut_before or begin > 0, cut_after or end < len(text)
        text = text[begin:end].rstrip()
        shown = text.split(" ")
        marked = list(matcher.holding(shown)) if marked else []
    before = "… " if cut_before else ""
    highlights = tuple(_highlights(shown, marked, matcher, len(before)))
    return Snippet(before + text + (" …" if cut_after else ""), highlights, is_final and cut_after)


def _highlights(
    tokens: list[str], places: Iterable[int], matcher: WordMatcher, shift: int
) -> Iterator[tuple[int, int]]:
    for place in places:
        start = shift + len("".join(tokens[:place])) + place
        for begin, end in matcher.spans(tokens[place]):
            yield start + begin, start + end


def _word_start(text: str, place: int) -> int:
    """The start of the word at this place, if it is near; else the place itself."""
    if place >= len(text):
        return place
    return text.rfind(" ", max(0, place - 20), place) + 1 or place
