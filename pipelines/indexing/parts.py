"""Where a file's rows are kept."""

import hashlib
import re

from archiver.catalog.files import CatalogFile
from archiver.store import layout
from archiver.tables import Table, TablePart


def part_of(table: Table, file: CatalogFile) -> TablePart:
    return TablePart(table, file.crawl_uid, _name(file))


def draft_key(file: CatalogFile) -> str:
    """The file's rows of `captures` between the two passes, where no reader of tables looks."""
    return f"{layout.TABLES}drafts/{_name(file)}.parquet"


def _name(file: CatalogFile) -> str:
    """From the key, since a file's id changes when the catalog is rebuilt."""
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", file.key.rpartition("/")[2].partition(".")[0])
    return f"{stem[:60]}-{hashlib.sha256(file.key.encode()).hexdigest()[:16]}"
