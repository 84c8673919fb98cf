"""CSV that a spreadsheet opens without running any of it."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

# A spreadsheet set to another list separator starts a new cell after a semicolon or a tab.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


def safe_cell(value: object) -> object:
    """Text that would be read as a formula gets an apostrophe before it. Numbers stay numbers."""
    if not isinstance(value, str):
        return value
    return _FORMULA.sub(r"\1'", _CONTROL.sub(" ", value))


def write_csv(stream: TextIO, headings: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    writer = csv.writer(stream)
    writer.writerow(map(safe_cell, headings))
    writer.writerows(map(safe_cell, row) for row in rows)


def save_csv(path: Path, headings: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    # Without the byte-order mark, Excel does not take the file for UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as stream:
        write_csv(stream, headings, rows)
