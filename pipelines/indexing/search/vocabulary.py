"""The terms of many texts at once, as `words` would give them one by one, in half the time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from archiver.search.analysis.words import Analyzer

_TEXT = pa.large_string()
_SPACE = pa.scalar(" ", _TEXT)
#: Each batch reads its language's vocabulary once, so a larger one would cost more than it saves.
_MAX_BYTES = 2_000_000


@dataclass(frozen=True, slots=True)
class AnalyzedText:
    """The three analyses of a text, each as terms with spaces between."""

    folded: str
    stems: str
    #: Each spelling, in no order.
    forms: str


class Vocabulary:
    """The tokens between spaces seen so far in one language's texts, with their terms.

    Only a token that is new is seen by Python. Arrow finds the others, and joins their terms.
    """

    def __init__(self, stemming: str) -> None:
        self._stemming = stemming
        self._reset()

    def terms(self, texts: Sequence[str]) -> list[AnalyzedText]:
        if self._tokens.nbytes > _MAX_BYTES:
            self._reset()
        tokens = pc.ascii_split_whitespace(pa.array(texts, _TEXT))
        numbers, starts = self._numbers(tokens.values), tokens.offsets.to_numpy()
        folded, stems, forms = self._terms
        return list(
            map(
                AnalyzedText,
                _joined(folded, numbers, starts),
                _joined(stems, numbers, starts),
                _joined(forms, *_distinct(numbers, starts)),
            )
        )

    def _reset(self) -> None:
        self._tokens = pa.array([], _TEXT)
        self._terms = [self._tokens] * 3

    def _numbers(self, tokens: pa.Array) -> np.ndarray:
        """Each token's place in the vocabulary, to whose end the new ones are added."""
        known = len(self._tokens)
        encoded = pa.concat_arrays([self._tokens, tokens]).dictionary_encode()
        self._tokens = encoded.dictionary
        analyse = Analyzer(self._stemming).__getitem__
        if new := list(map(analyse, self._tokens[known:].to_pylist())):
            self._terms = [
                pa.concat_arrays([terms, pa.array([each[column] for each in new], _TEXT)])
                for column, terms in enumerate(self._terms)
            ]
        numbers: np.ndarray = encoded.indices.to_numpy()
        return numbers[known:]


def _joined(terms: pa.Array, numbers: np.ndarray, starts: np.ndarray) -> list[str]:
    texts: list[str] = pc.binary_join(
        pa.ListArray.from_arrays(starts, terms.take(numbers)), _SPACE
    ).to_pylist()
    return texts


def _distinct(numbers: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same lists, each without its repeats."""
    lists = np.arange(len(starts), dtype=np.int64) << 32
    pairs = np.sort(np.repeat(lists[:-1], np.diff(starts)) | numbers)
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    return pairs & 0xFFFFFFFF, np.searchsorted(pairs, lists).astype(np.int32)
