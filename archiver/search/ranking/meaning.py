"""Fusing the word ranking with the vector ranking. Imported only when `search.model` is set.

Similarities become clauses that score particular versions. So the engine fuses the two, and
dates, filters, access rules, priors and paging work as they do for words.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import islice

from archiver.model.rules import AccessFilter
from archiver.search.analysis.words import fold, words
from archiver.search.backends import fields
from archiver.search.backends.clauses import NOTHING, All, Clause, OneOf, both, either
from archiver.search.backends.fields import IndexField
from archiver.search.backends.snapshot import EngineMatch, IndexSnapshot
from archiver.search.index import SearchIndex
from archiver.search.query.request import SearchQuery
from archiver.search.query.version import PageVersion
from archiver.search.ranking.ordering import each_page_once
from archiver.search.ranking.partial import PartialPlan, is_question
from archiver.search.ranking.plan import QueryPlan
from archiver.search.ranking.scoring import Scoring
from archiver.search.vectors.model import find_model
from archiver.search.vectors.store import FOLDER, VectorStore

#: The name of this part of a score.
MEANING = "meaning"
#: What the nearest page scores, as a multiple of the best score by words.
_WEIGHT = 0.3
#: The weight grows by this multiple of the nearest page's lead over the best pages by words. Those
#: match by chance when the question is in another language.
_GROWTH = 12
#: This many pages get a score for their meaning.
_PAGES = 100
#: A page is near if it is this share of the way from an unrelated text to the query itself.
_NEAR = 0.25
#: The same for a short query. A mistyped word is somewhat like every text.
_NEAR_TO_SHORT = 0.33
#: Similarities that differ by less than this share of the way are not spread over all the scores.
_SMALLEST_RANGE = 0.15
#: Each distinct score is a clause, and OpenSearch limits those.
_STEPS = 32
#: The graphs are asked for few vectors, and for many if too few of those may be shown.
_FEW, _MANY = 400, 10_000


def vector_store(index: SearchIndex) -> VectorStore | None:
    """None until `index` has made vectors with the model that is set."""
    folder = index.storage.root / FOLDER
    if not (index.settings.model and folder.exists()):
        return None
    model = find_model(index.settings.model, index.storage.root)
    store = VectorStore(folder / model.fingerprint)
    return store if store.exists() else None


class _PlanWithVectors(QueryPlan):
    def __init__(
        self,
        index: SearchIndex,
        access_filter: AccessFilter,
        snapshot: IndexSnapshot,
        query: SearchQuery,
        store: VectorStore,
    ) -> None:
        from archiver.search.vectors.encoder import load_encoder

        super().__init__(index, access_filter, snapshot, query)
        assert index.settings.model
        encoder = load_encoder(find_model(index.settings.model, index.storage.root))
        self._text, self._store, self._is_question = query.text, store, is_question(query.text)
        self._vector, self._baseline = encoder.encode(query.text), encoder.baseline
        self.weights[MEANING] = _WEIGHT

    def _near(self, similarities: Mapping[str, float]) -> dict[str, float]:
        scaled = {label: self._nearness(each) for label, each in similarities.items()}
        least = _NEAR if self._is_question else _NEAR_TO_SHORT
        return {label: nearness for label, nearness in scaled.items() if nearness > least}

    def _nearness(self, similarity: float) -> float:
        """On a scale where an unrelated text is 0 and the query is 1."""
        return (similarity - self._baseline) / (1 - self._baseline)

    def _best_pages(self, clause: Clause) -> list[EngineMatch]:
        visible = both(clause, self.visible.during(self.window))
        matches = islice(self.snapshot.ranked(visible, 2 * _PAGES), _MANY)
        return list(islice(each_page_once(matches), _PAGES))

    def _versions(self, matches: Sequence[EngineMatch]) -> dict[str, PageVersion]:
        versions = (PageVersion.decode(record) for record, _ in self.snapshot.load(matches))
        return {fields.version_label(v.urlkey, v.sha256, v.rendered): v for v in versions}


class FusedPlan(_PlanWithVectors):
    """A question's exact matches, with the first of them ordered by their meaning too."""

    def weighted(self, weights: Mapping[str, float]) -> Clause:
        nearness, best_score = self._nearest
        bonus = _scoring(nearness, weights[MEANING] * best_score)
        return both(super().weighted(weights), All(bonuses=bonus))

    @cached_property
    def _nearest(self) -> tuple[dict[str, float], float]:
        if not (best := self._best_pages(super().weighted(self.weights))):
            return {}, 0
        versions = self._versions(best)
        # Whoever types a page's title wants that page first.
        if words(fold(next(iter(versions.values())).title)) == words(fold(self._text)):
            return {}, 0
        return self._near(self._store.of_versions(self._vector, versions)), best[0].score


class MeaningPlan(_PlanWithVectors, PartialPlan):
    """The pages that are near to a plain query, with the partial matches if it is a question."""

    def weighted(self, weights: Mapping[str, float]) -> Clause:
        near = _scoring(self._nearest, weights[MEANING] * self._scale)
        return either(self._by_words(weights), both(either(*near), self._filters))

    def _by_words(self, weights: Mapping[str, float]) -> Clause:
        return super().weighted(weights) if self._is_question else NOTHING

    @cached_property
    def _scale(self) -> float:
        """The best score by words, raised if the pages that have the words are not the nearest."""
        visible = both(self._by_words(self.weights), self.visible.during(self.window))
        if not (self._nearest and (best := self.snapshot.top(visible, 10).matches)):
            return 1
        theirs = self._store.of_versions(self._vector, self._versions(best)).values()
        nearest = max(self._nearest.values())
        lead = nearest - max(map(self._nearness, theirs), default=nearest)
        return best[0].score * (1 + _GROWTH * max(lead, 0))

    @cached_property
    def _filters(self) -> Clause:
        scoring = Scoring(self.statistics, self.weights, self._hidden_anchors)
        return both(*(self._clause(p, scoring) for p in self._tree.parts if p not in self._terms))

    @cached_property
    def _nearest(self) -> dict[str, float]:
        """The nearest version of each of the nearest pages that may be shown."""
        nearness = self._near(self._store.nearest(self._vector, _FEW))
        best = self._shown(nearness)
        if len(best) < _PAGES and len(nearness) == _FEW:
            nearness = self._near(self._wider_search())
            best = self._shown(nearness)
        return {label: nearness[label] for label in self._versions(best)}

    def _wider_search(self) -> dict[str, float]:
        """Where the filters leave few versions, such as a site's, all of them are compared."""
        allowed = both(self._filters, self.visible.during(self.window))
        if self.snapshot.count(allowed) > _MANY:
            return self._store.nearest(self._vector, _MANY)
        (pages,) = self.snapshot.columns(allowed, [IndexField.PAGE])
        return self._store.of_pages(self._vector, set(pages))

    def _shown(self, nearness: Mapping[str, float]) -> list[EngineMatch]:
        return self._best_pages(both(either(*_scoring(nearness, 1)), self._filters))


def _scoring(nearness: Mapping[str, float], weight: float) -> tuple[Clause, ...]:
    """Clauses that score the nearest version `weight`, and the furthest nearly nothing."""
    highest = max(nearness.values(), default=0)
    lowest = min(nearness.values(), default=0) if len(nearness) >= _PAGES else _NEAR
    by_step = defaultdict(list)
    for label, each in nearness.items():
        share = (each - lowest) / max(highest - lowest, _SMALLEST_RANGE)
        by_step[max(round(share * _STEPS), 1)].append(label)
    return tuple(
        OneOf(IndexField.VERSION, labels, weight * step / _STEPS)
        for step, labels in sorted(by_step.items())
    )
