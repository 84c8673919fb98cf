"""The options that several of these commands share, and where their results go."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, TextIO

import typer

from archiver.cli.output import say
from archiver.errors import UsageError

LatestCrawl = Annotated[
    str | None,
    typer.Option("--crawl", metavar="NAME", help="This crawl; else the latest of the series."),
]
TextsOnly = Annotated[
    bool, typer.Option("--texts-only", help="Count only the media types that hold text.")
]
Tlds = Annotated[
    list[str] | None,
    typer.Option("--tld", metavar="TLD", help="Count only the sites under it. May be repeated."),
]
Output = Annotated[
    Path | None,
    typer.Option("-o", "--output", metavar="FILE", help="Write there, not to standard output."),
]


def check_output(path: Path | None) -> None:
    if path and path.is_dir():
        raise UsageError(f"{path} is a folder. Give the name of a file.")
    if path and not path.parent.is_dir():
        raise UsageError(f"Cannot write {path}: there is no folder {path.parent}.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces the file only if the block succeeds."""
    if path.exists() and not path.is_file():
        # A pipe or a device cannot be replaced.
        yield path
        return
    target = path.resolve()
    draft = target.with_name(f".{target.name}.unfinished")
    try:
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    say(f"Wrote {path}.")


@contextmanager
def writing(path: Path | None) -> Iterator[TextIO]:
    """The file, or else standard output."""
    if path is None or str(path) == "-":
        yield sys.stdout
        return
    # Without the byte-order mark, Excel does not take a CSV file for UTF-8.
    encoding = "utf-8-sig" if path.suffix.lower() == ".csv" else "utf-8"
    with replacing(path) as draft, draft.open("w", encoding=encoding, newline="") as file:
        yield file
