"""Where a file's rows are kept."""

import hashlib
import re

from archiver.catalog.files import File
from archiver.store import layout
from archiver.tables import Part, Table


def part_of(table: Table, file: File) -> Part:
    return Part(table, file.crawl_uid, _name(file))


def draft_key(file: File) -> str:
    """The file's rows of `captures` between the two passes, where no reader of tables looks."""
    return f"{layout.TABLES}drafts/{_name(file)}.parquet"


def _name(file: File) -> str:
    """From the key, since a file's id changes when the catalog is rebuilt."""
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", file.key.rpartition("/")[2].partition(".")[0])
    return f"{stem[:60]}-{hashlib.sha256(file.key.encode()).hexdigest()[:16]}"
