"""The passage of a version that shows best why it was found."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, compress, count
from operator import not_
from typing import NamedTuple

from archiver.search.analysis.stemming import query_stems, stems_of
from archiver.search.analysis.words import LONGEST_WORD, WORD, fold, words_by_line

_WORDS, _WORDS_BEFORE = 32, 8
_CHARACTERS = 300
#: A long text is read this many words at a time, until a passage has all the query's words.
_BLOCK = 4000
_CACHED_TOKENS, _LONGEST_CACHED = 200_000, 64
#: Marks a term as a folded word, and not a stem.
_FOLDED = "="

Terms = tuple[str, ...]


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
        self._prefixes = tuple(_FOLDED + word[:-1] for word in self._words if word.endswith("*"))
        self._wanted: dict[str, dict[str, str]] = {}

    def of(self, texts: Sequence[str], stemming: str) -> Snippet:
        """A passage from the first text that has any of the words."""
        for text in filter(None, texts) if self._words else ():
            tokens = text.split()
            start, met = self._best_start(tokens, stemming)
            if met:
                is_final = met == len(self._words) and text is texts[0]
                return self._passage(tokens, start, stemming, is_final)
        opening = next((found for text in texts if (found := text.split(maxsplit=_WORDS + 1))), [])
        return self._passage(opening[: _WORDS + 1], 0, stemming, not self._words)

    def _holding(self, tokens: list[str], stemming: str) -> dict[int, set[str]]:
        """By the place of each token that has any of the query's words, those words."""
        terms = _token_terms(stemming).of(tokens)
        if (wanted := self._wanted.get(stemming)) is None:
            wanted = self._wanted[stemming] = {
                term: fold(word)
                for word in self._typed
                if not word.endswith("*")
                for term in (*query_stems(stemming, word), _FOLDED + fold(word))
            }
        for prefix in self._prefixes:
            found = (term for term in chain.from_iterable(terms) if term.startswith(prefix))
            wanted |= dict.fromkeys(found, prefix)
        places = compress(count(), map(not_, map(set(wanted).isdisjoint, terms)))
        return {n: {wanted[term] for term in terms[n] if term in wanted} for n in places}

    def _best_start(self, tokens: list[str], stemming: str) -> tuple[int, int]:
        """Where the stretch with most of the words, closest together, begins; and their number."""
        best, start, every = (0, 0), 0, len(self._words)
        for offset in range(0, len(tokens), _BLOCK):
            holding = self._holding(tokens[offset : offset + _BLOCK + _WORDS], stemming)
            places = list(holding)
            for n, first in enumerate(places):
                met: set[str] = set()
                for place in places[n : n + _WORDS]:
                    if place - first >= _WORDS - _WORDS_BEFORE:
                        break
                    met |= holding[place]
                    if (len(met), first - place) > best:
                        best, start = (len(met), first - place), offset + first
                if best[0] == every and -best[1] < every:
                    return start, every
            if best[0] == every:
                break
        return start, best[0]

    def _passage(self, tokens: list[str], start: int, stemming: str, is_final: bool) -> Snippet:
        first = max(0, min(start - _WORDS_BEFORE, len(tokens) - _WORDS))
        text = " ".join(tokens[first : first + _WORDS])
        cut_before, cut_after = first > 0, first + _WORDS < len(tokens)
        if len(text) > _CHARACTERS:
            # Some scripts have no spaces, and some pages have very long words.
            lead = len(" ".join(tokens[first:start]))
            marks = (begin for begin, _ in self._highlights(text, stemming) if begin >= lead)
            begin = _word_start(text, max(0, next(marks, 0) - _CHARACTERS // 4))
            end = _word_start(text, begin + _CHARACTERS)
            cut_before, cut_after = cut_before or begin > 0, cut_after or end < len(text)
            text = text[begin:end].rstrip()
        text = ("… " if cut_before else "") + text + (" …" if cut_after else "")
        return Snippet(text, tuple(self._highlights(text, stemming)), is_final and cut_after)

    def _highlights(self, text: str, stemming: str) -> Iterator[tuple[int, int]]:
        tokens = text.split(" ")
        for place in self._holding(tokens, stemming) if self._words else ():
            start = len(" ".join(tokens[:place])) + bool(place)
            found = list(WORD.finditer(text, start, start + len(tokens[place])))
            marked = (
                self._holding([word[0] for word in found], stemming)
                if found[1:]
                else range(len(found))
            )
            yield from (found[n].span() for n in marked)


def _word_start(text: str, place: int) -> int:
    """The start of the word at this place, if it is near; else the place itself."""
    if place >= len(text):
        return place
    return text.rfind(" ", max(0, place - 20), place) + 1 or place


class _TokenTerms:
    """A cache from each token between spaces to its stems and its folded words."""

    def __init__(self, stemming: str) -> None:
        self._stemming = stemming
        self._known: dict[str, Terms] = {}

    def of(self, tokens: list[str]) -> list[Terms]:
        known = self._known
        try:
            return list(map(known.__getitem__, tokens))
        except KeyError:
            new = list(set(tokens).difference(known))
        analysed = dict(zip(new, self._analysed(new), strict=False))
        terms = [analysed[token] if token in analysed else known[token] for token in tokens]
        if len(known) > _CACHED_TOKENS:
            # Another thread may be reading the old one.
            known = self._known = {}
        known.update(item for item in analysed.items() if len(item[0]) <= _LONGEST_CACHED)
        return terms

    def _analysed(self, tokens: list[str]) -> Iterator[Terms]:
        lines = [line.split() for line in words_by_line("\n".join(tokens)).split("\n")]
        distinct = list(set(chain.from_iterable(lines)))
        found = [word[:LONGEST_WORD] for word in distinct]
        terms = {
            word: (*stems.split(), _FOLDED + fold(word[:LONGEST_WORD]))
            for word, stems in zip(distinct, stems_of(self._stemming, found), strict=True)
        }
        for line in lines:
            yield terms[line[0]] if len(line) == 1 else tuple(chain(*map(terms.__getitem__, line)))


_token_terms = cache(_TokenTerms)
