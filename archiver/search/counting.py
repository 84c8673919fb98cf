"""Counting pages, where an engine counts only versions: totals, facets and trends."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product

from archiver.errors import UsageError
from archiver.search import media
from archiver.search.answers import Facets, Tally
from archiver.search.clauses import EVERYTHING, Clause, OneOf, both
from archiver.search.engine import Snapshot, days_seen
from archiver.search.fields import LOT_DEPTH, WHOLE_LOT, Field
from archiver.search.plan import Plan
from archiver.search.question import Interval
from archiver.search.version import Version, language_code
from archiver.search.visibility import Window

#: With more matching versions than this, a page of results counts a sample of them.
SAMPLE = 5000
MOST_PERIODS = 1500
_LOT_SIZE = 200_000
_FACET_VALUES = 10
_DIGITS = {Interval.YEAR: 4, Interval.MONTH: 6, Interval.DAY: 8}


def _depth(versions: int, size: int) -> int:
    return next((d for d in range(LOT_DEPTH) if versions <= size * 4**d), LOT_DEPTH)


def in_lots(clause: Clause, versions: int, size: int = _LOT_SIZE) -> Iterator[Clause]:
    """The clause in parts that match about `size` of its `versions` at most, and share no page."""
    for digits in product("0123", repeat=_depth(versions, size)):
        lot = OneOf(Field.LOTS, [WHOLE_LOT + "".join(digits)])
        yield both(lot, clause) if digits else clause


def count_pages(snapshot: Snapshot, clause: Clause) -> int:
    """Exactly, and in bounded memory."""
    versions = snapshot.count(clause)
    if versions < 2:
        return versions
    return sum(_pages(snapshot, lot) for lot in in_lots(clause, versions))


def _pages(snapshot: Snapshot, clause: Clause) -> int:
    return len(set(snapshot.columns(clause, [Field.PAGE])[0]))


@dataclass(frozen=True, slots=True)
class Sample:
    """A fair share of the pages that match: one in `scale`."""

    snapshot: Snapshot
    lot: Clause
    scale: int
    pages: int

    @classmethod
    def of(cls, snapshot: Snapshot, clause: Clause, size: int = SAMPLE) -> "Sample":
        depth = _depth(snapshot.count(clause), size)
        while True:
            lot = OneOf(Field.LOTS, [WHOLE_LOT + "0" * depth]) if depth else EVERYTHING
            pages = _pages(snapshot, both(lot, clause))
            # A few pages with many versions each would make a poor sample.
            if pages >= size // 100 or not depth:
                return cls(snapshot, lot, 4**depth, pages)
            depth -= 1

    @property
    def total(self) -> int:
        return self.pages * self.scale

    def facets(self, plan: Plan) -> Facets:
        window = plan.window
        years = [
            (year, _pages(self.snapshot, both(self.lot, plan.during(window.during(year)))))
            for year in periods(self.snapshot, window, Interval.YEAR)
        ]
        clause = both(self.lot, plan.clause)
        wanted = Field.PAGE, Field.SITE, Field.TYPE, Field.LANGUAGE
        pages, *columns = self.snapshot.columns(clause, wanted)
        sites, types, languages = (_commonest(pages, column) for column in columns)
        return Facets(
            years=self._tallies(years),
            sites=self._tallies([(self._site_name(site), count) for site, count in sites]),
            types=self._tallies([(media.NAMES[kind], count) for kind, count in types]),
            languages=self._tallies([(language_code(code), count) for code, count in languages]),
        )

    def _tallies(self, counts: Sequence[tuple[str, int]]) -> tuple[Tally, ...]:
        return tuple(Tally(value, count * self.scale) for value, count in counts if value and count)

    def _site_name(self, site: int) -> str:
        matches = islice(self.snapshot.ranked(OneOf(Field.SITE, [site]), 1), 1)
        records = self.snapshot.load(list(matches))
        return next((Version.decode(record).site for record, _ in records), "")


def _commonest(pages: list[int], values: list[int]) -> list[tuple[int, int]]:
    counts = Counter(value for _, value in set(zip(pages, values, strict=True)))
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:_FACET_VALUES]


def periods(snapshot: Snapshot, window: Window, interval: Interval) -> list[str]:
    """Those in the window in which anything was seen, hidden or not."""
    days = days_seen(snapshot)
    first, last = window.first // 10**6, window.last // 10**6
    found = sorted({day[: _DIGITS[interval]] for day in days if first <= int(day) <= last})
    if len(found) > MOST_PERIODS:
        raise UsageError(
            f"That trend has {len(found):,} {interval}s, and the limit is {MOST_PERIODS:,}. "
            "Narrow its dates, or take longer periods."
        )
    return found
