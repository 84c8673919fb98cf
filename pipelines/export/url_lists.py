"""Reading the URL list of `export --urls`, as plain text or CSV."""

import re
from pathlib import Path

from archiver.errors import UsageError
from archiver.urls import site, typed_url
from archiver.userfiles.lists import ListFile
from archiver.userfiles.table import AddressTable, without_comment
from archiver.userfiles.text import read_bytes

_PLAUSIBLE_HOST = re.compile(r"[\w.-]+|\[.*\]")


def read_urls(path: Path) -> tuple[list[str], list[int]]:
    """One URL from each line or row, and the numbers of the lines that have none."""
    file = ListFile(str(path), read_bytes(path))
    has_columns = not {".csv", ".tsv"}.isdisjoint(map(str.lower, path.suffixes))
    urls, skipped = [], []
    for number, row in AddressTable(file.text, _is_url, has_columns=has_columns).rows():
        cells = sorted(map(without_comment, row), key=lambda cell: "://" not in cell)
        if url := next(filter(_is_url, cells), None):
            file.check_encoding(number, url)
            urls.append(url)
        else:
            if len(cells[0].split()) == 1 and "." in cells[0]:
                file.check_encoding(number, cells[0])
            skipped.append(number)
    if not urls:
        raise UsageError(f"{path} holds no URL. Write one a line, such as https://example.pt/page.")
    return urls, skipped


def _is_url(text: str) -> bool:
    try:
        host = site(typed_url(text.removeprefix("*.")))
    except UsageError:
        return False
    if not _PLAUSIBLE_HOST.fullmatch(host):
        return False
    return "://" in text or ("." in host and "@" not in text and not host[-1].isdigit())
