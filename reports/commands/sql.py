"""`archiver sql`."""

import json
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from archiver.cli.context import AsJson, CrawlFilter, open_archive
from archiver.cli.output import counted, plain, print_table, say, suggestion
from archiver.errors import UsageError
from archiver.userfiles.spreadsheet import write_csv
from archiver.userfiles.text import decode_text
from reports.commands.options import check_output, replacing, writing
from reports.common import crawls
from reports.common.sql import open_connection, run_query, save_parquet

_ALIGNED_ROWS = 1000
_SUFFIXES = (".csv", ".json", ".jsonl", ".parquet")


def sql(
    context: typer.Context,
    query: Annotated[str, typer.Argument(help="In DuckDB's SQL; - reads it from standard input.")],
    crawl: CrawlFilter = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="FILE", help="Write a .csv, .jsonl or .parquet file."
        ),
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Write CSV.")] = False,
    as_json: AsJson = False,
) -> None:
    """Query the views captures, documents, links and fetches. Access rules hide nothing here."""
    suffix = _output_format(output, as_csv, as_json)
    archive = open_archive(context)
    text = decode_text(sys.stdin.buffer.read()) if query == "-" else query
    selected = archive.storage.crawl(crawl) if crawl else None
    with open_connection(archive.tables, selected) as db:
        if output and suffix == ".parquet":
            with replacing(output) as draft:
                save_parquet(db, text, draft)
        else:
            _write(*run_query(db, text), suffix, output)
    queried = [selected] if selected else archive.storage.crawls()
    if waiting := crawls.waiting_files(archive.storage, queried):
        files = counted(waiting, "stored file")
        say(f"Note: the tables lack {files}. To add them: {suggestion(archive, 'index')}")


def _write(
    names: list[str], rows: Iterator[list[Any]], suffix: str | None, output: Path | None
) -> None:
    if suffix is None:
        _print_rows(names, rows)
        return
    with writing(output) as out:
        if suffix == ".csv":
            write_csv(out, names, (map(_cell, row) for row in rows))
        else:
            out.writelines(json.dumps(dict(zip(names, row, strict=True))) + "\n" for row in rows)


def _output_format(output: Path | None, as_csv: bool, as_json: bool) -> str | None:
    check_output(output)
    if as_csv and as_json:
        raise UsageError("Give --csv or --json, not both.")
    if as_csv or as_json:
        return ".csv" if as_csv else ".json"
    if output and output.suffix.lower() not in _SUFFIXES:
        raise UsageError(f"End {output} in .csv, .jsonl or .parquet, or add --csv or --json.")
    return output.suffix.lower() if output else None


def _cell(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def _print_rows(names: list[str], rows: Iterator[list[Any]]) -> None:
    """Only the first rows are aligned, so that a long result need not be held."""
    print_table(names, (list(map(_cell, row)) for row in islice(rows, _ALIGNED_ROWS)))
    for row in rows:
        print("  ".join("-" if value is None else plain(_cell(value)) for value in row))
