"""The passage of a version that shows best why it was found."""

from collections.abc import Iterator, Sequence

from archiver.search.analysis.stemming import stemmer
from archiver.search.analysis.words import WORD, Analyzer, analyzer, fold

_WORDS, _WORDS_BEFORE = 32, 8
_CHARACTERS = 300
#: A long text is read this many words at a time, until a passage has all the query's words.
_BLOCK = 4000


def snippet(
    texts: Sequence[str], stemming: str, words: Sequence[str]
) -> tuple[str, tuple[tuple[int, int], ...]]:
    """A passage from the first text that has any of the words, and their offsets in it."""
    stems = {stemmer(stemming)(fold(word)) for word in words}
    analyze = analyzer(stemming)
    for text in texts if stems else ():
        tokens = text.split()
        if (start := _best_start(tokens, stems, analyze)) is not None:
            return _passage(tokens, start, stems, analyze)
    opening = next((tokens for text in texts if (tokens := text.split(maxsplit=_WORDS + 1))), [])
    return _passage(opening, 0, stems, analyze)


def _best_start(tokens: list[str], stems: set[str], analyze: Analyzer) -> int | None:
    """The token that begins the stretch with most of the stems, and with them closest together."""
    best, start = (0, 0), None
    for offset in range(0, len(tokens), _BLOCK):
        block = tokens[offset : offset + _BLOCK + _WORDS]
        distinct = list(set(block))
        holding = {
            token: stems.intersection(found.split())
            for token, found in zip(distinct, analyze.stems(distinct), strict=True)
            if found in stems or (" " in found and not stems.isdisjoint(found.split()))
        }
        places = [i for i, token in enumerate(block) if token in holding]
        for n, first in enumerate(places):
            met: set[str] = set()
            for place in places[n : n + _WORDS]:
                if place - first >= _WORDS - _WORDS_BEFORE:
                    break
                met |= holding[block[place]]
                if (len(met), first - place) > best:
                    best, start = (len(met), first - place), offset + first
            if best[0] == len(stems) and -best[1] < len(stems):
                return start
        if best[0] == len(stems):
            break
    return start


def _passage(
    tokens: list[str], start: int, stems: set[str], analyze: Analyzer
) -> tuple[str, tuple[tuple[int, int], ...]]:
    first = max(0, min(start - _WORDS_BEFORE, len(tokens) - _WORDS))
    text = " ".join(tokens[first : first + _WORDS])
    cut_before, cut_after = first > 0, first + _WORDS < len(tokens)
    if len(text) > _CHARACTERS:
        # Some scripts have no spaces, and some pages have very long words.
        lead = len(" ".join(tokens[first:start]))
        mark = next((begin for begin, _ in _highlights(text, stems, analyze) if begin >= lead), 0)
        begin = _word_start(text, max(0, mark - _CHARACTERS // 4))
        end = _word_start(text, begin + _CHARACTERS)
        cut_before, cut_after = cut_before or begin > 0, cut_after or end < len(text)
        text = text[begin:end].rstrip()
    text = ("… " if cut_before else "") + text + (" …" if cut_after else "")
    return text, tuple(_highlights(text, stems, analyze))


def _word_start(text: str, place: int) -> int:
    """The start of the word at this place, if it is near; else the place itself."""
    if place >= len(text):
        return place
    return text.rfind(" ", max(0, place - 20), place) + 1 or place


def _highlights(text: str, stems: set[str], analyze: Analyzer) -> Iterator[tuple[int, int]]:
    return (word.span() for word in WORD.finditer(text) if analyze[word[0]][1] in stems)
