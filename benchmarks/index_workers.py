"""`index` on two workers and two cores, beside one worker on one. It needs an idle machine."""

import os
import shutil
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Cost, Figure, measure
from benchmarks.indexing import HOSTS, imported, write_pages

#: Runs the command, then prints the CPU seconds of its main thread, which no worker can share.
_COMMAND = """
import atexit, runpy, time
atexit.register(lambda: print(time.thread_time()))
runpy.run_module("archiver", run_name="__main__")
"""


def index(bench: Bench, root: Path, workers: int) -> Cost:
    """The cores are limited because Tantivy and DuckDB have threads of their own."""
    copy = shutil.copytree(root, bench.scratch() / "archive")
    cores = sorted(os.sched_getaffinity(0))[:workers]
    arguments = ["-C", copy, f"--set=compute.workers={workers}", "index"]
    command = [sys.executable, "-P", "-c", _COMMAND, *arguments]
    cost = measure(command, preexec_fn=lambda: os.sched_setaffinity(0, cores))
    shutil.rmtree(copy)
    return cost


def run(bench: Bench) -> Iterator[Figure]:
    # In one file, which is the harder case.
    root = imported(bench, write_pages(bench.folder / "all.warc.gz", bench.sized(HOSTS)))
    rounds = []
    for _ in range(bench.repeats):
        one, two = index(bench, root, 1), index(bench, root, 2)
        rounds.append((one.wall, two.wall, one.cpu, two.cpu, float(two.output)))
    one_wall, two_wall, one_cpu, two_cpu, serial = map(statistics.median, zip(*rounds, strict=True))
    yield Figure(
        "`index` on two workers, to one, in elapsed time",
        one_wall / two_wall,
        at_least=1.7,
        detail=f"{two_wall:.1f} s against {one_wall:.1f}",
    )
    yield Figure(
        "`index` on two workers: the main thread's share of the CPU",
        100 * serial / two_cpu,
        "%",
        detail=f"{serial:.1f} s of {two_cpu:.1f}; one worker takes {one_cpu:.1f} in all",
    )
