"""What a huge download adds to the crawler's memory."""

import hashlib
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from archiver import Archive
from benchmarks.harness import Bench, Figure, measure
from tests.support.web import Web

# Part of it does not compress, so that the stored file is large too.
_MEGABYTE = random.Random(1).randbytes(100_000).ljust(1_000_000, b"\0")
# A process starts with its parent's peak memory as its own, so a small one is put in between.
_PEAK_OF_CHILD = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def peak_memory(folder: Path, megabytes: int) -> float:
    """The peak memory of a crawl that archives one file of this size, in megabytes."""
    head = f"HTTP/1.1 200 OK\r\nContent-Length: {megabytes * len(_MEGABYTE)}\r\n\r\n".encode()
    with Web() as web:
        web.answer("http://films.pt/film", lambda request: [head, *[_MEGABYTE] * megabytes])
        settings = {
            "crawl.proxy": web.proxy,
            "crawl.min_delay": 0,
            "crawl.max_bytes": {"*": 10**10},
        }
        with Archive.create(folder, "pt", "bench@example.org", settings) as archive:
            crawl = archive.command("crawl", "http://films.pt/film", "--no-index")
            cost = measure([sys.executable, "-c", _PEAK_OF_CHILD, *crawl])
            (capture,) = archive.captures("http://films.pt/film")
    expected = hashlib.sha256()
    for _ in range(megabytes):
        expected.update(_MEGABYTE)
    assert (capture.sha256, capture.truncated) == (expected.hexdigest(), None)
    return int(cost.output) * 1024 / 1e6


def run(bench: Bench) -> Iterator[Figure]:
    size = bench.sized(2000)
    small, large = peak_memory(bench.scratch(), 1), peak_memory(bench.scratch(), size)
    name, detail = f"Memory that a {size:,} MB download adds", f"{large:.0f} against {small:.0f} MB"
    yield Figure(name, large - small, "MB", at_most=100, detail=detail)
