"""A report as an XLSX spreadsheet: a sheet that describes it, then a sheet for each table."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter

from archiver.cli.output import plain
from archiver.errors import UsageError
from archiver.translation import _
from reports.common.model import Exhibit, Figure, Report, Unit

#: Excel's limits.
_MAX_ROWS, _MAX_NAME = 1_048_575, 31
_NOT_IN_NAME = re.compile(r"[\\/*?:\[\]']")
_NOT_IN_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")
_FORMATS = {
    Unit.COUNT: "#,##0",
    Unit.NUMBER: "#,##0.0##",
    Unit.SHARE: "0.0%",
    Unit.BYTES: '#,##0" B"',
    Unit.DAYS: "#,##0.0",
}
_BOLD, _WRAPPED = Font(bold=True), Alignment(wrap_text=True, vertical="top")
_MIN_WIDTH, _MAX_WIDTH = 12, 70


def save_workbook(report: Report, path: Path) -> None:
    """Numbers are not rounded, and a value that is not known is an empty cell."""
    for exhibit in report.exhibits:
        if len(exhibit.table.rows) > _MAX_ROWS:
            raise UsageError(
                f"The table {exhibit.name} has more than the {_MAX_ROWS:,} rows that a sheet "
                "holds. Write it with --csv DIR."
            )
    book = Workbook(write_only=True)
    _describe(_sheet(book, _("About"), (40, _MAX_WIDTH, _MAX_WIDTH)), report)
    for exhibit in report.exhibits:
        sheet = _sheet(book, exhibit.title, _widths(exhibit))
        sheet.freeze_panes = "A2"
        sheet.append([_text(sheet, heading, _BOLD) for heading in exhibit.table.headings])
        for row in exhibit.table.figures():
            sheet.append([_cell(sheet, figure) for figure in row])
    book.save(path)


def _describe(sheet: Any, report: Report) -> None:
    rows: list[Sequence[str]] = [(f"{report.title}: {report.subject}", report.coverage)]
    rows += [("", note) for note in (*report.notes, report.credit) if note]
    rows += [(each.title, each.finding, each.definition) for each in report.exhibits]
    for first, *others in rows:
        sheet.append([_text(sheet, first, _BOLD), *(_text(sheet, text) for text in others)])


def _sheet(book: Workbook, title: str, widths: Iterable[int]) -> Any:
    name = _NOT_IN_NAME.sub(" ", plain(title))
    # Room is left for the digit that openpyxl adds to a name that is taken.
    sheet = book.create_sheet(name if len(name) < _MAX_NAME else name[: _MAX_NAME - 2] + "…")
    for number, width in enumerate(widths, 1):
        sheet.column_dimensions[get_column_letter(number)].width = width
    return sheet


def _widths(exhibit: Exhibit) -> list[int]:
    rows = [exhibit.table.headings, *islice(exhibit.table.rows, 100)]
    lengths = (
        max(len(cell) if isinstance(cell, str) else 20 for cell in column)
        for column in zip(*rows, strict=True)
    )
    return [min(max(length + 2, _MIN_WIDTH), _MAX_WIDTH) for length in lengths]


def _cell(sheet: Any, figure: Figure) -> Any:
    if isinstance(figure.value, str):
        return _text(sheet, figure.value)
    cell = WriteOnlyCell(sheet, figure.value)
    cell.number_format = _FORMATS.get(figure.unit, "General")
    return cell


def _text(sheet: Any, text: str, font: Font | None = None) -> Any:
    cell = WriteOnlyCell(sheet, _NOT_IN_XML.sub(" ", plain(text)))
    # openpyxl takes `=1+1` for a formula. The prefix keeps it text when the cell is edited.
    cell.data_type, cell.quotePrefix, cell.alignment = "s", True, _WRAPPED
    if font:
        cell.font = font
    return cell
