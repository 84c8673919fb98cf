"""One ranking from several archives' rankings, by reciprocal rank fusion."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from archiver.model.tracking import without_tracking
from archiver.urls import surt_key
from replay.federation.answers import ArchiveAnswer
from replay.federation.hits import ArchiveHit

#: The usual constant. The larger it is, the more agreement counts against one high rank.
_RANK_OFFSET = 60


@dataclass(slots=True)
class FusedHit:
    """A page, with its best hit in each archive that found it."""

    #: By the archive's name, in the order of the rankings.
    sources: dict[str, ArchiveHit] = field(default_factory=dict)
    score: float = 0

    @property
    def shown(self) -> ArchiveHit:
        """The first that has all of the words, if any has."""
        return min(self.sources.values(), key=lambda hit: bool(hit.missing_words))


def fuse(rankings: Iterable[ArchiveAnswer[ArchiveHit]]) -> list[FusedHit]:
    """Ranks are used because archives' scores cannot be compared. Earlier rankings win ties."""
    pages: dict[str, FusedHit] = {}
    for ranking in rankings:
        rank = 0
        for hit in ranking.captures:
            page = pages.setdefault(surt_key(without_tracking(hit.url)), FusedHit())
            if ranking.archive not in page.sources:
                rank += 1
                page.sources[ranking.archive] = hit
                page.score += 1 / (_RANK_OFFSET + rank)
    return sorted(pages.values(), key=lambda page: (bool(page.shown.missing_words), -page.score))
