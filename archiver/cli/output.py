"""Results go to standard output, and messages to standard error."""

import json
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol

from pydantic_core import to_jsonable_python

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_json(value: Any) -> None:
    """One object on one line. It also accepts dataclasses, enums, dates and paths."""
    print(json.dumps(value, default=to_jsonable_python))


def print_json_with_list(value: dict[str, Any], name: str, items: Iterable[Any]) -> None:
    """As `print_json`, with a last field whose items need not fit in memory."""
    print(json.dumps(value | {name: []}, default=to_jsonable_python).removesuffix("]}"), end="")
    for number, item in enumerate(items):
        print(", " if number else "", json.dumps(item, default=to_jsonable_python), sep="", end="")
    print("]}")


def plain(text: object) -> str:
    """Text from the web, made safe for a terminal: one line, with no escape sequences."""
    return _CONTROL.sub(" ", str(text))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A short table in aligned columns."""
    cells = [["-" if cell is None else plain(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def byte_size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if abs(count) < 1000:
            return f"{count:.0f} B" if unit == "B" else f"{count:.1f} {unit}"
        count /= 1000
    return f"{count:,.1f} PB"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 file`, `2,000 files`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


class _HasRoot(Protocol):
    @property
    def root(self) -> Path: ...


def suggestion(archive: _HasRoot, *arguments: str) -> str:
    """A command line to paste, for the archive in the folder `archive.root`."""
    root, here = archive.root, Path.cwd()
    folder = root.relative_to(here) if root.is_relative_to(here) else root
    return shlex.join(["archiver", *([] if root == here else ["-C", str(folder)]), *arguments])
