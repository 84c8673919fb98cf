"""`archiver partition`."""

from itertools import groupby
from operator import attrgetter
from typing import Annotated

import typer

from archiver.catalog import partitions
from archiver.cli.context import AsJson, open_archive
from archiver.cli.output import byte_size, counted, print_json, print_table, say


def partition(
    context: typer.Context,
    max_rows: Annotated[
        int, typer.Option(metavar="N", min=1000, help="Split a partition of more rows than this.")
    ] = 100_000_000,
    as_json: AsJson = False,
) -> None:
    """Split the partitions of a PostgreSQL catalog that have grown large.

    Crawls and servers keep running. It is safe to stop, and to run again.
    """
    catalog = open_archive(context).storage.catalog
    if catalog.is_sqlite:
        say("The catalog is in SQLite, which has no partitions. There is nothing to do.")
        return
    for old, parts in partitions.split_large(catalog, max_rows):
        say(f"Split {counted(old.rows, 'row')} of {old.table} into {parts:,} partitions.")
    with catalog.read() as connection:
        found = partitions.every(connection)
    lines = []
    for table, group in groupby(found, attrgetter("table")):
        rows, sizes = zip(*((each.rows, each.bytes) for each in group), strict=True)
        if as_json:
            counts = {"partitions": len(rows), "rows": sum(rows), "largest": max(rows)}
            print_json({"table": table, **counts, "bytes": sum(sizes)})
        lines.append((table, len(rows), f"{sum(rows):,}", f"{max(rows):,}", byte_size(sum(sizes))))
    if not as_json:
        print_table(["table", "partitions", "rows", "largest", "size"], lines)
