"""Planning a query: which versions match, how they score, and which captures count."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from archiver.errors import UsageError
from archiver.model.dates import parse_range
from archiver.model.rules import UNRESTRICTED, AccessFilter
from archiver.search.analysis.words import fold
from archiver.search.backends import fields
from archiver.search.backends.clauses import (
    EVERYTHING,
    NOTHING,
    Clause,
    OneOf,
    both,
    either,
    one_of,
    without,
)
from archiver.search.backends.fields import ROOT_PARTITION, IndexField
from archiver.search.backends.snapshot import IndexSnapshot
from archiver.search.index import SearchIndex
from archiver.search.places.filters import place_filter
from archiver.search.query import media, syntax
from archiver.search.query.access_clauses import AccessClauses
from archiver.search.query.capture_range import ALWAYS, CaptureRange
from archiver.search.query.collection_labels import CollectionLabels
from archiver.search.query.request import SearchQuery
from archiver.search.query.rule_clauses import keys_in
from archiver.search.query.syntax import (
    And,
    DateFilter,
    FilterTerm,
    Node,
    Not,
    Or,
    Phrase,
    Synonyms,
    Word,
)
from archiver.search.query.version import language_number
from archiver.search.ranking.anchors import HiddenAnchors
from archiver.search.ranking.scoring import Scoring, TermStatistics
from archiver.storage import categories
from archiver.urls import surt_key, typed_url

#: A synonym counts for this share of the word that was typed.
_SYNONYM = 0.5
#: The part of a score that every match gets, so that priors can order pages found by filters alone.
BASE = "match"
#: The filters that choose captures by their crawl.
_OF_CRAWLS = ("crawl", "collection")


class QueryPlan:
    """A query compiled to clauses, for one snapshot and one access filter."""

    def __init__(
        self,
        index: SearchIndex,
        access_filter: AccessFilter,
        snapshot: IndexSnapshot,
        query: SearchQuery,
        window: CaptureRange = ALWAYS,
    ) -> None:
        self.snapshot = snapshot
        self._index = index
        self._collections = CollectionLabels(index.storage, is_staff=access_filter is UNRESTRICTED)
        parsed = syntax.parse(query.text)
        self.shortened, self.invalid_dates = parsed.shortened, parsed.invalid_dates
        self._typed = [word for part in syntax.wanted(parsed.tree) for word in _words(part)]
        tree = parsed.tree and index.lexicon().applied(parsed.tree)
        parts = [*_conjuncts(tree), *_form_filters(query)]
        times = sum(map(_is_date_or_crawl, _leaves(And(tuple(parts)))))
        self.visible = AccessClauses.of(access_filter, snapshot, 1 + times)
        #: Empty text matches every page, but text with no word in it matches none.
        self.matches_nothing = not tree and bool(query.text.strip())
        #: The dates and crawls that the query is limited to.
        self.window = window.between(*parse_range(query.since, query.until))
        self._tree = And(tuple(part for part in parts if not self._narrows_window(part)))
        wanted = syntax.wanted(self._tree, synonyms=True)
        self.highlighted = [word for part in wanted for word in _highlighted(part)]
        self.weights = dict(index.settings.weights) | {BASE: 0 if self.highlighted else 1}

    @cached_property
    def statistics(self) -> TermStatistics:
        return TermStatistics(self.snapshot, list(dict.fromkeys(_every_word(self._tree))))

    @cached_property
    def _hidden_anchors(self) -> HiddenAnchors:
        stems = {stem.term for stems in self.statistics.stems.values() for stem in stems}
        phrases = {tuple(map(fold, n.words)) for n in _leaves(self._tree) if isinstance(n, Phrase)}
        return HiddenAnchors(self.snapshot, self.visible, stems, phrases)

    @cached_property
    def days(self) -> list[int]:
        return sorted(map(int, self.snapshot.labels(IndexField.DAYS)))

    @cached_property
    def matching(self) -> Clause:
        """The versions that match, at any date and hidden or not."""
        return self.weighted(self.weights)

    @cached_property
    def clause(self) -> Clause:
        return self.during(self.window)

    def during(self, window: CaptureRange) -> Clause:
        return both(self.matching, self.visible.during(window))

    @property
    def is_single_site(self) -> bool:
        sites = (
            p.value for p in self._tree.parts if isinstance(p, FilterTerm) and p.name == "site"
        )
        return any(site.strip("*.") not in self._index.tlds for site in sites)

    def weighted(self, weights: Mapping[str, float]) -> Clause:
        if self.matches_nothing:
            return NOTHING
        scoring = Scoring(self.statistics, weights, self._hidden_anchors)
        counted = {word for part in syntax.wanted(self._tree) for word in _words(part)}
        return both(
            OneOf(IndexField.PARTITIONS, [ROOT_PARTITION], weights[BASE])
            if weights[BASE]
            else EVERYTHING,
            self._clause(self._tree, scoring),
            scoring.proximity(self._typed, counted),
        )

    def _narrows_window(self, node: Node) -> bool:
        """Dates and crawls that apply to the whole query also choose the capture that is shown."""
        choices = node.parts if isinstance(node, Or) else (node,)
        crawls = [c for c in choices if isinstance(c, FilterTerm) and c.name in _OF_CRAWLS]
        if isinstance(node, DateFilter):
            self.window = self.window.between(node.since, node.until)
        elif len(crawls) == len(choices):
            self.window = self.window.within(each for c in crawls for each in self._labels(c))
        else:
            return False
        return True

    def _labels(self, term: FilterTerm) -> list[str]:
        is_crawl = term.name == "crawl"
        return [fields.crawl_label(term.value)] if is_crawl else self._collections.of(term.value)

    def _clause(self, node: Node, scoring: Scoring, idf: float | None = None) -> Clause:
        match node:
            case Word(is_prefix=True):
                return scoring.prefix(node)
            case Word():
                return scoring.word(node, idf or self._idf(node))
            case Phrase():
                return scoring.phrase(node, idf or self._idf(node))
            case And(parts):
                return both(*(self._clause(part, scoring) for part in parts))
            case Or(parts):
                return either(*(self._clause(part, scoring) for part in parts))
            case Not(part):
                return without(self._clause(part, scoring))
            case Synonyms(typed, synonyms):
                typed_idf = self._idf(typed)
                others = (
                    self._clause(s, scoring, _SYNONYM * min(typed_idf, self._idf(s)))
                    for s in synonyms
                )
                return either(self._clause(typed, scoring), *others)
            case DateFilter(since, until):
                return self.visible.during(self.window.between(since, until))
            case FilterTerm(name, value):
                return self._filter(name, value)

    def _idf(self, node: Node) -> float:
        return sum(map(self.statistics.idf, _every_word(node)))

    def _filter(self, name: str, value: str) -> Clause:
        try:
            match name:
                case "site":
                    return keys_in(categories.site_keys(value))
                case "category":
                    return keys_in(categories.load(self._index.storage).keys(value))
                case "type":
                    return one_of(IndexField.MIME, media.media_types(value))
                case "lang":
                    code = value.lower().replace("_", "-").partition("-")[0]
                    return OneOf(
                        IndexField.LANGUAGE, [language_number(code.replace("unknown", ""))]
                    )
                case "place" | "near":
                    return place_filter(name, value, self._index.places)
                case "link":
                    return OneOf(IndexField.LINKS, [fields.label(surt_key(typed_url(value)))])
                case _:
                    labels = self._labels(FilterTerm(name, value))
                    return self.visible.during(self.window.within(labels))
        except UsageError:
            # No page is at, or links to, an invalid URL.
            return NOTHING


def _conjuncts(tree: Node | None) -> tuple[Node, ...]:
    return tree.parts if isinstance(tree, And) else (tree,) if tree else ()


def _form_filters(query: SearchQuery) -> Iterator[Node]:
    given = {
        "site": query.sites,
        "type": query.types,
        "lang": query.languages,
        "crawl": query.crawls,
        "category": query.categories,
        "link": query.links,
        "collection": query.collections,
    }
    for name, values in given.items():
        if len(values) > syntax.MAX_WORDS:
            raise UsageError(f"A search takes at most {syntax.MAX_WORDS} values of {name}.")
        if node := syntax.any_of(
            [FilterTerm(name, value.strip()) for value in values if value.strip()]
        ):
            yield node


def _words(node: Word | Phrase) -> tuple[str, ...]:
    """Its whole words. A prefix has none."""
    return node.words if isinstance(node, Phrase) else () if node.is_prefix else (node.text,)


def _highlighted(node: Word | Phrase) -> tuple[str, ...]:
    return (f"{node.text}*",) if isinstance(node, Word) and node.is_prefix else _words(node)


def _every_word(node: Node) -> Iterator[str]:
    return (
        word for leaf in _leaves(node) if isinstance(leaf, Word | Phrase) for word in _words(leaf)
    )


def _is_date_or_crawl(node: Node) -> bool:
    return isinstance(node, DateFilter) or (
        isinstance(node, FilterTerm) and node.name in _OF_CRAWLS
    )


def _leaves(node: Node) -> Iterator[Node]:
    match node:
        case Word() | Phrase() | DateFilter() | FilterTerm():
            yield node
        case And(parts) | Or(parts):
            yield from (leaf for part in parts for leaf in _leaves(part))
        case Not(part):
            yield from _leaves(part)
        case Synonyms(typed, synonyms):
            yield from (leaf for part in (typed, *synonyms) for leaf in _leaves(part))
