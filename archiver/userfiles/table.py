"""Reads a user's table of addresses, detecting its separator, headings and address column."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Final

_SAMPLE_LINES = 200
#: The separator of a list that has one column: no text holds it.
_NO_SEPARATOR = "\x1f"
_MAX_LINES_PER_CELL = 10
_COMMENT = re.compile(r"\s*(?:[\"']?#|//(?:\s|$)|--\s|;\s[^;]*$)")
_FINAL_COMMENT = re.compile(r"\s#.*")
_BLANK = re.compile(r"[\s\"';,|=-]*")
_HEADING = re.compile(r"dom[ae]?ini?[oe]?s?|domain.?names?|urls?|(?:web)?sites?|hosts?|seeds?")
_LOOKS_LIKE_ADDRESS = re.compile(r"\s*(?:\w+://.*|[^\s.]+\.[^\s]+\s*)")

IsAddress = Callable[[str], bool]


@dataclass(frozen=True, slots=True)
class _Layout:
    separator: str | None = None
    width: int = 1
    #: None where every cell should be an address.
    column: int | None = None


class AddressTable:
    """A list or table whose layout is found from where its addresses are.

    With `has_columns`, a line such as `a.pt/x,News` is two cells, though it could be one URL.
    """

    def __init__(
        self,
        text: str,
        is_address: IsAddress,
        *,
        separators: str = "\t;,|",
        has_columns: bool = False,
    ) -> None:
        self._text, self._is_address = text, is_address
        sample = [line for _, line in islice(_lines(text), _SAMPLE_LINES)]
        self._layout = _find_layout(sample, is_address, separators, has_columns)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's line number and cells. Comments and empty rows are left out."""
        return ((number, cells) for number, _, cells in _rows(self._text, self._layout))

    def addresses(self) -> Iterator[tuple[int, str]]:
        """Each expected address and its line number. Titles and headings are left out."""
        layout, is_address, has_begun = self._layout, self._is_address, False
        for number, line, cells in _rows(self._text, layout):
            cells = list(map(without_comment, cells)) if "#" in line else cells
            if layout.column is None:
                candidates = [cell for cell in cells if cell]
            else:
                # A row with the wrong number of cells is still usable if just one is an address.
                candidates = [cell for cell in cells[layout.column : layout.column + 1] if cell]
                if len(cells) != layout.width and not any(map(is_address, candidates)):
                    found = list(filter(is_address, cells))
                    candidates = found if len(found) == 1 else candidates
            has_begun = has_begun or any(
                is_address(c) or _LOOKS_LIKE_ADDRESS.fullmatch(c) for c in candidates
            )
            if has_begun:
                yield from ((number, cell) for cell in candidates or [line])
            else:
                has_begun = len(cells) == layout.width and any(map(_is_heading, candidates))


def without_comment(cell: str) -> str:
    return _FINAL_COMMENT.sub("", cell).strip()


def _lines(text: str) -> Iterator[tuple[int, str]]:
    for number, found in enumerate(re.finditer(r"^.*", text, re.M), 1):
        if not (_BLANK.fullmatch(line := found[0]) or _COMMENT.match(line)):
            yield number, line


def _rows(text: str, layout: _Layout) -> Iterator[tuple[int, str, list[str]]]:
    lines, ahead = _lines(text), list[tuple[int, str]]()
    while row := ahead.pop(0) if ahead else next(lines, None):
        number, line = row
        if layout.separator and line.count('"') % 2:
            # A quoted cell may span lines, but a stray quote must not consume the rows below.
            ahead += islice(lines, _MAX_LINES_PER_CELL - len(ahead))
            last = next((i for i, (_, more) in enumerate(ahead, 1) if more.count('"') % 2), 0)
            joined = " ".join([line, *(more for _, more in ahead[:last])])
            if last and _is_one_row(joined, layout):
                line, ahead = joined, ahead[last:]
        yield number, line, _cells(line, layout.separator)


def _is_one_row(line: str, layout: _Layout) -> bool:
    try:
        (cells,) = csv.reader([line], delimiter=layout.separator or ",", strict=True)
    except csv.Error:
        return False
    return len(cells) == layout.width


def _cells(line: str, separator: str | None) -> list[str]:
    if separator == " ":
        return without_comment(line).split()
    if separator is None and '"' not in line:
        return [line.strip()]
    quoting: Final = csv.QUOTE_NONE if line.count('"') % 2 else csv.QUOTE_MINIMAL
    delimiter = separator or _NO_SEPARATOR
    try:
        (cells,) = csv.reader([line], delimiter=delimiter, quoting=quoting, skipinitialspace=True)
    except csv.Error:
        # A cell is over the module's limit, so the row is reported as one bad address.
        return [line]
    return [cell.strip() for cell in cells]


def _find_layout(
    sample: list[str], is_address: IsAddress, separators: str, has_columns: bool
) -> _Layout:
    """Choose the separator with which most lines give an address, if it is better than none."""
    whole = (without_comment(_cells(line, None)[0]) for line in sample)
    best, best_count = _Layout(), sum(map(is_address, whole))
    for separator in separators:
        rows = [list(map(without_comment, _cells(line, separator))) for line in sample]
        found = [row for row in rows if any(map(is_address, row))]
        split = sum(len(row) > 1 for row in found)
        # URLs may hold separators too, so a tie needs more evidence that this is a table.
        ties = len(found) == best_count and best.separator is None
        is_better = len(found) > best_count or (
            ties and (has_columns or _is_table(sample, separator))
        )
        if is_better and (
            split * 2 > len(found) or (split and len(found) > best_count and has_columns)
        ):
            best, best_count = _choose_column(separator, rows, found, is_address), len(found)
    return best


def _is_table(sample: list[str], separator: str) -> bool:
    inside_a_url = re.compile(rf"(?:\w+://)?+[^/\s\"]+/[^\s\"]*[^/\s\"]{re.escape(separator)}\S*")
    lines = (line.strip()[:2000] for line in sample if len(_cells(line, separator)) > 1)
    return separator != " " and not all(map(inside_a_url.fullmatch, lines))


def _choose_column(
    separator: str, rows: list[list[str]], found: list[list[str]], is_address: IsAddress
) -> _Layout:
    width = Counter(map(len, found)).most_common(1)[0][0]
    counts = Counter(i for row in found for i, cell in enumerate(row) if is_address(cell))
    likely = sorted(i for i, count in counts.items() if count * 2 >= max(counts.values()))
    headings = [row for row in rows[: rows.index(found[0])] if len(row) == width]
    # Name servers and registrars have addresses too, but theirs repeat.
    cells = [cell for row in found for cell in row if cell]
    repeats = len(found) > 1 and len(set(cells)) < len(cells) == len(found) * width
    if not headings and not repeats and sum(map(is_address, cells)) > 0.7 * len(cells):
        return _Layout(separator, width)
    named = [i for i in likely for row in headings[-1:] if i < width and _is_heading(row[i])]
    return _Layout(separator, width, (named or likely)[0])


def _is_heading(cell: str) -> bool:
    letters = unicodedata.normalize("NFKD", cell).encode("ascii", "ignore").decode()
    return bool(_HEADING.fullmatch(letters.lower()))
