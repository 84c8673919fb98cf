"""Reads a user's table of sites and their categories."""

import logging
from pathlib import Path

from archiver.errors import ArchiverError, UsageError
from archiver.search.query.request import could_be_url
from archiver.storage.categories import normalize_path, normalize_site
from archiver.userfiles.lists import ListFile
from archiver.userfiles.table import AddressTable
from archiver.userfiles.text import read_bytes

log = logging.getLogger(__name__)

_LAYOUT = "Each row needs a site and its category, then any subcategories: abola.pt,News,Sport"
_MAX_ERRORS_SHOWN = 10


def read_rows(path: Path) -> list[tuple[str, str]]:
    """Each (category, site). The site may be in any column, and titles may stand above."""
    file = ListFile(str(path), read_bytes(path))
    rows: list[tuple[str, str]] = []
    errors: list[str] = []
    for number, row in AddressTable(file.text, _is_site, has_columns=True).rows():
        cells = [cell for cell in row if cell]
        site = next(filter(_is_site, cells), None)
        if site:
            file.check_encoding(number, site, " ".join(cell for cell in cells if cell != site))
        else:
            # A site whose name was misread must not be treated as a heading or a typo.
            for cell in filter(_has_a_dot_and_no_space, cells):
                file.check_encoding(number, cell)
        if not (rows or errors or site):
            order = " The columns beside the site are its category and subcategories, in order."
            heading = "Line %d is taken as a heading: %.60r." + order * (len(cells) > 2)
            log.warning(heading, number, " ".join(cells))
            continue
        try:
            rows.append(_row(site, cells))
        except UsageError as error:
            errors.append(f"{path}, line {number}: {error}")
    if errors or not rows:
        found = errors[:_MAX_ERRORS_SHOWN] or [f"{path} names no site."]
        raise ArchiverError("\n".join([*found, f"Nothing was changed. {_LAYOUT}"]))
    return rows


def _is_site(cell: str) -> bool:
    return could_be_url(cell.lstrip("*."))


def _has_a_dot_and_no_space(cell: str) -> bool:
    return "." in cell and " " not in cell


def _row(site: str | None, cells: list[str]) -> tuple[str, str]:
    if site is None:
        raise UsageError("no cell is a site.")
    if len(cells) == 1:
        raise UsageError(f"{site!r} has no category.")
    cells.remove(site)
    return normalize_path("/".join(cells)), normalize_site(site)
