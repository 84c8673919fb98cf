"""Reading a table of sites and their categories, as a spreadsheet saves it."""

import csv
import io
import logging
from pathlib import Path

from archiver.categories import tidy_path, tidy_site
from archiver.errors import ArchiverError, UsageError
from archiver.search.question import could_be_url
from archiver.textfiles import read_text

log = logging.getLogger(__name__)

_LAYOUT = "Each row needs a site and its category, then any subcategories: abola.pt,News,Sport"
_MOST_SHOWN = 10


def read_rows(path: Path) -> list[tuple[str, str]]:
    """Each (category, site). The site may be in any column, and titles may stand above."""
    text = read_text(path)
    if "\0" in text:
        raise ArchiverError(f"{path} is not a text file. Save it as CSV, and load that.")
    reader = csv.reader(io.StringIO(text), delimiter=_delimiter(text), skipinitialspace=True)
    rows: list[tuple[str, str]] = []
    problems: list[str] = []
    try:
        for row in reader:
            cells = [cell.strip() for cell in row if cell.strip()]
            if not cells or cells[0].startswith("#"):
                continue
            if not (rows or problems or any(map(_is_site, cells))):
                log.warning(
                    "Line %d is taken as a heading: %.60r", reader.line_num, " ".join(cells)
                )
                continue
            try:
                rows.append(_row(cells))
            except UsageError as error:
                problems.append(f"{path}, line {reader.line_num}: {error}")
    except csv.Error as error:
        problems.append(f"{path}, line {reader.line_num}: {error}.")
    if problems or not rows:
        found = problems[:_MOST_SHOWN] or [f"{path} names no site."]
        raise ArchiverError("\n".join([*found, f"Nothing was changed. {_LAYOUT}"]))
    return rows


def _delimiter(text: str) -> str:
    """The one that sets a site apart in most rows."""

    def rows_with_a_site(delimiter: str) -> int:
        rows = (line.split(delimiter) for line in lines if delimiter in line)
        return sum(any(_is_site(cell.strip(' "')) for cell in row) for row in rows)

    lines = text.splitlines()[:200]
    return max("\t;,", key=rows_with_a_site)


def _is_site(cell: str) -> bool:
    return could_be_url(cell.lstrip("*."))


def _row(cells: list[str]) -> tuple[str, str]:
    site = next(filter(_is_site, cells), None)
    if site is None:
        raise UsageError("no cell is a site.")
    if len(cells) == 1:
        raise UsageError(f"{site!r} has no category.")
    cells.remove(site)
    return tidy_path("/".join(cells)), tidy_site(site)
