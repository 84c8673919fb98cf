"""Where a file's rows are kept."""

import hashlib
import re
from dataclasses import dataclass
from typing import Self

from archiver.catalog.files import CatalogFile
from archiver.store import layout
from archiver.tables import Table, TablePart


@dataclass(frozen=True, slots=True)
class FileSlice:
    """The captures of a file from one offset up to another, which one task reads."""

    file: CatalogFile
    number: int
    start: int
    end: int

    @classmethod
    def all_of(cls, file: CatalogFile, starts: list[int]) -> list[Self]:
        ranges = zip(starts, [*starts[1:], 1 << 62], strict=True)
        return [cls(file, number, *offsets) for number, offsets in enumerate(ranges)]


def part_of(table: Table, file: CatalogFile, slice_number: int = 0) -> TablePart:
    """`documents` has a part for each slice of a file. The other tables have one for the file."""
    return TablePart(table, file.crawl_uid, _name(file, slice_number))


def draft_key(file: CatalogFile, slice_number: int) -> str:
    """A slice's rows of `captures` between the two passes, where no reader of tables looks."""
    return f"{layout.TABLES}drafts/{_name(file, slice_number)}.parquet"


def keys_of(file: CatalogFile, slices: int) -> set[str]:
    """Every key that may hold rows of the file."""
    keys = {part_of(table, file).key for table in Table}
    for number in range(slices):
        keys |= {part_of(Table.DOCUMENTS, file, number).key, draft_key(file, number)}
    return keys


def _name(file: CatalogFile, slice_number: int) -> str:
    """From the key, since a file's id changes when the catalog is rebuilt."""
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", file.key.rpartition("/")[2].partition(".")[0])
    name = f"{stem[:60]}-{hashlib.sha256(file.key.encode()).hexdigest()[:16]}"
    return f"{name}-{slice_number}" if slice_number else name
