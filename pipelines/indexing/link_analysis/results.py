"""What the last link analysis found, and where its files are."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any, NamedTuple, Self

import sqlalchemy as sa

from archiver.catalog import index_state
from archiver.store import Store, layout

FOLDER = f"{layout.TABLES}link-analysis/"
#: A link's text describes the versions of its target that were seen within this time of it.
ANCHOR_DAYS = 180
#: How much of a content's SHA-256 tells the versions of one URL apart.
CONTENT_DIGITS = 16
_STATE = "link analysis"


class AnchorText(NamedTuple):
    """One text of the links to a version."""

    text: str
    #: How often it is indexed: once more each time that the sites which use it double.
    times: int
    #: As in `Anchor.sources`.
    sources: tuple[str, ...]


class AnchoredVersion(NamedTuple):
    """A version as the analysis saw it, with the timestamps of its first and last captures."""

    content: str
    first: str
    last: str
    anchors: tuple[AnchorText, ...]


@dataclass(frozen=True, slots=True)
class AnalysisLayout:
    """The partitions and file keys of one run."""

    #: Counts up, so that a run never overwrites the results that are in force.
    run: int
    #: The first URL key of each partition.
    bounds: list[str]

    @property
    def partitions(self) -> range:
        return range(len(self.bounds))

    @property
    def folder(self) -> str:
        return f"{FOLDER}{self.run}/"

    def result(self, name: str, partition: int) -> str:
        return f"{self.folder}{name}-{partition}.parquet"

    @property
    def work_folder(self) -> str:
        return f"{self.folder}work/"

    def work(self, name: str, number: int) -> str:
        """The key of a file that is deleted when the run ends."""
        return f"{self.work_folder}{name}-{number}.parquet"


@dataclass(frozen=True, slots=True, kw_only=True)
class LinkAnalysis:
    """A finished link analysis."""

    layout: AnalysisLayout
    finished: str
    captures: int
    links: int
    #: The highest and the mean PageRank, as multiples of the lowest.
    max_rank: float
    mean_rank: float
    #: The most versions that a URL has, and the most days from a URL's first capture to its last.
    max_versions: int
    max_days: int

    @classmethod
    def load(cls, connection: sa.Connection) -> Self | None:
        saved = index_state.load(connection, _STATE)
        return cls(**saved | {"layout": AnalysisLayout(**saved["layout"])}) if saved else None

    @staticmethod
    def save(connection: sa.Connection, analysis: "LinkAnalysis | None") -> None:
        index_state.save(connection, _STATE, asdict(analysis) if analysis else {})

    def ranks(self, store: Store, keys: Collection[str]) -> dict[str, float]:
        """The PageRank of those URL keys that it knew, as a multiple of the lowest."""
        return {row["urlkey"]: row["rank"] for row in self._rows(store, "ranks", keys)}

    def anchors(self, store: Store, keys: Collection[str]) -> dict[str, list[AnchoredVersion]]:
        """The versions of those URL keys that have any anchor text."""
        found = defaultdict(list)
        for row in self._rows(store, "anchors", keys):
            anchors = tuple(
                AnchorText(each["anchor"], each["times"], tuple(each["sources"]))
                for each in row["anchors"] or ()
            )
            version = AnchoredVersion(row["content"], row["first"], row["last"], anchors)
            found[row["urlkey"]].append(version)
        return found

    def _rows(self, store: Store, name: str, keys: Collection[str]) -> Iterator[dict[str, Any]]:
        from archiver.tables.reading import read_matching

        bounds = self.layout.bounds
        for partition, own in groupby(sorted(keys), lambda key: bisect_right(bounds, key) - 1):
            key = self.layout.result(name, partition)
            yield from read_matching(store, key, "urlkey", list(own)).to_pylist()
