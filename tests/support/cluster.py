"""A real Dask scheduler and workers, each a process of its own, on loopback."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.tools import ROOT, free_port, listens, wait_until

# Told no address, Dask would listen on every interface, and probe the network to learn its own.
_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    """A Dask cluster. Use it as a context manager, and set `compute.scheduler` to `address`."""

    def __init__(self, workers=2):
        pytest.importorskip("distributed")
        self.port = free_port()
        self.address = f"tcp://127.0.0.1:{self.port}"
        self.workers = []
        self._worker_count = workers

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="archiver-dask-")
        self.scheduler = self._start("scheduler", "--port", str(self.port))
        for _ in range(self._worker_count):
            self.add_worker()
        wait_until(lambda: listens(self.port), "the Dask scheduler")
        return self

    def __exit__(self, *_exception):
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()
        self._folder.cleanup()

    def add_worker(self):
        options = ("--no-nanny", "--nthreads", "1", "--preload", "tests.support.dying_worker")
        self.workers.append(self._start("worker", self.address, *options))

    def kill_worker_after(self, tasks):
        """Kill the only worker when it has finished this many more tasks."""
        Path(self._folder.name, "tasks-left").write_text(str(tasks))

    def _start(self, *arguments):
        return subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *_LOOPBACK],
            cwd=self._folder.name,
            env=os.environ | {"PYTHONPATH": str(ROOT), "TMPDIR": self._folder.name},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
