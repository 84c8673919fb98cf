"""Counting pages, where an engine counts only versions: totals and facets."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from archiver.search.backends.clauses import EVERYTHING, Clause, OneOf, both, one_of
from archiver.search.backends.fields import PARTITION_DEPTH, ROOT_PARTITION, YEARS, IndexField
from archiver.search.backends.snapshot import IndexSnapshot, TopMatches
from archiver.search.query import media
from archiver.search.query.capture_range import ALWAYS, CaptureRange
from archiver.search.query.request import TrendInterval
from archiver.search.query.version import PageVersion, language_code
from archiver.search.ranking.plan import QueryPlan
from archiver.search.results.types import FacetCount, Facets

#: With more matching versions than this, a page of results counts a sample of them.
SAMPLE = 5000
_PARTITION_SIZE = 50_000
_FACET_VALUES = 10
_FACET_COLUMNS = (
    IndexField.PAGE,
    IndexField.STAMP,
    IndexField.YEARS,
    IndexField.SITE,
    IndexField.TYPE,
    IndexField.LANGUAGE,
)
_PROBE_DEPTH = 4
_DIGITS = {TrendInterval.YEAR: 4, TrendInterval.MONTH: 6, TrendInterval.DAY: 8}


def _depth(versions: int, size: int) -> int:
    return next((d for d in range(PARTITION_DEPTH) if versions <= size * 4**d), PARTITION_DEPTH)


def in_partitions(clause: Clause, versions: int, size: int = _PARTITION_SIZE) -> Iterator[Clause]:
    """The clause in parts that match about `size` of its `versions` at most, and share no page."""
    for digits in product("0123", repeat=_depth(versions, size)):
        partition = OneOf(IndexField.PARTITIONS, [ROOT_PARTITION + "".join(digits)])
        yield both(partition, clause) if digits else clause


def count_pages(snapshot: IndexSnapshot, clause: Clause) -> int:
    """Exactly, and in bounded memory."""
    versions = snapshot.count(clause)
    if versions < 2:
        return versions
    return sum(map(snapshot.pages, in_partitions(clause, versions)))


def _first_partition(depth: int) -> Clause:
    return OneOf(IndexField.PARTITIONS, [ROOT_PARTITION + "0" * depth]) if depth else EVERYTHING


def _rough_count(snapshot: IndexSnapshot, clause: Clause, size: int) -> int:
    """How many versions match. Estimated if a small partition shows far more than `size`."""
    (pages,) = snapshot.columns(both(_first_partition(_PROBE_DEPTH), clause), [IndexField.PAGE])
    scale: int = 4**_PROBE_DEPTH
    return len(pages) * scale if len(set(pages)) * scale > 2 * size else snapshot.count(clause)


@dataclass(frozen=True, slots=True)
class PageSample:
    """A random sample of the matching pages: one in `scale`."""

    snapshot: IndexSnapshot
    partition: Clause
    scale: int
    #: How many are in the partition.
    pages: int
    #: The facet columns of each version in the partition, if they were asked for.
    columns: Sequence[list[int]] = ()

    @classmethod
    def of(
        cls,
        snapshot: IndexSnapshot,
        clause: Clause,
        size: int = SAMPLE,
        *,
        facets: bool = False,
        top: TopMatches | None = None,
    ) -> "PageSample":
        """`top` is what is already known of the clause's matches."""
        if top and len(top.matches) == top.versions and not facets:
            return cls(snapshot, EVERYTHING, 1, len({match.page for match in top.matches}))
        depth = _depth(top.versions if top else _rough_count(snapshot, clause, size), size)
        while True:
            sample = both(_first_partition(depth), clause)
            columns = snapshot.columns(sample, _FACET_COLUMNS) if facets else []
            pages = len(set(columns[0])) if facets else snapshot.pages(sample)
            # A few pages with many versions each would make a poor sample.
            if not depth or pages >= size // 100:
                return cls(snapshot, _first_partition(depth), 4**depth, pages, columns)
            depth -= 1

    @property
    def total(self) -> int:
        return self.pages * self.scale

    def facets(self, plan: QueryPlan) -> Facets:
        pages, stamps, years, *columns = self.columns
        sites, types, languages = (_commonest(pages, column) for column in columns)
        names = self._site_names([stamps[columns[0].index(site)] for site, _ in sites])
        return Facets(
            years=self._facet_counts(self._years(plan, pages, years)),
            sites=self._facet_counts((names.get(site, ""), count) for site, count in sites),
            types=self._facet_counts((media.NAMES[kind], count) for kind, count in types),
            languages=self._facet_counts((language_code(code), count) for code, count in languages),
        )

    def _years(
        self, plan: QueryPlan, pages: list[int], years: list[int]
    ) -> Iterator[tuple[str, int]]:
        joined: dict[int, int] = defaultdict(int)
        for page, bits in zip(pages, years, strict=True):
            joined[page] |= bits
        patterns = Counter(joined.values())
        for year in periods(self.snapshot, plan.window, TrendInterval.YEAR):
            window = plan.window.during(year)
            # The bits ignore crawls, rules and parts of a year.
            if (
                int(year) in YEARS
                and window == ALWAYS.during(year)
                and plan.visible.hides_only_whole_versions(window)
            ):
                bit = 1 << int(year) - YEARS.start
                yield year, sum(count for bits, count in patterns.items() if bits & bit)
            else:
                yield year, self.snapshot.pages(both(self.partition, plan.during(window)))

    def _facet_counts(self, counts: Iterable[tuple[str, int]]) -> tuple[FacetCount, ...]:
        return tuple(
            FacetCount(value, count * self.scale) for value, count in counts if value and count
        )

    def _site_names(self, stamps: list[int]) -> dict[int, str]:
        matches = list(self.snapshot.ranked(one_of(IndexField.STAMP, stamps), len(stamps) + 1))
        names = [PageVersion.decode(record).site for record, _ in self.snapshot.load(matches)]
        return {match.site: name for match, name in zip(matches, names, strict=True)}


def _commonest(pages: list[int], values: list[int]) -> list[tuple[int, int]]:
    counts = Counter(value for _, value in set(zip(pages, values, strict=True)))
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:_FACET_VALUES]


def periods(snapshot: IndexSnapshot, window: CaptureRange, interval: TrendInterval) -> list[str]:
    """The periods in the window that have any capture, hidden or not."""
    first, last = f"{window.first:014}"[:8], f"{window.last:014}"[:8]
    digits, days = _DIGITS[interval], snapshot.labels(IndexField.DAYS)
    return sorted({day[:digits] for day in days if first <= day <= last})
