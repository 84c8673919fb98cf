"""Lists of URLs, as people write them and as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from archiver.errors import ArchiverError, UsageError
from archiver.textfiles import read_text
from archiver.urls import site, typed_url

_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x19]")


def read_urls(path: Path) -> tuple[list[str], list[int]]:
    """One URL from each line or row, and the numbers of the lines that have none."""
    text = read_text(path)
    if _NOT_TEXT.search(text):
        raise ArchiverError(f"{path} is not a text file. Save it as CSV, or with one URL a line.")
    urls, skipped = [], []
    for number, row in _rows(path, text):
        cells = [cell for cell in map(str.strip, row) if cell]
        if not cells or cells[0].startswith("#"):
            continue
        if url := next(filter(_is_url, sorted(cells, key=lambda cell: "://" not in cell)), None):
            urls.append(url)
        else:
            skipped.append(number)
    if not urls:
        raise UsageError(f"{path} holds no URL. Write one a line, such as https://example.pt/page.")
    return urls, skipped


def _rows(path: Path, text: str) -> Iterator[tuple[int, list[str]]]:
    lines = [line for line in text.split("\n") if line.strip() and not line.startswith("#")]
    uses = {mark: sum(mark in line for line in lines) for mark in "\t;,"}
    mark = max(uses, key=uses.__getitem__)
    # A URL may hold commas and semicolons, so only a file that is clearly a table is split at them.
    is_table = path.suffix.lower() in (".csv", ".tsv") or not all(
        _is_url(line.partition(mark)[0]) for line in lines[:1]
    )
    rows = csv.reader(
        io.StringIO(text), delimiter=mark if is_table and uses[mark] * 2 > len(lines) else "\t"
    )
    try:
        for row in rows:
            yield rows.line_num, row
    except csv.Error as error:
        raise UsageError(f"{path}, line {rows.line_num}: {error}. Check its quotes.") from None


def _is_url(text: str) -> bool:
    try:
        host = site(typed_url(text.removeprefix("*.")))
    except UsageError:
        return False
    return "://" in text or ("." in host and "@" not in text and not host[-1].isdigit())
