"""What changed between two texts: by paragraph, then by word within a reworded paragraph."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby

from rapidfuzz.distance import Indel, Levenshtein

#: Alignment takes quadratic time, so only this much of each text is compared.
MAX_CHARACTERS = 300_000
MAX_PARAGRAPHS = 10_000
_CONTEXT = 1
_LOOKAHEAD = 8
_MIN_SIMILARITY = 0.5


class DiffKind(StrEnum):
    """Whether text is in both versions, only the old or only the new."""

    SAME = "same"
    REMOVED = "removed"
    ADDED = "added"


@dataclass(frozen=True, slots=True)
class DiffSpan:
    """A run of words with one kind of change."""

    change: DiffKind
    text: str


Paragraph = list[DiffSpan]


@dataclass(frozen=True, slots=True)
class DiffPassage:
    """Consecutive paragraphs that are shown or folded together."""

    paragraphs: list[Paragraph]
    #: It is unchanged, and not next to a change.
    is_folded: bool


@dataclass(frozen=True, slots=True)
class TextDiff:
    """The differences between two texts. `is_cut` if only their starts were compared."""

    paragraphs: list[Paragraph]
    is_cut: bool

    @classmethod
    def between(cls, old: str, new: str) -> "TextDiff":
        sides = [_paragraphs(text[:MAX_CHARACTERS]) for text in (old, new)]
        is_cut = max(len(old), len(new)) > MAX_CHARACTERS or max(map(len, sides)) > MAX_PARAGRAPHS
        return cls(list(_compare(*(side[:MAX_PARAGRAPHS] for side in sides))), is_cut)

    def words(self, change: str) -> int:
        spans = (span for paragraph in self.paragraphs for span in paragraph)
        return sum(len(span.text.split()) for span in spans if span.change == change)

    def passages(self) -> Iterator[DiffPassage]:
        shown = {
            near
            for index, paragraph in enumerate(self.paragraphs)
            if any(span.change is not DiffKind.SAME for span in paragraph)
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
            yield from _unsplit(DiffKind.SAME, before)
        else:
            yield from _match_paragraphs(before, new[steps[0].dest_start : steps[-1].dest_end])


def _match_paragraphs(old: Sequence[str], new: Sequence[str]) -> Iterator[Paragraph]:
    """Match reworded paragraphs. The rest were added or removed whole."""
    done = 0
    for paragraph in old:
        words = paragraph.split()
        for index, candidate in enumerate(new[done : done + _LOOKAHEAD], done):
            if Indel.normalized_similarity(words, candidate.split()) >= _MIN_SIMILARITY:
                yield from _unsplit(DiffKind.ADDED, new[done:index])
                yield list(_compare_words(words, candidate.split()))
                done = index + 1
                break
        else:
            yield [DiffSpan(DiffKind.REMOVED, paragraph)]
    yield from _unsplit(DiffKind.ADDED, new[done:])


def _compare_words(old: Sequence[str], new: Sequence[str]) -> Iterator[DiffSpan]:
    # Unlike Indel's, Levenshtein's alignment needs little memory for a very long paragraph.
    for same, run in groupby(Levenshtein.opcodes(old, new), lambda step: step.tag == "equal"):
        steps = list(run)
        if before := old[steps[0].src_start : steps[-1].src_end]:
            yield DiffSpan(DiffKind.SAME if same else DiffKind.REMOVED, " ".join(before))
        if not same and (after := new[steps[0].dest_start : steps[-1].dest_end]):
            yield DiffSpan(DiffKind.ADDED, " ".join(after))


def _unsplit(change: DiffKind, paragraphs: Sequence[str]) -> Iterator[Paragraph]:
    return ([DiffSpan(change, paragraph)] for paragraph in paragraphs)
