"""The terms of many texts at once, as `words` would give them one by one, in far less time.

Arrow splits the texts and joins their terms. Python sees only the distinct tokens of a batch.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from archiver.search.analysis.stemming import stems_of
from archiver.search.analysis.words import fold_all, words_by_line

_TEXT = pa.large_string()
_SPACE, _NEWLINE = pa.scalar(" ", _TEXT), pa.scalar("\n", _TEXT)
#: For `bytes.translate`: ASCII letters to lower case, and ASCII punctuation to spaces.
_ASCII = bytes(
    c if c > 127 else ord(chr(c).lower() if chr(c).isalnum() else " ") for c in range(256)
)
#: Each batch reads its language's known words once, so more would cost more than they save.
_MAX_KNOWN = 60_000


class AnalyzedText(NamedTuple):
    """The analyses of a text, each as terms with spaces between."""

    folded: str
    stems: str
    #: Terms for `IndexField.SPELLINGS`.
    spellings: str


class Vocabulary:
    """The words seen so far in one language's texts, with their folded forms and their stems."""

    def __init__(self, stemming: str) -> None:
        self._stemming = stemming
        self._reset()

    def terms(self, texts: Sequence[str]) -> list[AnalyzedText]:
        if len(self._words) > _MAX_KNOWN:
            self._reset()
        tokens = pc.ascii_split_whitespace(_without_punctuation(texts))
        distinct = tokens.values.dictionary_encode()
        # Nearly every token is one word. The others have dashes or quotes, or are not spaced.
        lines = pc.binary_join(_lists([0, len(distinct.dictionary)], distinct.dictionary), _NEWLINE)
        found = pc.split_pattern(pa.array([words_by_line(lines[0].as_py())], _TEXT), "\n").values
        by_token = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(found))
        known = self._numbers(by_token.values)
        in_order = _lists(by_token.offsets, known).take(distinct.indices)
        numbers = in_order.values.to_numpy()
        starts = in_order.offsets.to_numpy()[tokens.offsets.to_numpy()]
        return list(
            map(
                AnalyzedText,
                _joined(self._folded, numbers, starts),
                _joined(self._stems, numbers, starts),
                self._spellings(np.unique(known.to_numpy()), numbers, starts),
            )
        )

    def _reset(self) -> None:
        self._words = self._folded = self._stems = pa.array([], _TEXT)

    def _numbers(self, found: pa.Array) -> pa.Array:
        """Each word's place in the vocabulary, to whose end the new ones are added."""
        known = len(self._words)
        encoded = pa.concat_arrays([self._words, found]).dictionary_encode()
        self._words = encoded.dictionary
        new = self._words[known:].to_pylist()
        self._folded = pa.concat_arrays([self._folded, pa.array(fold_all(new), _TEXT)])
        self._stems = pa.concat_arrays(
            [self._stems, pa.array(stems_of(self._stemming, new), _TEXT)]
        )
        return encoded.indices[known:]

    def _spellings(self, used: np.ndarray, numbers: np.ndarray, starts: np.ndarray) -> list[str]:
        """A plain word gets a term wherever any text of the batch has it with an accent."""
        spelled, folded = self._words.take(used), self._folded.take(used)
        is_listed = pc.is_in(folded, folded.filter(pc.not_equal(spelled, folded)))
        terms = pc.binary_join_element_wise(
            folded.filter(is_listed), spelled.filter(is_listed), pa.scalar("|", _TEXT)
        )
        places = np.full(len(self._words), -1, np.int32)
        places[used[is_listed.to_numpy(zero_copy_only=False)]] = np.arange(len(terms))
        kept = np.flatnonzero(places[numbers] >= 0)
        return _joined(terms, places[numbers[kept]], np.searchsorted(kept, starts).astype(np.int32))


def _without_punctuation(texts: Sequence[str]) -> pa.Array:
    _, offsets, data = pa.array(texts, _TEXT).buffers()
    translated = pa.py_buffer(data.to_pybytes().translate(_ASCII))
    return pa.Array.from_buffers(_TEXT, len(texts), [None, offsets, translated])


def _lists(starts: Sequence[int] | np.ndarray, values: pa.Array) -> pa.ListArray:
    return pa.ListArray.from_arrays(starts, values)


def _joined(terms: pa.Array, numbers: np.ndarray, starts: np.ndarray) -> list[str]:
    texts: list[str] = pc.binary_join(_lists(starts, terms.take(numbers)), _SPACE).to_pylist()
    return texts
