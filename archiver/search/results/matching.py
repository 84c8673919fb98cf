"""Finding a query's words among the tokens of a text, which are what lies between its spaces."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, compress, count
from operator import not_

from archiver.search.analysis.stemming import beginning, query_stems, stems_of
from archiver.search.analysis.words import LONGEST_WORD, WORD, fold, words, words_by_line

_CACHED_TOKENS, _LONGEST_CACHED = 200_000, 64
#: Marks a term as a folded word, and not a stem.
_FOLDED = "="
#: What `str.encode` puts for a character that Latin-1 lacks.
_OTHER = b"?"

Terms = tuple[str, ...]


class WordMatcher:
    """For one query and one stemmer. A word that ends in `*` is a prefix."""

    def __init__(self, typed: Sequence[str], stemming: str) -> None:
        self._terms = _token_terms(stemming)
        self._prefixes = tuple(_FOLDED + fold(word[:-1]) for word in typed if word.endswith("*"))
        #: For each term, the query's word that it stands for.
        self._wanted = {
            term: fold(word)
            for word in typed
            if not word.endswith("*")
            for term in (*query_stems(stemming, word), _FOLDED + fold(word))
        }
        starts = {
            term[1:] if term.startswith(_FOLDED) else beginning(stemming, term)
            for term in (*self._wanted, *self._prefixes)
        }
        shortest = [s for s in starts if not any(s != t and s.startswith(t) for t in starts)]
        is_usable = all(start and start.isascii() for start in shortest)
        self._marks = [_OTHER, *(f" {start}".encode() for start in shortest)] if is_usable else []
        self._spans: dict[str, list[tuple[int, int]]] = {}

    def holding(self, tokens: list[str]) -> dict[int, set[str]]:
        """By the place of each token that has any of the query's words, those words."""
        places = self._candidates(tokens)
        terms = self._terms.of(tokens if places is None else [tokens[n] for n in places])
        wanted = self._wanted
        for prefix in self._prefixes:
            found = (term for term in chain.from_iterable(terms) if term.startswith(prefix))
            wanted |= dict.fromkeys(found, prefix)
        matches = map(not_, map(wanted.keys().isdisjoint, terms))
        return {
            place: {wanted[term] for term in own if term in wanted}
            for place, own in compress(zip(places or count(), terms, strict=False), matches)
        }

    def spans(self, token: str) -> list[tuple[int, int]]:
        """Where the query's words are in a token that holds some."""
        if (spans := self._spans.get(token)) is None:
            found = list(WORD.finditer(token))
            marked = self.holding([word[0] for word in found]) if found[1:] else range(len(found))
            spans = self._spans[token] = [found[n].span() for n in marked]
        return spans

    def _candidates(self, tokens: list[str]) -> list[int] | None:
        """The places of the tokens that are worth stemming, or None for all.

        Those have a word that begins as a wanted one must, or a character that bytes cannot show.
        """
        if not self._marks:
            return None
        text = " " + " ".join(tokens)
        plain = text.encode("latin-1", "replace").translate(_plain_bytes())
        if plain.count(_OTHER) > len(tokens) // 4:
            return None
        places = set()
        for mark in self._marks:
            place, counted = -1, 0
            while end := plain.find(mark, counted) + 1:
                place += text.count(" ", counted, end)
                places.add(place)
                counted = end
        return sorted(places)


@cache
def _plain_bytes() -> bytes:
    """For `bytes.translate`: Latin-1 letters as they are folded, and a space between words."""

    def plain(character: str) -> bytes:
        found = fold(" ".join(words(f"a{character}a")))[1:-1]
        is_simple = len(found) == 1 and found.isascii() and character != _OTHER.decode()
        return found.encode() if is_simple else _OTHER

    return b"".join(plain(chr(code)) for code in range(256))


class _TokenTerms:
    """A cache from each token between spaces to its stems and its folded words."""

    def __init__(self, stemming: str) -> None:
        self._stemming = stemming
        self._known: dict[str, Terms] = {}

    def of(self, tokens: list[str]) -> list[Terms]:
        known = self._known
        try:
            return list(map(known.__getitem__, tokens))
        except KeyError:
            new = list(set(tokens).difference(known))
        analysed = dict(zip(new, self._analysed(new), strict=False))
        terms = [analysed[token] if token in analysed else known[token] for token in tokens]
        if len(known) > _CACHED_TOKENS:
            # Another thread may be reading the old one.
            known = self._known = {}
        known.update(item for item in analysed.items() if len(item[0]) <= _LONGEST_CACHED)
        return terms

    def _analysed(self, tokens: list[str]) -> Iterator[Terms]:
        lines = [line.split() for line in words_by_line("\n".join(tokens)).split("\n")]
        distinct = list(set(chain.from_iterable(lines)))
        found = [word[:LONGEST_WORD] for word in distinct]
        terms = {
            word: (*stems.split(), _FOLDED + fold(word[:LONGEST_WORD]))
            for word, stems in zip(distinct, stems_of(self._stemming, found), strict=True)
        }
        for line in lines:
            yield terms[line[0]] if len(line) == 1 else tuple(chain(*map(terms.__getitem__, line)))


_token_terms = cache(_TokenTerms)
