"""Words and phrases as clauses that score: BM25 over the fields, and the bonuses."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from archiver.search.analysis.stemming import depends_on_accents, query_stems
from archiver.search.analysis.words import (
    accident_term,
    fold,
    may_be_accidental,
    spelling_term,
    spellings_prefix,
)
from archiver.search.backends import fields
from archiver.search.backends.clauses import (
    EVERYTHING,
    All,
    Clause,
    Either,
    Occurs,
    OneOf,
    StartsWith,
    both,
    either,
    without,
)
from archiver.search.backends.fields import ROOT_PARTITION, IndexField
from archiver.search.backends.snapshot import IndexSnapshot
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
_PHRASE_FIELDS = {
    WordScope.ANYWHERE: (IndexField.WORDS, "body"),
    WordScope.TITLE: (IndexField.TITLE_WORDS, "title"),
    WordScope.URL: (IndexField.URL_WORDS, "path"),
}
#: In a longer query, only a word's commonest stems are looked for, and only the first of them in
#: the extra fields. That keeps it within OpenSearch's limit of clauses.
_SHORT_QUERY, _STEMS_IN_LONG_QUERY = 12, 3
#: Reading the positions of two words that are both in more versions than this takes too long.
_TOO_COMMON = 50_000
#: A prefix counts as a word that one version in twenty has.
_PREFIX_IDF = 3
#: Two words are near with at most this many more between them than in the query.
_CLOSE = 2


@dataclass(frozen=True, slots=True)
class Stem:
    """A stem of a query word, with the number of versions that have it."""

    term: str
    #: The stemmers that give this stem for the word.
    stemmers: frozenset[str]
    versions: int


class TermStatistics:
    """The stems and document frequencies of a query's words."""

    def __init__(self, snapshot: IndexSnapshot, words: Sequence[str]) -> None:
        #: How many versions each stemmer was used for.
        self.stemmers = snapshot.labels(IndexField.STEMMER)
        stemmers_by_stem: dict[tuple[str, str], set[str]] = defaultdict(set)
        for word in words:
            for name in self.stemmers:
                for stem in query_stems(name, word):
                    stemmers_by_stem[word, stem].add(name)
        terms = [
            (field, stem)
            for _, stem in stemmers_by_stem
            for field in (IndexField.BODY, IndexField.MENUS)
        ]
        self.size, *counts = snapshot.frequencies([(IndexField.PARTITIONS, ROOT_PARTITION), *terms])
        #: For each word, its stems that the index holds, from the commonest.
        self.stems: dict[str, list[Stem]] = {word: [] for word in words}
        for ((word, stem), names), *found in zip(
            stemmers_by_stem.items(), counts[::2], counts[1::2], strict=True
        ):
            if most := min(max(found), sum(self.stemmers[name] for name in names)):
                self.stems[word].append(Stem(stem, frozenset(names), most))
        for stems in self.stems.values():
            stems.sort(key=lambda stem: (-stem.versions, stem.term))

    def versions(self, word: str) -> int:
        """About how many hold the word, in any of its inflections."""
        return min(self.size, sum(stem.versions for stem in self.stems[word]))

    def idf(self, word: str) -> float:
        """BM25's inverse document frequency: one for the word, in every field and language."""
        count = self.versions(word)
        return math.log(1 + (self.size - count + 0.5) / (count + 0.5))


class Scoring:
    """Builds the scoring clauses for a query's words and phrases."""

    def __init__(
        self, statistics: TermStatistics, weights: Mapping[str, float], hidden: HiddenAnchors
    ) -> None:
        self._hidden = hidden
        self.statistics = statistics
        self._weights = weights

    def word(self, word: Word, idf: float) -> Clause:
        stems = self.statistics.stems[word.text]
        is_short = len(self.statistics.stems) <= _SHORT_QUERY
        choices = [
            self._stem(stem, word.scope, idf, is_short or stem is stems[0])
            for stem in stems[: None if is_short else _STEMS_IN_LONG_QUERY]
        ]
        if len(choices) < len(stems) or any(map(depends_on_accents, self.statistics.stemmers)):
            # The word itself is found, whatever stem its accents gave it.
            choices.append(OneOf(_PHRASE_FIELDS[word.scope][0], [fold(word.text)]))
        return both(either(*choices), self._exact([word.text], idf))

    def prefix(self, word: Word) -> Clause:
        """An engine gives no frequency for a prefix, so the fields that it is in set its score."""
        start, weights = fold(word.text), self._weights
        in_title = StartsWith(IndexField.TITLE_WORDS, start, _PREFIX_IDF * weights["title"])
        if word.scope is WordScope.TITLE:
            return in_title
        anywhere = StartsWith(IndexField.WORDS, start, _PREFIX_IDF * weights["body"])
        return All((anywhere,), bonuses=(in_title,))

    def phrase(self, phrase: Phrase, idf: float) -> Clause:
        field, part = _PHRASE_FIELDS[phrase.scope]
        terms, weight = tuple(map(fold, phrase.words)), idf * self._weights[part]
        orders = [terms, terms[::-1]] if phrase.distance and len(terms) == 2 else [terms]
        found = either(*(Occurs(field, order, weight, phrase.distance or 0) for order in orders))
        if phrase.is_word and may_be_accidental(word := "".join(terms)):
            found = both(found, without(OneOf(IndexField.SPELLINGS, [accident_term(word)])))
        if phrase.scope is WordScope.ANYWHERE:
            weight = idf * self._weights["anchors"]
            linked = (
                Occurs(IndexField.ANCHOR_WORDS, o, weight, phrase.distance or 0) for o in orders
            )
            found = either(found, both(either(*linked), without(self._hidden.with_phrase(terms))))
        share = idf / len(terms)
        bonuses = [
            bonus
            for word in dict.fromkeys(phrase.words)
            for stem in self.statistics.stems[word][:1]
            for bonus in self._extras(stem, share)
        ]
        return both(found, All(bonuses=tuple(bonuses)), self._exact(phrase.words, share))

    def proximity(self, typed: Sequence[str], counted: set[str]) -> Clause:
        """Bonuses for a query's words as a whole. `typed` has its stop words, and `counted` not."""
        if not counted:
            return EVERYTHING
        whole = fields.label(" ".join(map(fold, typed)))
        idf = sum(map(self.statistics.idf, sorted(counted))) * self._weights["whole_title"]
        bonuses: list[OneOf | Occurs] = [OneOf(IndexField.WHOLE_TITLE, [whole], idf)]
        bonuses += self._pairs(typed, counted)
        return All(bonuses=tuple(bonus for bonus in bonuses if bonus.weight))

    def _pairs(self, typed: Sequence[str], counted: set[str]) -> Iterator[Occurs]:
        statistics = self.statistics
        positions = [(position, word) for position, word in enumerate(typed) if word in counted]
        for (i, one), (j, other) in pairwise(positions):
            terms = fold(one), fold(other)
            weight = self._weights["proximity"] * (statistics.idf(one) + statistics.idf(other)) / 2
            if terms[0] != terms[1]:
                yield Occurs(IndexField.TITLE_WORDS, terms, weight / 2, j - i - 1)
                if min(statistics.versions(one), statistics.versions(other)) < _TOO_COMMON:
                    yield Occurs(IndexField.WORDS, terms, weight, j - i - 1 + _CLOSE)

    def _stem(self, stem: Stem, scope: WordScope, idf: float, with_extras: bool) -> Clause:
        if scope is WordScope.TITLE:
            return both(self._occurs(IndexField.TITLE, stem, idf), self._stemmed_by(stem.stemmers))
        return both(
            either(
                *(self._occurs(field, stem, idf) for field in (IndexField.BODY, IndexField.MENUS))
            ),
            All(bonuses=tuple(self._extras(stem, idf)) if with_extras else ()),
            without(self._hidden.with_stem(stem.term)),
            self._stemmed_by(stem.stemmers),
        )

    def _extras(self, stem: Stem, idf: float) -> Iterator[Clause]:
        return (self._occurs(field, stem, idf) for field in _EXTRA_FIELDS if self._weights[field])

    def _occurs(self, field: IndexField, stem: Stem, idf: float) -> Clause:
        return Occurs(field, (stem.term,), idf * self._weights[field])

    def _exact(self, words: Sequence[str], idf: float) -> Clause:
        weight = idf * self._weights["exact"]
        bonuses = (_spelled(word, weight) for word in dict.fromkeys(words))
        return All(bonuses=tuple(bonuses) if weight else ())

    def _stemmed_by(self, names: frozenset[str]) -> Clause:
        """One language's stem may be another's word. The clause lists the smaller side."""
        counts_by_stemmer = self.statistics.stemmers
        if not (others := sorted(counts_by_stemmer.keys() - names)):
            return EVERYTHING
        if sum(counts_by_stemmer[name] for name in others) < self.statistics.size / 2:
            return without(OneOf(IndexField.STEMMER, others))
        return OneOf(IndexField.STEMMER, sorted(names))


def _spelled(word: str, weight: float) -> Clause:
    """The version has the word with just these accents."""
    listed = OneOf(IndexField.SPELLINGS, [spelling_term(word)], weight)
    if fold(word) != word:
        return listed
    any_listed = StartsWith(IndexField.SPELLINGS, spellings_prefix(word))
    return Either((listed, All((OneOf(IndexField.WORDS, [word], weight),), (any_listed,))))
