"""A report without charts: a summary for the terminal, and CSV tables."""

import textwrap
from pathlib import Path

from archiver.cli.output import plain, print_table
from archiver.translation import _
from archiver.userfiles.spreadsheet import save_csv
from reports.common.model import Exhibit, Report, Unit

_WIDTH = 100


def print_summary(report: Report) -> None:
    print(plain(f"{report.title}: {report.subject}"))
    _print_paragraph(report.coverage)
    for note in report.notes:
        _print_paragraph(_("Note: %(note)s", note=note))
    for exhibit in report.exhibits:
        if exhibit.in_summary:
            _print_exhibit(exhibit)
    if report.credit:
        print()
        _print_paragraph(report.credit)


def save_tables(report: Report, folder: Path) -> list[Path]:
    """One CSV file for each table. Numbers are not rounded, and shares run from 0 to 1."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for exhibit in report.exhibits:
        paths.append(folder / f"{report.kind}-{exhibit.name}.csv")
        rows = ([figure.value for figure in row] for row in exhibit.table.figures())
        save_csv(paths[-1], exhibit.table.headings, rows)
    return paths


def _print_exhibit(exhibit: Exhibit) -> None:
    print(f"\n{exhibit.title}")
    _print_paragraph(exhibit.finding)
    rows, most = exhibit.table.rows, exhibit.summary_rows
    if exhibit.listing:
        print(f"\n{exhibit.listing}")
    elif rows:
        print()
        print_table(exhibit.table.headings, exhibit.table.figures(most))
        if most and len(rows) > most:
            print(
                _(
                    "… and %(count)s more: add --json or --csv DIR to see all.",
                    count=Unit.COUNT.show(len(rows) - most),
                )
            )


def _print_paragraph(text: str) -> None:
    print(textwrap.fill(plain(text), _WIDTH, break_long_words=False, break_on_hyphens=False))
