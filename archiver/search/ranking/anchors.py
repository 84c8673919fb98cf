"""Anchor texts that a rule has hidden since they were indexed. They must not match."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import islice

from archiver.search.analysis.stemming import stems_of
from archiver.search.analysis.words import fold_all, words
from archiver.search.backends import fields
from archiver.search.backends.clauses import NOTHING, Clause, Occurs, OneOf, both, either, one_of
from archiver.search.backends.fields import IndexField
from archiver.search.backends.snapshot import IndexSnapshot
from archiver.search.query.access_clauses import AccessClauses
from archiver.search.query.version import PageVersion

#: If more versions than this need checking for one query, all of them count as hidden.
MAX_CHECKED = 2000

Terms = tuple[str, ...]


class HiddenAnchors:
    """For each stem and phrase of a query, the versions whose anchors may not be used to match."""

    def __init__(
        self,
        snapshot: IndexSnapshot,
        visible: AccessClauses,
        stems: Collection[str],
        phrases: Collection[Terms],
    ) -> None:
        self._access_filter, self._stems, self._phrases = visible.access_filter, set(stems), phrases
        self._hidden: dict[str | Terms, list[str]] = defaultdict(list)
        self._unchecked: Clause = NOTHING
        needs_check = visible.rules.anchors_need_check
        wanted = either(one_of(IndexField.ANCHOR_ONLY, stems), *map(_in_anchors, phrases))
        if NOTHING in (needs_check, wanted):
            return
        ranked = snapshot.ranked(both(wanted, needs_check, visible.during()), MAX_CHECKED + 1)
        matches = list(islice(ranked, MAX_CHECKED + 1))
        if len(matches) > MAX_CHECKED:
            self._unchecked = needs_check
        else:
            for record, _ in snapshot.load(matches):
                self._check(PageVersion.decode(record))

    def with_stem(self, stem: str) -> Clause:
        """The versions that have this stem from hidden anchors alone."""
        return both(OneOf(IndexField.ANCHOR_ONLY, [stem]), self._versions(stem))

    def with_phrase(self, terms: Terms) -> Clause:
        """The versions whose anchors have this phrase only where they are hidden."""
        return self._versions(terms)

    def _versions(self, wanted: str | Terms) -> Clause:
        return either(self._unchecked, one_of(IndexField.VERSION, self._hidden.get(wanted, ())))

    def _check(self, version: PageVersion) -> None:
        shown: list[list[str]] = []
        hidden: list[list[str]] = []
        shown_stems = set()
        for anchor in version.anchors:
            found = words(anchor.text)
            if anchor.is_shown(self._access_filter):
                shown.append(fold_all(found))
                shown_stems.update(" ".join(stems_of(version.stemming, found)).split())
            else:
                hidden.append(fold_all(found))
        if not hidden:
            return
        label = fields.version_label(version.urlkey, version.sha256, version.rendered)
        for each in self._stems - shown_stems:
            self._hidden[each].append(label)
        for phrase in self._phrases:
            may_match = any(set(phrase) <= set(terms) for terms in hidden)
            if may_match and not any(_has_run(terms, phrase) for terms in shown):
                self._hidden[phrase].append(label)


def _in_anchors(phrase: Terms) -> Clause:
    """Only the phrase's longest word, since the phrase may match with other words between."""
    return Occurs(IndexField.ANCHOR_WORDS, (max(phrase, key=len),), 1)


def _has_run(terms: Sequence[str], phrase: Terms) -> bool:
    return any(tuple(terms[at : at + len(phrase)]) == phrase for at in range(len(terms)))
