"""The crawl limits that a crawl's own figures suggest."""

import json
import re
from dataclasses import dataclass

from archiver.settings.crawling import CrawlSettings
from archiver.tables import Connection
from archiver.tables.query import literal
from archiver.translation import N_
from reports.common.queries import Bins, count_values

DEFINITION = N_(
    "Each limit is the first of 1, 2, 5, 10, 20… that is at least twice what 99.9%% of the "
    "crawl's sites, or of its contents of that type, stay within; and never under 1,000 pages or "
    "1 MB. Other types keep their present limits."
)
_COVERED, _MARGIN = 0.999, 2
_MIN_PAGES, _MIN_BYTES = 1000, 1_000_000
_MAX_TYPES = 8
_MEDIA_TYPE = r"[a-z]+/[a-z0-9.+_-]+"
_ROUND = [step * 10**power for power in range(3, 13) for step in (1, 2, 5)]


@dataclass(frozen=True, slots=True)
class SuggestedLimit:
    """One suggested limit, and its effect on the measured crawl."""

    value: int
    #: How many items it was computed from, and how many of them exceed it.
    measured: int
    exceeding: int


@dataclass(frozen=True, slots=True)
class SuggestedLimits:
    """The suggested page budget and body size limits."""

    pages: SuggestedLimit
    #: By media type.
    sizes: dict[str, SuggestedLimit]

    def settings(self, current: CrawlSettings) -> dict[str, object]:
        suggested = {kind: limit.value for kind, limit in self.sizes.items()}
        kept = {kind: most for kind, most in current.max_bytes.items() if kind not in suggested}
        return {"max_pages_per_site": self.pages.value, "max_bytes": suggested | kept}

    def toml(self, current: CrawlSettings) -> str:
        sizes = self.settings(current)["max_bytes"]
        assert isinstance(sizes, dict)
        pairs = ", ".join(f"{json.dumps(kind)} = {most:_}" for kind, most in sizes.items())
        return f"[crawl]\nmax_pages_per_site = {self.pages.value:_}\nmax_bytes = {{{pairs}}}"


def suggest(db: Connection) -> SuggestedLimits:
    """From the views `sites` and `contents`, which must not be empty."""
    declared = count_values(db, "SELECT declared_type FROM contents WHERE size NOT NULL")
    kinds = [kind for kind in declared if re.fullmatch(_MEDIA_TYPE, kind)][:_MAX_TYPES]
    sizes = "SELECT size FROM contents WHERE size NOT NULL AND declared_type = "
    return SuggestedLimits(
        _limit(db, "SELECT contents FROM sites", _MIN_PAGES),
        {kind: _limit(db, sizes + literal(kind), _MIN_BYTES) for kind in kinds},
    )


def _limit(db: Connection, values: str, minimum: int) -> SuggestedLimit:
    candidates = [limit for limit in _ROUND if limit >= minimum]
    ends = sorted({*candidates, *(limit // _MARGIN for limit in candidates)})
    counts = list(count_values(db, values, Bins(ends, [*map(str, ends), "more"])).values())
    within = {end: sum(counts[: number + 1]) for number, end in enumerate(ends)}
    measured = sum(counts)
    enough = (limit for limit in candidates if within[limit // _MARGIN] >= _COVERED * measured)
    value = next(enough, candidates[-1])
    return SuggestedLimit(value, measured, measured - within[value])
