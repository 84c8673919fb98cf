"""How long `archiver --help` takes, compared with bare Python's start-up plus typer's import."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Figure, measure

RUNS = 5


def run(bench: Bench) -> Iterator[Figure]:
    def seconds(*command: str | Path) -> float:
        return sum(measure(command).cpu for _ in range(RUNS)) / RUNS

    ours, bare = bench.medians(
        lambda: seconds(Path(sys.executable).with_name("archiver"), "--help"),
        lambda: seconds(sys.executable, "-c", "import typer"),
    )
    detail = f"{ours * 1000:.0f} ms against {bare * 1000:.0f} ms"
    yield Figure("`archiver --help`, to Python with typer", ours / bare, at_most=5, detail=detail)
