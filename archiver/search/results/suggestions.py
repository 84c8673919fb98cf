"""Completions, corrections and a page's distinctive words. All come from visible text."""

import math
import re
from collections import Counter
from itertools import islice

from rapidfuzz.distance import OSA

from archiver.search.analysis.words import WORD, fold, spelling, words
from archiver.search.backends.clauses import Clause, Occurs, Resembles, both
from archiver.search.backends.fields import IndexField
from archiver.search.backends.snapshot import IndexSnapshot
from archiver.search.query import syntax
from archiver.search.query.version import PageVersion, StoredText
from archiver.search.ranking.scoring import TermStatistics
from archiver.search.results.texts import TextReader

SHORTEST_PREFIX = 2
_SHORTEST_CORRECTED = 4
_MAX_CORRECTED = 6
#: Misspellings are common on the web, so a word in up to this many versions may be one.
_RARE = 100
_MIN_FREQUENCY_RATIO = 50
#: This many versions are read to find how a word is really spelled.
_SPELLING_SAMPLE = 12
_READ_CHARACTERS = 200_000
_DISTINCTIVE_WORDS = 12


def last_word(text: str) -> re.Match[str] | None:
    """The word that the text ends in, unless it belongs to a filter or is an operator."""
    tokens = list(syntax.TOKEN.finditer(text))
    if not tokens or not tokens[-1]["plain"]:
        return None
    last = next((word for word in WORD.finditer(text) if word.end() == len(text)), None)
    return last if last and len(last[0]) >= SHORTEST_PREFIX else None


def completions(snapshot: IndexSnapshot, start: str, among: Clause, limit: int) -> list[str]:
    """The commonest words with this prefix, each in its commonest spelling."""
    if not (prefix := "".join(map(fold, words(start)))):
        return []
    counts = dict(snapshot.terms(IndexField.WORDS, prefix, among, limit))
    accented: dict[str, str] = {}
    for term, count in snapshot.terms(IndexField.SPELLINGS, prefix, among, 8 * limit):
        folded = fold(spelling(term))
        # A word with no accent has no count of its own, unless it is beside one that has.
        if 2 * count >= counts.get(folded, math.inf):
            accented.setdefault(folded, spelling(term))
    return [accented.get(folded, folded) for folded in counts]


def correctable(text: str) -> list[re.Match[str]]:
    """The words of a query that are long enough to be corrected."""
    tokens = syntax.TOKEN.finditer(text)
    return [
        word
        for token in tokens
        if token["plain"] or token["quoted"]
        for word in WORD.finditer(text, *token.span())
        if len(word[0]) >= _SHORTEST_CORRECTED and word[0].isalpha()
        if not text.startswith("*", word.end())
    ][:_MAX_CORRECTED]


def correction(
    snapshot: IndexSnapshot, texts: TextReader, word: str, uses: int, shown: Clause
) -> str | None:
    """The commonest of the words that are fewest edits away, if it is far commoner than this."""
    if uses > _RARE:
        return None
    typed = "".join(map(fold, words(word)))
    for edits in (1, 2) if len(typed) > 5 and not uses else (1,):
        holding = both(Resembles(IndexField.WORDS, typed, edits), shown)
        matches = list(islice(snapshot.ranked(holding, _SPELLING_SAMPLE), _SPELLING_SAMPLE))
        spellings: Counter[str] = Counter()
        stored = [(PageVersion.decode(r), StoredText.decode(t)) for r, t in snapshot.load(matches)]
        for (version, _), text in zip(stored, texts.whole(stored), strict=True):
            spellings.update(set(_words_of(version, " ".join(text.passages))))
        near = [
            found
            for found, _ in spellings.most_common()
            if 0 < OSA.distance(typed, fold(found), score_cutoff=edits) <= edits
        ]
        if near:
            holders = (both(Occurs(IndexField.WORDS, (fold(each),), 0), shown) for each in near)
            counts = list(map(snapshot.count, holders))
            return (
                near[counts.index(max(counts))]
                if max(counts) > uses * _MIN_FREQUENCY_RATIO
                else None
            )
    return None


def distinctive_words(snapshot: IndexSnapshot, version: PageVersion, text: str) -> list[str]:
    """The words that are frequent in a version, and rare but present in others."""
    counts = Counter(word for word in _words_of(version, text) if len(word) > 2 and word.isalpha())
    candidates = sorted(counts, key=lambda word: -counts[word] * min(len(word), 8))[:100]
    statistics = TermStatistics(snapshot, candidates)
    shared = [word for word in candidates if statistics.versions(word) > 1]
    shared.sort(key=lambda word: -(1 + math.log(counts[word])) * statistics.idf(word))
    return shared[:_DISTINCTIVE_WORDS]


def _words_of(version: PageVersion, text: str) -> list[str]:
    return words(f"{version.title} {text[:_READ_CHARACTERS]}")
