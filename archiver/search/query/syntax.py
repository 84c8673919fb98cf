"""The query language. Any text is a query: a misplaced operator is read as words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby, islice

from archiver.errors import UsageError
from archiver.model.dates import parse_range
from archiver.search.analysis.words import UNSPACED, segments, words

MAX_LENGTH = 4000
MAX_WORDS = 48
MAX_DEPTH = 6
MAX_DISTANCE = 100
SHORTEST_PREFIX = 3
_NEAR_DISTANCE = 10


class WordScope(StrEnum):
    """Where words are looked for."""

    ANYWHERE = ""
    TITLE = "title"
    URL = "inurl"


@dataclass(frozen=True, slots=True)
class Word:
    """A word, which matches in any inflection."""

    text: str
    scope: WordScope = WordScope.ANYWHERE
    #: It was typed with a `*` after it, and matches every word that begins so.
    is_prefix: bool = False


@dataclass(frozen=True, slots=True)
class Phrase:
    """Words as written, ignoring case and accents, with at most `distance` words between."""

    words: tuple[str, ...]
    scope: WordScope = WordScope.ANYWHERE
    distance: int | None = None
    #: It was not quoted: these are the characters of one word, in a script that has no spaces.
    is_word: bool = False


@dataclass(frozen=True, slots=True)
class FilterTerm:
    """A filter such as `site:gov.pt`."""

    #: site, type, lang, link, crawl, collection, category, place or near.
    name: str
    value: str


@dataclass(frozen=True, slots=True)
class DateFilter:
    """A `from:`, `to:` or `date:` filter."""

    since: str | None
    until: str | None


@dataclass(frozen=True, slots=True)
class And:
    """Matches if every part does."""

    parts: tuple["Node", ...]


@dataclass(frozen=True, slots=True)
class Or:
    """Matches if any part does."""

    parts: tuple["Node", ...]


@dataclass(frozen=True, slots=True)
class Not:
    """Matches if its part does not."""

    part: "Node"


@dataclass(frozen=True, slots=True)
class Synonyms:
    """What was typed, or one of its synonyms."""

    typed: "Node"
    synonyms: tuple["Node", ...]


Node = Word | Phrase | FilterTerm | DateFilter | And | Or | Not | Synonyms


@dataclass(frozen=True, slots=True)
class ParsedQuery:
    """The syntax tree of a query."""

    #: None if the text holds nothing to search for.
    tree: Node | None
    #: The text was past a limit, and only its beginning is in the tree.
    shortened: bool = False
    #: The date filters that name no dates, as typed. They are in the tree as words.
    invalid_dates: tuple[str, ...] = ()


_QUOTED = r'["“”„«][^"“”„«»]*["“”»]'
_START = r"(?<![^\s(])"
TOKEN = re.compile(
    rf"""(?P<minus>{_START}-(?=[\w"“„«(]))
    | (?P<scope>(?i:title|intitle|inurl)):(?=\S)
    | (?P<name>(?i:site|type|filetype|lang|language|link|crawl|collection|category|place|near
      |from|to|date))
      :(?P<value>{_QUOTED}|(?:[^\s()]|\([^\s()]*\))+)
    | (?P<quoted>{_QUOTED})(?:~(?P<distance>[0-9]{{1,9}}))?
    | (?P<operator>OR|AND|NOT|NEAR(?:/[0-9]{{1,9}})?)(?![^\s("])
    | (?P<bracket>[()])
    | (?P<plain>[^\s()"“”„«]+)""",
    re.VERBOSE,
)
_ALIASES = {"intitle": "title", "filetype": "type", "language": "lang"}
_DATE_FILTERS = ("from", "to", "date")
_SCHEME = re.compile(r"^https?://(?:www\.)?", re.I)


def parse(text: str) -> ParsedQuery:
    tokens = _balanced(list(TOKEN.finditer(text[:MAX_LENGTH])))
    parser = _Parser(tokens)
    tree = parser.all_of(WordScope.ANYWHERE)
    invalid = (
        token[0]
        for token in tokens
        if (name := (token["name"] or "").lower()) in _DATE_FILTERS
        and not _filter(name, token["value"])
    )
    return ParsedQuery(tree, parser.remaining < 0 or len(text) > MAX_LENGTH, tuple(invalid))


def filter_terms(text: str) -> Iterator[FilterTerm]:
    """The filters in a query, wherever they stand."""
    tokens = (token for token in TOKEN.finditer(text[:MAX_LENGTH]) if token["name"])
    found = (_filter(token["name"].lower(), token["value"]) for token in islice(tokens, MAX_WORDS))
    return (term for term in found if isinstance(term, FilterTerm))


def all_of(parts: list[Node]) -> Node | None:
    flat = [each for part in parts for each in (part.parts if isinstance(part, And) else (part,))]
    return And(tuple(flat)) if len(flat) > 1 else next(iter(flat), None)


def any_of(parts: list[Node]) -> Node | None:
    return Or(tuple(parts)) if len(parts) > 1 else next(iter(parts), None)


def wanted(node: Node | None, *, synonyms: bool = False) -> Iterator[Word | Phrase]:
    """The words and phrases that are not negated, in the order typed."""
    match node:
        case Word() | Phrase():
            yield node
        case And(parts) | Or(parts):
            for part in parts:
                yield from wanted(part, synonyms=synonyms)
        case Synonyms(typed, others):
            for part in (typed, *others) if synonyms else (typed,):
                yield from wanted(part)


def _balanced(tokens: list[re.Match[str]]) -> list[re.Match[str]]:
    """Without the brackets that are unmatched or nested too deep."""
    opened: list[int] = []
    paired = set()
    for index, token in enumerate(tokens):
        if token["bracket"] == "(":
            opened.append(index)
        elif token["bracket"] and opened:
            start = opened.pop()
            if len(opened) < MAX_DEPTH:
                paired |= {start, index}
    return [token for i, token in enumerate(tokens) if not token["bracket"] or i in paired]


class _Parser:
    """As in web search engines, OR binds tighter than the AND between words."""

    def __init__(self, tokens: list[re.Match[str]]) -> None:
        self._stack = tokens[::-1]
        #: How many more words and filters may be taken.
        self.remaining = MAX_WORDS

    def all_of(self, scope: WordScope) -> Node | None:
        parts: list[Node] = []
        while self._has_operand():
            if parts:
                self._take("AND")
            if part := self._any_of(scope):
                parts.append(part)
        return all_of(parts)

    def _any_of(self, scope: WordScope) -> Node | None:
        parts = [self._near(scope)]
        while self._take("OR"):
            parts.append(self._near(scope))
        return any_of([part for part in parts if part])

    def _near(self, scope: WordScope) -> Node | None:
        last = self._operand(scope)
        parts: list[Node | None] = []
        while operator := self._take("NEAR"):
            before, last = last, self._operand(scope)
            distance = min(int(operator[5:] or _NEAR_DISTANCE), MAX_DISTANCE)
            if (
                isinstance(before, Word)
                and isinstance(last, Word)
                and not (before.is_prefix or last.is_prefix)
            ):
                parts.append(Phrase((before.text, last.text), before.scope, distance))
            else:
                parts += [before, last]
        return all_of([part for part in parts if part]) if parts else last

    def _operand(self, scope: WordScope) -> Node | None:
        negated = False
        token = self._stack.pop()
        while self._has_operand() and (token["minus"] or token["scope"] or token[0] == "NOT"):
            if name := (token["scope"] or "").lower():
                scope = WordScope(_ALIASES.get(name, name))
            else:
                negated = not negated
            token = self._stack.pop()
        node = self._single(token, scope)
        return Not(node) if node and negated else node

    def _single(self, token: re.Match[str], scope: WordScope) -> Node | None:
        if token["bracket"]:
            group = self.all_of(scope)
            self._stack.pop()
            return group
        if token["name"] and (node := _filter(token["name"].lower(), token["value"])):
            self.remaining -= 1
            return node if self.remaining >= 0 else None
        found = words(token["quoted"] or _SCHEME.sub("", token[0]))
        found, self.remaining = found[: max(self.remaining, 0)], self.remaining - len(found)
        if not found:
            return None
        if token["quoted"] or scope is WordScope.URL:
            distance = token["distance"] and min(int(token["distance"]), MAX_DISTANCE)
            return Phrase(tuple(found), scope, distance or None)
        *parts, last = _unquoted_words(found, scope)
        is_starred = token[0].endswith("*") and self.remaining >= 0
        if is_starred and isinstance(last, Word) and len(last.text) >= SHORTEST_PREFIX:
            last = Word(last.text, scope, is_prefix=True)
        return all_of([*parts, last])

    def _has_operand(self, after: int = 0) -> bool:
        return len(self._stack) > after and self._stack[-1 - after]["bracket"] != ")"

    def _take(self, name: str) -> str | None:
        """Consume an operator that is between two operands."""
        if self._has_operand(1) and (self._stack[-1]["operator"] or "").startswith(name):
            return self._stack.pop()[0]
        return None


def _unquoted_words(found: list[str], scope: WordScope) -> Iterator[Node]:
    for unspaced, run in groupby(found, lambda word: bool(UNSPACED.match(word))):
        if unspaced:
            yield from (Phrase(tuple(w), scope, is_word=True) for w in segments("".join(run)))
        else:
            yield from (Word(word, scope) for word in run)


def _filter(name: str, value: str) -> FilterTerm | DateFilter | None:
    value = (value[1:-1] if re.fullmatch(_QUOTED, value) else value).strip()
    if not value.strip("."):
        return None
    if name not in _DATE_FILTERS:
        return FilterTerm(_ALIASES.get(name, name), value)
    since, dots, until = value.partition("..")
    bounds = {"from": (value, ""), "to": ("", value), "date": (since, until if dots else since)}
    try:
        return DateFilter(*parse_range(*bounds[name]))
    except UsageError:
        return None
