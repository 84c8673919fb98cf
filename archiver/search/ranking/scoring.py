"""Words and phrases as clauses that score: BM25 over the fields, and the bonuses."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from archiver.search.analysis.stemming import stemmer
from archiver.search.analysis.words import fold, form
from archiver.search.backends import fields
from archiver.search.backends.clauses import (
    EVERYTHING,
    All,
    Clause,
    Occurs,
    OneOf,
    both,
    either,
    without,
)
from archiver.search.backends.engine import IndexSnapshot
from archiver.search.backends.fields import WHOLE_LOT, IndexField
from archiver.search.query.syntax import Phrase, Word, WordScope
from archiver.search.ranking.anchors import HiddenAnchors

_EXTRA_FIELDS = (
    IndexField.TITLE,
    IndexField.HEADINGS,
    IndexField.META,
    IndexField.ANCHORS,
    IndexField.HOST,
    IndexField.PATH,
)
_PLACED = {
    WordScope.ANYWHERE: (IndexField.WORDS, "body"),
    WordScope.TITLE: (IndexField.TITLE_WORDS, "title"),
    WordScope.URL: (IndexField.URL_WORDS, "path"),
}
#: In a longer query, only a word's commonest stem is looked for in the extra fields.
_SHORT_QUERY = 12
#: Reading the positions of two words that are both in more versions than this takes too long.
_TOO_COMMON = 50_000
#: Two words stand close with at most this many more between them than in the query.
_CLOSE = 2


@dataclass(frozen=True, slots=True)
class Stem:
    term: str
    #: The stemmers that make it of the word.
    stemmers: frozenset[str]
    versions: int


class TermStatistics:
    """What the index knows of a query's words."""

    def __init__(self, snapshot: IndexSnapshot, words: Sequence[str]) -> None:
        #: How many versions each stemmer has served.
        self.stemmers = snapshot.labels(IndexField.STEMMER)
        made: dict[tuple[str, str], set[str]] = defaultdict(set)
        for word in words:
            for name in self.stemmers:
                made[word, stemmer(name)(fold(word))].add(name)
        terms = [(field, stem) for _, stem in made for field in (IndexField.BODY, IndexField.MENUS)]
        self.size, *counts = snapshot.frequencies([(IndexField.LOTS, WHOLE_LOT), *terms])
        #: For each word, its stems that the index holds, from the commonest.
        self.stems: dict[str, list[Stem]] = {word: [] for word in words}
        for ((word, stem), names), *found in zip(
            made.items(), counts[::2], counts[1::2], strict=True
        ):
            if most := min(max(found), sum(self.stemmers[name] for name in names)):
                self.stems[word].append(Stem(stem, frozenset(names), most))
        for stems in self.stems.values():
            stems.sort(key=lambda stem: (-stem.versions, stem.term))

    def versions(self, word: str) -> int:
        """About how many hold the word, in any of its inflections."""
        return min(self.size, sum(stem.versions for stem in self.stems[word]))

    def rarity(self, word: str) -> float:
        """BM25's inverse document frequency: one for the word, in every field and language."""
        count = self.versions(word)
        return math.log(1 + (self.size - count + 0.5) / (count + 0.5))


class Scoring:
    def __init__(
        self, statistics: TermStatistics, weights: Mapping[str, float], hidden: HiddenAnchors
    ) -> None:
        self._hidden = hidden
        self.statistics = statistics
        self._weights = weights

    def word(self, word: Word, worth: float) -> Clause:
        stems = self.statistics.stems[word.text]
        is_short = len(self.statistics.stems) <= _SHORT_QUERY
        clause = either(
            *(self._stem(stem, word.place, worth, is_short or stem is stems[0]) for stem in stems)
        )
        return both(clause, self._exact([word.text], worth))

    def phrase(self, phrase: Phrase, worth: float) -> Clause:
        field, part = _PLACED[phrase.place]
        terms, weight = tuple(map(fold, phrase.words)), worth * self._weights[part]
        config = [terms, terms[::-1]] if phrase.distance and len(terms) == 2 else [terms]
        found = either(*(Occurs(field, order, weight, phrase.distance or 0) for order in config))
        if phrase.place is WordScope.ANYWHERE:
            weight = worth * self._weights["anchors"]
            linked = (
                Occurs(IndexField.ANCHOR_WORDS, o, weight, phrase.distance or 0) for o in config
            )
            found = either(found, both(either(*linked), without(self._hidden.with_phrase(terms))))
        share = worth / len(terms)
        bonuses = [
            bonus
            for word in dict.fromkeys(phrase.words)
            for stem in self.statistics.stems[word][:1]
            for bonus in self._extras(stem, share)
        ]
        return both(found, All(bonuses=tuple(bonuses)), self._exact(phrase.words, share))

    def closeness(self, typed: Sequence[str], counted: set[str]) -> Clause:
        """Bonuses for a query's words as a whole. `typed` has its stop words, and `counted` not."""
        if not counted:
            return EVERYTHING
        whole = fields.label(" ".join(map(fold, typed)))
        worth = sum(map(self.statistics.rarity, sorted(counted))) * self._weights["whole_title"]
        bonuses: list[OneOf | Occurs] = [OneOf(IndexField.WHOLE_TITLE, [whole], worth)]
        bonuses += self._pairs(typed, counted)
        return All(bonuses=tuple(bonus for bonus in bonuses if bonus.weight))

    def _pairs(self, typed: Sequence[str], counted: set[str]) -> Iterator[Occurs]:
        known = self.statistics
        placed = [(place, word) for place, word in enumerate(typed) if word in counted]
        for (i, one), (j, other) in pairwise(placed):
            terms = fold(one), fold(other)
            weight = self._weights["proximity"] * (known.rarity(one) + known.rarity(other)) / 2
            if terms[0] != terms[1]:
                yield Occurs(IndexField.TITLE_WORDS, terms, weight / 2, j - i - 1)
                if min(known.versions(one), known.versions(other)) < _TOO_COMMON:
                    yield Occurs(IndexField.WORDS, terms, weight, j - i - 1 + _CLOSE)

    def _stem(self, stem: Stem, place: WordScope, worth: float, with_extras: bool) -> Clause:
        if place is WordScope.TITLE:
            return both(
                self._occurs(IndexField.TITLE, stem, worth), self._stemmed_by(stem.stemmers)
            )
        return both(
            either(
                *(self._occurs(field, stem, worth) for field in (IndexField.BODY, IndexField.MENUS))
            ),
            All(bonuses=tuple(self._extras(stem, worth)) if with_extras else ()),
            without(self._hidden.with_stem(stem.term)),
            self._stemmed_by(stem.stemmers),
        )

    def _extras(self, stem: Stem, worth: float) -> Iterator[Clause]:
        return (self._occurs(field, stem, worth) for field in _EXTRA_FIELDS if self._weights[field])

    def _occurs(self, field: IndexField, stem: Stem, worth: float) -> Clause:
        return Occurs(field, (stem.term,), worth * self._weights[field])

    def _exact(self, words: Sequence[str], worth: float) -> Clause:
        weight = worth * self._weights["exact"]
        bonuses = (OneOf(IndexField.FORMS, [form(word)], weight) for word in dict.fromkeys(words))
        return All(bonuses=tuple(bonuses) if weight else ())

    def _stemmed_by(self, names: frozenset[str]) -> Clause:
        """One language's stem may be another's word. This names whichever side is smaller."""
        served = self.statistics.stemmers
        if not (others := sorted(served.keys() - names)):
            return EVERYTHING
        if sum(served[name] for name in others) < self.statistics.size / 2:
            return without(OneOf(IndexField.STEMMER, others))
        return OneOf(IndexField.STEMMER, sorted(names))
