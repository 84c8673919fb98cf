"""The parts of a report, independent of its output format."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

from archiver.cli.output import byte_size
from archiver.model.dates import Period
from archiver.translation import current_language, ngettext, use_language
from archiver.translation.language import Language

NO_VALUE = "–"


class Unit(Enum):
    """The kind of a value, which decides how it is formatted."""

    TEXT = auto()
    #: A host name or a URL. A published page withholds those that an access rule covers.
    ADDRESS = auto()
    COUNT = auto()
    NUMBER = auto()
    SHARE = auto()
    BYTES = auto()
    DAYS = auto()

    @property
    def is_text(self) -> bool:
        return self in (Unit.TEXT, Unit.ADDRESS)

    def show(self, value: Any) -> str:
        """Format a value for display."""
        if value is None:
            return NO_VALUE
        numerals = current_language().numerals
        match self:
            case Unit.COUNT:
                return numerals(f"{value:,.0f}")
            case Unit.NUMBER:
                return numerals(_number(value))
            case Unit.SHARE:
                pattern = current_language().locale.percent_formats[None]
                return f"{pattern.prefix[0]}{numerals(_percent(value))}{pattern.suffix[0]}"
            case Unit.BYTES:
                return numerals(byte_size(value))
            case Unit.DAYS:
                days = _number(value)
                whole = 1 if days == "1" else max(2, round(value))
                return ngettext("%(count)s day", "%(count)s days", whole, count=numerals(days))
        return str(value)


def _number(value: float) -> str:
    """Three significant digits, or the whole number if it has more."""
    if abs(value) >= 100 or not value:
        return f"{value:,.0f}"
    places = min(8, 2 - math.floor(math.log10(abs(value))))
    return f"{value:.{places}f}".rstrip("0").rstrip(".")


def _percent(share: float) -> str:
    # Rounding must not show a small share as 0%, or a large one as 100%.
    if 0 < share < 0.0005:
        return "<0.1"
    if 0.9995 <= share < 1:
        return ">99.9"
    return f"{share * 100:.1f}".removesuffix(".0")


@dataclass(frozen=True, slots=True)
class Figure:
    """A value with a unit of its own, for a table whose rows hold different things."""

    value: Any
    unit: Unit

    def __str__(self) -> str:
        return self.unit.show(self.value)


@dataclass(frozen=True, slots=True)
class ReportTable:
    """A table of values, with a heading and a unit for each column."""

    #: Each heading, with the unit of the values under it.
    columns: Sequence[tuple[str, Unit]]
    rows: Sequence[Sequence[Any]]

    @property
    def headings(self) -> list[str]:
        return [heading for heading, _ in self.columns]

    def figures(self, most: int | None = None) -> Iterator[list[Figure]]:
        return (
            [
                cell if isinstance(cell, Figure) else Figure(cell, unit)
                for cell, (_, unit) in zip(row, self.columns, strict=True)
            ]
            for row in self.rows[:most]
        )


class ChartType(Enum):
    """How a series is drawn."""

    #: Vertical bars, for ordered bins.
    COLUMNS = auto()
    #: Horizontal bars, for categories.
    BARS = auto()
    #: Horizontal stacked bars.
    STACKS = auto()
    LINE = auto()
    POINTS = auto()


@dataclass(frozen=True, slots=True)
class ChartSeries:
    """One labelled series of values in a chart."""

    label: str
    #: Category names, or numbers.
    x: Sequence[Any]
    y: Sequence[float | None]
    mark: ChartType
    #: Drawn in grey: the study's figures, or what is not known.
    muted: bool = False
    #: For points: the upper bound of each value.
    upper: Sequence[float | None] = ()


@dataclass(frozen=True, slots=True)
class Chart:
    """A chart's data. It must name no site, since a name in an image cannot be withheld."""

    series: Sequence[ChartSeries]
    x_label: str
    y_label: str
    unit: Unit = Unit.SHARE
    logarithmic_x: bool = False


@dataclass(frozen=True, slots=True)
class ScreenshotPair:
    """A page's screenshots at capture and in replay, as data URLs. Either may be lacking."""

    url: str
    captured: str | None
    replayed: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Exhibit:
    """One item of a report: a finding, its definition, a table and perhaps a chart."""

    #: Its anchor in the page, and the name of its CSV file.
    name: str
    title: str
    #: One sentence. Like a chart, it names no site.
    finding: str
    definition: str
    table: ReportTable
    chart: Chart | None = None
    #: Left out of a published page: they may show anything that an access rule hides.
    screenshots: Sequence[ScreenshotPair] = ()
    #: How many of its rows a page shows; None for all.
    page_rows: int | None = None
    #: Text for the reader to copy, such as settings.
    listing: str | None = None
    #: Whether the terminal's summary shows it, and how many of its rows; None for all.
    in_summary: bool = False
    summary_rows: int | None = 30


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """A complete report, ready to be rendered as text, CSV, JSON or HTML."""

    kind: str
    #: What it is published as. A later report with this name replaces it.
    name: str
    title: str
    #: When the captures that it covers were made.
    period: Period
    #: The crawl or series that it is about.
    subject: str
    #: What it covers, in a line.
    coverage: str
    #: The few figures at the top.
    headlines: dict[str, Figure]
    #: What a reader must know before trusting the figures.
    notes: Sequence[str]
    sections: dict[str, list[Exhibit]]
    #: What `--json` writes. Its keys and texts are those of the report in English.
    values: dict[str, Any]
    credit: str | None = None
    #: The names of the crawls that it describes. It is published only if none of them is hidden.
    crawls: Sequence[str] = ()
    _build: "Callable[[], Report] | None" = field(default=None, repr=False, compare=False)

    @staticmethod
    def translatable(build: "Callable[[], Report]") -> "Report":
        """`build` puts finished measurements into words, so no language needs them made again."""
        return replace(build(), _build=build)

    def in_language(self, language: Language) -> "Report":
        with use_language(language):
            return Report.translatable(self._build) if self._build else self

    @property
    def exhibits(self) -> list[Exhibit]:
        return [exhibit for section in self.sections.values() for exhibit in section]


def ratio(part: float | None, whole: float | None) -> float | None:
    """`part / whole`, or None if `part` is unknown or `whole` is zero."""
    return None if part is None or not whole else part / whole
