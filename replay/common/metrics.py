"""Counting requests. Each server process leaves its counts in a file, for the console to add up."""

import atexit
import json
import os
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from archiver.archive import Archive

_FOLDER = "run"
_WRITE_SECONDS = 1
#: A file left this long unwritten is a dead process's.
_STALE_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Count:
    route: str
    status: int
    requests: int
    #: The time taken until each reply began, in all.
    seconds: float


def read(archive: Archive) -> list[Count]:
    """What the servers now running from this folder have answered since they started."""
    totals: dict[tuple[str, int], tuple[int, float]] = {}
    for path in (archive.root / _FOLDER).glob("serve-*.json"):
        with suppress(OSError, ValueError):
            if time.time() - path.stat().st_mtime < _STALE_SECONDS:
                for route, status, requests, seconds in json.loads(path.read_bytes()):
                    before = totals.get((route, status), (0, 0.0))
                    totals[route, status] = (before[0] + requests, before[1] + seconds)
    return [Count(*key, *total) for key, total in sorted(totals.items())]


class Meter:
    def __init__(self, archive: Archive) -> None:
        self._folder = archive.root / _FOLDER
        self._totals: dict[tuple[str, int], tuple[int, float]] = {}
        self._lock = threading.Lock()

    def count(self, route: str, status: int, seconds: float) -> None:
        with self._lock:
            if not self._totals:
                # Not before the first request, since a thread does not outlive a fork.
                threading.Thread(target=self._publish, daemon=True).start()
            before = self._totals.get((route, status), (0, 0.0))
            self._totals[route, status] = (before[0] + 1, before[1] + seconds)

    def _publish(self) -> None:
        path = self._folder / f"serve-{socket.gethostname()}-{os.getpid()}.json"
        atexit.register(_remove, path)
        while True:
            with self._lock:
                rows = [(*key, *total) for key, total in self._totals.items()]
            # A server may run from a read-only folder, and then has no metrics.
            with suppress(OSError):
                self._folder.mkdir(exist_ok=True)
                path.with_suffix(".new").write_text(json.dumps(rows))
                path.with_suffix(".new").replace(path)
            time.sleep(_WRITE_SECONDS)


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
