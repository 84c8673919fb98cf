"""Request metrics. Each server process writes a Prometheus text file, and the console sums them.

prometheus_client's multiprocess mode is not used: it maps sparse files into memory, so a full
disk would kill the server with SIGBUS.
"""

import atexit
import os
import socket
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, write_to_textfile
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

_FOLDER = "run"
_REQUESTS, _SECONDS = "requests_total", "seconds_total"
_WRITE_SECONDS = 1
#: A file that is older than this belongs to a dead process.
_STALE_SECONDS = 30


@dataclass(frozen=True, slots=True)
class RouteTotals:
    """The requests to one route that got one status."""

    route: str
    status: int
    requests: float
    #: The total time until the replies began.
    seconds: float


def read(root: Path) -> list[RouteTotals]:
    """The totals of all servers that are now running from an archive's folder."""
    totals: dict[tuple[str, int], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for sample in _samples(root / _FOLDER):
        totals[sample.labels["route"], int(sample.labels["status"])][sample.name] += sample.value
    return [
        RouteTotals(*key, sums[_REQUESTS], sums[_SECONDS]) for key, sums in sorted(totals.items())
    ]


def _samples(folder: Path) -> Iterator[Sample]:
    for path in folder.glob("serve-*.prom"):
        with suppress(OSError, ValueError):
            if time.time() - path.stat().st_mtime < _STALE_SECONDS:
                for family in text_string_to_metric_families(path.read_text()):
                    yield from family.samples


class RequestMetrics:
    """Counts one server process's requests, and writes the counters to a file every second."""

    def __init__(self, root: Path) -> None:
        self._folder = root / _FOLDER
        self._registry = CollectorRegistry()
        labels = ("route", "status")
        self._requests = Counter(_REQUESTS, "Requests.", labels, registry=self._registry)
        self._seconds = Counter(_SECONDS, "Time to reply.", labels, registry=self._registry)
        self._started = threading.Lock()

    def count(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route, status).inc(seconds)
        # Started by the first request, because a thread does not survive a fork.
        if self._started.acquire(blocking=False):
            threading.Thread(target=self._write_loop, daemon=True).start()

    def _write_loop(self) -> None:
        path = self._folder / f"serve-{socket.gethostname()}-{os.getpid()}.prom"
        atexit.register(_remove, path)
        while True:
            # A server may run from a read-only folder, and then has no metrics.
            with suppress(OSError):
                self._folder.mkdir(exist_ok=True)
                write_to_textfile(str(path), self._registry)
            time.sleep(_WRITE_SECONDS)


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
