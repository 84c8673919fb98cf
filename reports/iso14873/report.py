"""Builds the ISO/TR 14873 report."""

from collections.abc import Iterator, Sequence

from archiver.errors import NotArchived
from archiver.model import dates
from archiver.model.dates import Period
from archiver.model.rules import AccessFilter
from archiver.storage.storage import Storage
from archiver.tables import Table, Tables
from archiver.translation import _, ngettext
from reports.common import crawls as selection
from reports.common.model import Figure, Report, Unit
from reports.iso14873 import exhibits, statistics
from reports.iso14873.measuring import ArchiveCounter

_ALL_TIME = Period("0" * 14, "9" * 14)
_HEADLINES = ("urls", "domains", "targets", "bytes_compressed", "warc_files")


def iso14873_report(
    tables: Tables, national_tlds: Sequence[str], public: AccessFilter, year: int | None = None
) -> Report:
    """The figures of one year's captures, beside those of all up to its end; or of all years.

    `public` is the filter of a visitor who is in no reading room.
    """
    storage = tables.storage
    period = dates.parse_period(str(year)) if year else _ALL_TIME
    so_far = Period(_ALL_TIME.first, period.last)
    with tables.connect(tables=[Table.CAPTURES]) as db:
        counter = ArchiveCounter(db, storage, public, national_tlds)
        if not (years := counter.years(so_far)):
            if year and not selection.waiting_files(storage, storage.crawls()):
                raise NotArchived(f"The archive has no captures from {year} or before.")
            raise selection.nothing_indexed(storage, storage.crawls(), "The archive")
        counter.prepare()
        held = counter.figures(so_far)
        main = counter.figures(period) if year else held
        classes = counter.distributions(period)
    dated = main if main["urls"] else held

    def build() -> Report:
        periods = {_("All years"): held}
        coverage = _("The statistics of ISO/TR 14873, for all that the archive holds.")
        if year:
            periods = {
                _("In %(year)s", year=year): main,
                _("To the end of %(year)s", year=year): held,
            }
            coverage = _(
                "The statistics of ISO/TR 14873, for what was captured in %(year)s.", year=year
            )
        notes = list(_notes(storage, period if year else None))
        headlines = (each for each in statistics.COLLECTION if each.name in _HEADLINES)
        return Report(
            kind="iso14873",
            name=f"iso14873-{year or 'all'}",
            title=_("The archive in figures"),
            period=Period(dated["first_capture"], dated["last_capture"]),
            subject=str(year) if year else _("All years"),
            coverage=coverage,
            headlines={_(each.label): Figure(main[each.name], each.unit) for each in headlines},
            notes=notes,
            sections={
                _("Collection development"): [exhibits.collection(periods)],
                _("Characterization"): [exhibits.years(years), *exhibits.distributions(classes)],
                _("Usage"): [exhibits.usage(periods)],
                _("Preservation"): [exhibits.preservation(periods)],
                _("Quality"): [exhibits.indicators(periods)],
                _("Costs and other figures"): [exhibits.not_known()],
            },
            values={
                "year": year,
                **main,
                "cumulative": held,
                "distributions": {"years": years, **classes},
                "not_known": [each.name for each in statistics.NOT_KNOWN],
                "notes": notes,
            },
        )

    return Report.translatable(build)


def _notes(storage: Storage, year: Period | None) -> Iterator[str]:
    if year and year.last > dates.now():
        yield _("The year has not ended, so its figures will still grow.")
    if waiting := selection.waiting_files(storage, storage.crawls()):
        yield ngettext(
            "The counts of URLs leave out %(count)s stored file that `archiver index` has not read "
            "yet.",
            "The counts of URLs leave out %(count)s stored files that `archiver index` has not "
            "read yet.",
            waiting,
            count=Unit.COUNT.show(waiting),
        )
