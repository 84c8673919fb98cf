"""What changed between two texts: by paragraph, then by word within a reworded paragraph."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby

from rapidfuzz.distance import Indel, Levenshtein

#: Alignment takes time by the product of the lengths, so only this much of each text is compared.
MOST_CHARACTERS = 300_000
MOST_PARAGRAPHS = 10_000
_CONTEXT = 1
_LOOKAHEAD = 8
_LEAST_LIKENESS = 0.5


class DiffKind(StrEnum):
    SAME = "same"
    REMOVED = "removed"
    ADDED = "added"


@dataclass(frozen=True, slots=True)
class DiffSpan:
    change: DiffKind
    text: str


Paragraph = list[DiffSpan]


@dataclass(frozen=True, slots=True)
class DiffPassage:
    paragraphs: list[Paragraph]
    #: It is unchanged, and not next to a change.
    is_folded: bool


@dataclass(frozen=True, slots=True)
class TextDiff:
    paragraphs: list[Paragraph]
    is_cut: bool

    @classmethod
    def between(cls, old: str, new: str) -> "TextDiff":
        sides = [_paragraphs(text[:MOST_CHARACTERS]) for text in (old, new)]
        is_cut = max(len(old), len(new)) > MOST_CHARACTERS or max(map(len, sides)) > MOST_PARAGRAPHS
        return cls(list(_compare(*(side[:MOST_PARAGRAPHS] for side in sides))), is_cut)

    def words(self, change: str) -> int:
        pieces = (piece for paragraph in self.paragraphs for piece in paragraph)
        return sum(len(piece.text.split()) for piece in pieces if piece.change == change)

    def passages(self) -> Iterator[DiffPassage]:
        shown = {
            near
            for index, paragraph in enumerate(self.paragraphs)
            if any(piece.change is not DiffKind.SAME for piece in paragraph)
            for near in range(index - _CONTEXT, index + _CONTEXT + 1)
        }
        for is_shown, run in groupby(enumerate(self.paragraphs), lambda pair: pair[0] in shown):
            paragraphs = [paragraph for _, paragraph in run]
            yield DiffPassage(paragraphs, is_folded=not is_shown and len(paragraphs) > 2)


def _paragraphs(text: str) -> list[str]:
    return [" ".join(words) for line in text.splitlines() if (words := line.split())]


def _compare(old: Sequence[str], new: Sequence[str]) -> Iterator[Paragraph]:
    for same, run in groupby(Indel.opcodes(old, new), lambda step: step.tag == "equal"):
        steps = list(run)
        before = old[steps[0].src_start : steps[-1].src_end]
        if same:
            yield from _whole(DiffKind.SAME, before)
        else:
            yield from _pair_off(before, new[steps[0].dest_start : steps[-1].dest_end])


def _pair_off(old: Sequence[str], new: Sequence[str]) -> Iterator[Paragraph]:
    """Tell the paragraphs that were reworded from those that came or went whole."""
    done = 0
    for paragraph in old:
        words = paragraph.split()
        for index, candidate in enumerate(new[done : done + _LOOKAHEAD], done):
            if Indel.normalized_similarity(words, candidate.split()) >= _LEAST_LIKENESS:
                yield from _whole(DiffKind.ADDED, new[done:index])
                yield list(_reword(words, candidate.split()))
                done = index + 1
                break
        else:
            yield [DiffSpan(DiffKind.REMOVED, paragraph)]
    yield from _whole(DiffKind.ADDED, new[done:])


def _reword(old: Sequence[str], new: Sequence[str]) -> Iterator[DiffSpan]:
    # Unlike Indel's, Levenshtein's alignment needs little memory for a very long paragraph.
    for same, run in groupby(Levenshtein.opcodes(old, new), lambda step: step.tag == "equal"):
        steps = list(run)
        if before := old[steps[0].src_start : steps[-1].src_end]:
            yield DiffSpan(DiffKind.SAME if same else DiffKind.REMOVED, " ".join(before))
        if not same and (after := new[steps[0].dest_start : steps[-1].dest_end]):
            yield DiffSpan(DiffKind.ADDED, " ".join(after))


def _whole(change: DiffKind, paragraphs: Sequence[str]) -> Iterator[Paragraph]:
    return ([DiffSpan(change, paragraph)] for paragraph in paragraphs)
