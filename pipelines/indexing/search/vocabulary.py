"""The terms of many texts at once, as `words` would give them one by one, in far less time.

Arrow splits the texts and joins their terms. Python sees only the words that are new, and the
tokens that are not plainly one word.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from archiver.search.analysis.stemming import stems_of
from archiver.search.analysis.words import LONGEST_WORD, fold_all, words_by_line

_TEXT = pa.string()
#: For `bytes.translate`: ASCII letters to lower case, and ASCII punctuation to spaces.
_ASCII = bytes(
    code if code > 127 else ord(chr(code).lower() if chr(code).isalnum() else " ")
    for code in range(256)
)
#: Lower-case Latin, Greek and Cyrillic letters that `words` leaves as they are.
_PLAIN = "^[0-9a-zß-öø-ÿăąćčďđęěğıłńňőœřśšťůűźżžșțά-ώа-џ]*$"
#: Each batch reads its language's known words once, so more would cost more than they save.
_MAX_KNOWN = 60_000


class AnalyzedText(NamedTuple):
    """The analyses of a text, each as terms with a space after each."""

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
        encoded = tokens.values.dictionary_encode()
        numbers, starts = encoded.indices.to_numpy(), tokens.offsets.to_numpy()
        folded, stems, spellings = self._terms_of(encoded.dictionary)
        listed = np.flatnonzero(pc.binary_length(spellings).to_numpy().astype(bool)[numbers])
        columns = (
            _joined(folded, numbers, starts),
            _joined(stems, numbers, starts),
            _joined(spellings, *_distinct(numbers[listed], np.searchsorted(listed, starts))),
        )
        return list(map(AnalyzedText, *(column.to_pylist() for column in columns)))

    def _reset(self) -> None:
        self._words = self._folded = self._stems = pa.array([], _TEXT)

    def _terms_of(self, tokens: pa.Array) -> list[pa.Array]:
        """The three analyses of each of these distinct tokens."""
        by_token = _words_of(tokens)
        spelled = pc.utf8_slice_codeunits(by_token.values, 0, LONGEST_WORD)
        known = self._numbers(spelled)
        folded, stems = self._folded.take(known), self._stems.take(known)
        # A plain word gets a term wherever any text of the batch has it with an accent.
        is_listed = pc.is_in(folded, folded.filter(pc.not_equal(spelled, folded)))
        spellings = pc.if_else(is_listed, pc.binary_join_element_wise(folded, spelled, "|"), "")
        starts = by_token.offsets.to_numpy()
        return [_grouped(_spaced(terms), starts) for terms in (folded, stems, spellings)]

    def _numbers(self, found: pa.Array) -> pa.Array:
        """Each word's place in the vocabulary, to whose end the new ones are added."""
        known = len(self._words)
        encoded = pa.concat_arrays([self._words, found]).dictionary_encode()
        self._words = encoded.dictionary
        new = self._words[known:].to_pylist()
        folded, stems = fold_all(new), stems_of(self._stemming, new)
        self._folded = pa.concat_arrays([self._folded, pa.array(folded, _TEXT)])
        self._stems = pa.concat_arrays([self._stems, pa.array(stems, _TEXT)])
        return encoded.indices[known:]


def _without_punctuation(texts: Sequence[str]) -> pa.Array:
    _, offsets, data = pa.array(texts, _TEXT).buffers()
    translated = pa.py_buffer(data.to_pybytes().translate(_ASCII))
    return pa.Array.from_buffers(_TEXT, len(texts), [None, offsets, translated])


def _words_of(tokens: pa.Array) -> pa.ListArray:
    """Nearly every token is one word. The others have dashes or quotes, or are not spaced."""
    is_other = pc.invert(pc.match_substring_regex(tokens, _PLAIN))
    others = tokens.filter(is_other).to_pylist()
    lines = words_by_line("\n".join(others)).split("\n")[: len(others)]
    found = pc.replace_with_mask(tokens, is_other, pa.array(lines, _TEXT))
    return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(found))


def _spaced(terms: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(terms, ""), "", pc.binary_join_element_wise(terms, "", " "))


def _joined(terms: pa.Array, numbers: np.ndarray, starts: np.ndarray) -> pa.Array:
    return _grouped(pc.take(terms, numbers, boundscheck=False), starts)


def _grouped(terms: pa.Array, starts: np.ndarray) -> pa.Array:
    """The terms from each start to the next as one string. They already lie so in memory."""
    _, offsets, data = terms.buffers()
    edges = pa.py_buffer(np.frombuffer(offsets, np.int32)[terms.offset :][starts])
    return pa.Array.from_buffers(_TEXT, len(starts) - 1, [None, edges, data])


def _distinct(numbers: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same lists, each without its repeats."""
    lists = np.arange(len(starts), dtype=np.int64) << 32
    pairs = np.sort(np.repeat(lists[:-1], np.diff(starts)) | numbers)
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    return pairs & 0xFFFFFFFF, np.searchsorted(pairs, lists)
