"""Stop words and synonyms. They change the query and not the index, so edits apply at once."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from archiver.errors import ArchiverError
from archiver.search.analysis.dictionaries import is_known
from archiver.search.analysis.stemming import stem, stemmed_as
from archiver.search.analysis.words import fold, words
from archiver.search.query.stop_words import is_listed
from archiver.search.query.syntax import (
    And,
    Node,
    Not,
    Or,
    Phrase,
    Synonyms,
    Word,
    WordScope,
    all_of,
    any_of,
    wanted,
)
from archiver.settings.searching import SearchSettings
from archiver.userfiles.text import read_text

_LONGEST_SYNONYM = 6
_MAX_SYNONYMS = 8

Term = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Lexicon:
    """The stop words and synonyms that are applied to a query."""

    #: From the operator's file.
    stop_words: frozenset[str]
    #: By the stems of what is typed.
    synonyms: Mapping[Term, list[Term]]
    stemming: str
    #: Without a file, the languages whose lists are used: the national ones, then English.
    languages: tuple[str, ...] = ()

    @classmethod
    def load(cls, root: Path, settings: SearchSettings, languages: Sequence[str]) -> "Lexicon":
        stemming = stemmed_as(None, languages)
        synonyms = (
            _synonyms(*_with_mtime(root / settings.synonyms), stemming) if settings.synonyms else {}
        )
        if settings.stop_words:
            return cls(_stop_words(*_with_mtime(root / settings.stop_words)), synonyms, stemming)
        codes = (code.partition("-")[0] for code in languages)
        return cls(frozenset(), synonyms, stemming, (*codes, "en"))

    def applied(self, tree: Node) -> Node:
        """With synonyms added; and without stop words, unless it has no other words."""
        if self._has_national_word_listed_in_english(tree):
            return replace(self, languages=self.languages[:-1]).applied(tree)
        tree = self._with_synonyms(tree) if self.synonyms else tree
        if all(map(self.is_stop_word, wanted(tree))):
            return tree
        return self._without_stop_words(tree) or tree

    def is_stop_word(self, node: Node) -> bool:
        if not isinstance(node, Word) or node.is_prefix:
            return False
        word = node.text
        return word in self.stop_words or any(is_listed(code, word) for code in self.languages)

    def _has_national_word_listed_in_english(self, tree: Node) -> bool:
        """One English stop word by itself may be a national word, as `or` is in French."""
        if self.languages[-1:] != ("en",):
            return False
        national = self.languages[:-1]
        english = {
            node.text
            for node in wanted(tree)
            if isinstance(node, Word) and is_listed("en", node.text)
            if not any(is_listed(code, node.text) for code in national)
        }
        return len(english) == 1 and any(is_known(code, *english) for code in national)

    def _without_stop_words(self, node: Node) -> Node | None:
        if isinstance(node, And | Or):
            kept = [part for part in map(self._without_stop_words, node.parts) if part]
            return all_of(kept) if isinstance(node, And) else any_of(kept)
        if isinstance(node, Synonyms):
            return Synonyms(self._without_stop_words(node.typed) or node.typed, node.synonyms)
        return None if self.is_stop_word(node) else node

    def _with_synonyms(self, node: Node) -> Node:
        match node:
            case Word(is_prefix=False):
                return next(self._runs((node,)))
            case And(parts):
                return all_of(list(self._runs(parts))) or node
            case Or(parts):
                return Or(tuple(map(self._with_synonyms, parts)))
            case Not(part):
                return Not(self._with_synonyms(part))
        return node

    def _runs(self, parts: tuple[Node, ...]) -> Iterator[Node]:
        """The parts, with each longest run of words that has synonyms merged into one node."""
        while parts:
            run = _first_words(parts)
            while run and _key([word.text for word in run], self.stemming) not in self.synonyms:
                run.pop()
            if run:
                others = self.synonyms[_key([word.text for word in run], self.stemming)]
                nodes = tuple(_node(other, run[0].scope) for other in others[:_MAX_SYNONYMS])
                yield Synonyms(all_of(list(run)) or run[0], nodes)
            else:
                yield parts[0] if isinstance(parts[0], Word) else self._with_synonyms(parts[0])
            parts = parts[len(run) or 1 :]


def _first_words(parts: tuple[Node, ...]) -> list[Word]:
    found = []
    for part in parts[:_LONGEST_SYNONYM]:
        if not isinstance(part, Word) or part.is_prefix:
            break
        found.append(part)
    return found


def _node(term: Term, scope: WordScope) -> Node:
    return Word(term[0], scope) if len(term) == 1 else Phrase(term, scope)


def _key(term: Term | list[str], stemming: str) -> Term:
    return tuple(stem(stemming, fold(word)) for word in term)


def _with_mtime(path: Path) -> tuple[Path, int]:
    try:
        return path, path.stat().st_mtime_ns
    except OSError as error:
        raise ArchiverError(
            f"Cannot read {path}: {error.strerror}. "
            "It is named by search.synonyms or search.stop_words: make it, or unset that."
        ) from None


def _lines(path: Path) -> Iterator[str]:
    # Snowball's lists begin a comment with a bar.
    return (re.split(r"[#|]", line)[0] for line in read_text(path).splitlines())


@lru_cache(maxsize=16)
def _stop_words(path: Path, _mtime: int) -> frozenset[str]:
    return frozenset(word for line in _lines(path) for word in words(line))


@lru_cache(maxsize=4)
def _synonyms(path: Path, _mtime: int, stemming: str) -> dict[Term, list[Term]]:
    table: dict[Term, list[Term]] = {}
    for line in _lines(path):
        left, arrow, right = line.partition("=>")
        for typed in _terms(left):
            others = [each for each in _terms(right if arrow else left) if each != typed]
            if others:
                key = _key(typed, stemming)
                table[key] = list(dict.fromkeys(table.get(key, []) + others))
    return table


def _terms(text: str) -> list[Term]:
    return [tuple(found) for part in re.split(r"[,;\t]", text) if (found := words(part))]
