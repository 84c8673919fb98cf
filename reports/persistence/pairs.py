"""What persisted from each crawl to each later one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import pyarrow as pa

from archiver.tables import Connection
from reports.common.model import ratio
from reports.persistence.losses import LossCause, missing_from
from reports.persistence.series import SeriesCrawl, crawl_sets


@dataclass(frozen=True, slots=True, kw_only=True)
class CrawlPair:
    """How much of an earlier crawl persists in a later one."""

    earlier: SeriesCrawl
    later: SeriesCrawl
    #: The share of the earlier URLs that are contents in the later crawl, scheme ignored.
    urls: float
    #: The same, with those whose state is unknown counted as alive.
    urls_upper: float
    sites: float
    sites_upper: float
    #: The share of the earlier digests that are in the later crawl, at any URL.
    contents: float
    #: The share of those digests that are still at one of their URLs.
    same_url: float | None
    #: The share of the persisting URLs with one digest in both crawls and all between.
    unchanged: float | None
    #: How many of the earlier URLs are missing, by cause.
    missing: dict[LossCause, int]
    #: The shares of urls, sites and contents, leaving out what a challenge or a rate limit kept
    #: the later crawl from. The models are fitted to these.
    judged: dict[str, float | None]

    @property
    def days(self) -> float:
        return self.earlier.days_to(self.later)

    @property
    def causes(self) -> dict[LossCause, float | None]:
        """As shares of the missing URLs."""
        total = sum(self.missing.values())
        return {cause: ratio(count, total) for cause, count in self.missing.items()}

    @property
    def ends(self) -> dict[str, Any]:
        return {"from": self.earlier.name, "to": self.later.name, "days": self.days}

    @property
    def values(self) -> dict[str, Any]:
        """As JSON."""
        names = ("urls", "urls_upper", "sites", "sites_upper", "contents", "same_url", "unchanged")
        judged = {f"{kind}_judged": share for kind, share in self.judged.items()}
        return self.ends | {name: getattr(self, name) for name in names} | judged


def compare(db: Connection, members: Sequence[SeriesCrawl]) -> list[CrawlPair]:
    """Every pair whose later crawl is complete. It reads the views of `materialize_presence`."""
    ends = [(earlier, later) for earlier, later in combinations(members, 2) if later.is_complete]
    if not ends:
        return []
    urls, sites, digests = (crawl_sets(db, view) for view in ("urls", "sites", "digests"))
    missing = {later.number: missing_from(db, later) for later in members[1:] if later.is_complete}
    in_place, unchanged = _count_unchanged(db, members, ends)
    pairs = []
    for number, (earlier, later) in enumerate(ends):
        first, both = earlier.bit, earlier.bit | later.bit
        lost = missing[later.number]
        lost_urls, lost_sites = lost.urls, lost.sites
        judged = {
            kind: ratio(
                _count(sets, both),
                _count(sets, first) - _count(lost.withheld[kind], first),
            )
            for kind, sets in {"urls": urls, "sites": sites, "contents": digests}.items()
        }
        pairs.append(
            CrawlPair(
                earlier=earlier,
                later=later,
                urls=_count(urls, both) / _count(urls, first),
                urls_upper=(_count(urls, both) + _count(lost_urls[LossCause.UNKNOWN], first))
                / _count(urls, first),
                sites=_count(sites, both) / _count(sites, first),
                sites_upper=1
                - _count(lost_sites[LossCause.SITE_GONE], first) / _count(sites, first),
                contents=_count(digests, both) / _count(digests, first),
                same_url=ratio(_count(in_place, 1 << number), _count(digests, both)),
                unchanged=ratio(_count(unchanged, 1 << number), _count(urls, both)),
                missing={cause: _count(sets, first) for cause, sets in lost_urls.items()},
                judged=judged,
            )
        )
    return pairs


def _count(sets: Counter[int], wanted: int) -> int:
    """How many items have all of these bits."""
    return sum(count for bits, count in sets.items() if bits & wanted == wanted)


def _count_unchanged(
    db: Connection, members: Sequence[SeriesCrawl], ends: Sequence[tuple[SeriesCrawl, SeriesCrawl]]
) -> tuple[Counter[int], Counter[int]]:
    """Digests that stayed at a URL, and URLs that kept a digest, by their sets of pairs."""
    columns = {
        "number": range(len(ends)),
        "ends": [earlier.bit | later.bit for earlier, later in ends],
        "span": [2 * later.bit - earlier.bit for earlier, later in ends],
    }
    db.register("pairs", pa.table(columns))
    complete = sum(member.bit for member in members if member.is_complete)
    lasting = "(FROM versions WHERE bit_count(crawls) > 1)"
    # A crawl that is incomplete and lacks a URL does not show that the URL changed.
    breaks = f"""(
        SELECT address, version.crawls, (urls.crawls | {complete}) & ~version.crawls AS breaks
        FROM {lasting} AS version JOIN urls USING (address)
    )"""
    return (
        crawl_sets(db, _pairs_by("digest", f"(SELECT digest, crawls, 0 AS breaks FROM {lasting})")),
        crawl_sets(db, _pairs_by("address", breaks)),
    )


def _pairs_by(key: str, versions: str) -> str:
    """For each key, the pairs that one of its versions spans from end to end, with no break."""
    return f"""(
        SELECT bit_or(spanned) AS crawls FROM {versions} JOIN (
            SELECT crawls, breaks, bit_or(1::HUGEINT << number) AS spanned
            FROM (SELECT DISTINCT crawls, breaks FROM {versions}), pairs
            WHERE crawls & ends = ends AND breaks & span = 0 GROUP BY crawls, breaks
        ) USING (crawls, breaks) GROUP BY {key}
    )"""
