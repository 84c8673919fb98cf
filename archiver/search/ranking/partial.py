"""Partial matches: the best pages that have only some of a question's words."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property

from archiver.search.analysis.words import words
from archiver.search.backends import fields
from archiver.search.backends.clauses import All, Clause, Occurs, OneOf, both, either
from archiver.search.backends.fields import IndexField
from archiver.search.query import syntax
from archiver.search.query.syntax import Node, Phrase, Synonyms, Word
from archiver.search.query.version import PageVersion, StoredText
from archiver.search.ranking.plan import QueryPlan
from archiver.search.ranking.scoring import Scoring, TermStatistics

#: A query of this many plain words is taken for a question.
QUESTION_WORDS = 4
#: A question goes on to partial matches when fewer pages than this have all of its words.
FEW_PAGES = 10
#: Relevance feedback: the best pages that are read, the words taken from them, and the weight of
#: those words together, as a multiple of the weight of the question's own.
_FEEDBACK_PAGES, _FEEDBACK_WORDS, _FEEDBACK_WEIGHT = 10, 20, 2.0
_FEEDBACK_CANDIDATES, _FEEDBACK_CHARACTERS = 60, 3000


def plain_words(text: str) -> list[str]:
    """The typed words, with their punctuation. Empty if the query has any operator."""
    tokens = [t for t in syntax.TOKEN.finditer(text[: syntax.MAX_LENGTH]) if not t["bracket"]]
    if not all(token["plain"] and not token[0].endswith("*") for token in tokens):
        return []
    return [token[0] for token in tokens if words(token[0])]


def is_question(text: str) -> bool:
    tree = syntax.parse(text).tree if plain_words(text) else None
    return len(list(syntax.wanted(tree))) >= QUESTION_WORDS


class PartialPlan(QueryPlan):
    """A question's plan in which any of its words will do. Dates, filters and rules still hold."""

    def weighted(self, weights: Mapping[str, float]) -> Clause:
        bonuses = (
            Occurs(IndexField.BODY, (stem,), weight * weights["body"])
            for stem, weight in self._feedback.items()
            if weights["body"]
        )
        return both(self._any_word(weights), All(bonuses=tuple(bonuses)))

    def missing_words(self, versions: Sequence[PageVersion]) -> dict[PageVersion, tuple[str, ...]]:
        """For each version, all of different pages, the words that it lacks."""
        labels = [fields.version_label(v.urlkey, v.sha256, v.rendered) for v in versions]
        scoring = Scoring(self.statistics, self.weights, self._hidden_anchors)
        missing: dict[int, list[str]] = {fields.number(v.urlkey): [] for v in versions}
        for term in self._terms:
            clause = both(OneOf(IndexField.VERSION, labels), self._clause(term, scoring))
            (having,) = self.snapshot.columns(clause, [IndexField.PAGE])
            for page in missing.keys() - having:
                missing[page].append(_as_typed(term))
        return {version: tuple(missing[fields.number(version.urlkey)]) for version in versions}

    @cached_property
    def _terms(self) -> list[Node]:
        parts = self._tree.parts
        return list(dict.fromkeys(p for p in parts if isinstance(p, Word | Phrase | Synonyms)))

    def _any_word(self, weights: Mapping[str, float]) -> Clause:
        scoring = Scoring(self.statistics, weights, self._hidden_anchors)
        counted = {word.text for word in syntax.wanted(self._tree) if isinstance(word, Word)}
        return both(
            either(*(self._clause(term, scoring) for term in self._terms)),
            *(self._clause(part, scoring) for part in self._tree.parts if part not in self._terms),
            scoring.proximity(self._typed, counted),
        )

    @cached_property
    def _feedback(self) -> dict[str, float]:
        """The stems that mark out the best visible pages, with their weights."""
        visible = both(self._any_word(self.weights), self.visible.during(self.window))
        best = self.snapshot.top(visible, _FEEDBACK_PAGES).matches
        lexicon, shares = self._index.lexicon(), dict[str, float]()
        for match, (record, stored) in zip(best, self.snapshot.load(best), strict=True):
            text = f"{PageVersion.decode(record).title} {StoredText.decode(stored).body}"
            found = words(text[:_FEEDBACK_CHARACTERS])
            for word, count in Counter(found).items():
                if len(word) > 2 and word.isalpha() and not lexicon.is_stop_word(Word(word)):
                    shares[word] = shares.get(word, 0) + match.score * count / len(found)
        candidates = sorted(shares, key=lambda word: (-shares[word], word))[:_FEEDBACK_CANDIDATES]
        statistics, by_stem = TermStatistics(self.snapshot, candidates), dict[str, float]()
        for word in candidates:
            for stem in statistics.stems[word][:1]:
                by_stem[stem.term] = by_stem.get(stem.term, 0) + shares[word] * statistics.idf(word)
        chosen = sorted(by_stem, key=lambda stem: (-by_stem[stem], stem))[:_FEEDBACK_WORDS]
        weight = _FEEDBACK_WEIGHT * sum(map(self._idf, self._terms))
        total = sum(by_stem[stem] for stem in chosen)
        return {stem: weight * by_stem[stem] / total for stem in chosen if total}


def _as_typed(term: Node) -> str:
    return " ".join(
        part.text if isinstance(part, Word) else "".join(part.words) for part in syntax.wanted(term)
    )
