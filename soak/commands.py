"""Running the archive's commands: to their end, or until a kill."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

_TIMEOUT_SECONDS = 600
_TICK_SECONDS = 0.01


class SoakFailure(Exception):
    """A command failed, or the archive does not hold what it should."""


class Commands:
    """The `archiver` command line of the archive in one folder."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._start = [sys.executable, "-m", "archiver", "-C", str(root)]

    def run(self, *arguments: str) -> str:
        """Run a command that must succeed, and return its output."""
        command = [*self._start, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=_TIMEOUT_SECONDS)
        _check(arguments, done.returncode, done.stdout[-3000:] + done.stderr)
        return done.stdout

    def rows(self, *arguments: str) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.run(*arguments, "--json").splitlines()]

    def kill(self, arguments: Sequence[str], watched: Sequence[str], delay: float) -> bool:
        """Send SIGKILL `delay` CPU-seconds after the command first writes to a watched path.

        So no kill is spent while Python starts, however busy the machine is. False if the command
        succeeded before that.
        """
        before = self._last_writes(watched)
        with tempfile.TemporaryFile("w+") as output:
            command = [*self._start, *arguments]
            process = subprocess.Popen(command, stdout=output, stderr=output, process_group=0)
            try:
                _wait(process, lambda: not self._last_writes(watched) <= before)
                due = _cpu_seconds(process) + delay
                _wait(process, lambda: _cpu_seconds(process) >= due)
                # The CPU clock moves in ticks, and stands still while the disk is synced.
                time.sleep(delay % _TICK_SECONDS)
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
            was_killed = process.wait() == -signal.SIGKILL
            output.seek(0)
            _check(arguments, 0 if was_killed else process.returncode, output.read())
        return was_killed

    def _last_writes(self, watched: Sequence[str]) -> set[tuple[str, int]]:
        found = set()
        for name in watched:
            with suppress(FileNotFoundError):
                status = (self.root / name).stat()
                # Merely opening the catalog makes an empty write-ahead log.
                if status.st_size or (self.root / name).is_dir():
                    found.add((name, status.st_mtime_ns))
        return found


def _wait(process: subprocess.Popen[bytes], condition: Callable[[], bool]) -> None:
    """Wait until the condition holds, or the process ends."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while process.poll() is None and not condition():
        if time.monotonic() > deadline:
            raise SoakFailure(f"{process.args!r} hangs.")
        time.sleep(0.003)


def _cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    if process.returncode is not None:
        return 0
    times = psutil.Process(process.pid).cpu_times()
    return float(times.user + times.system)


def _check(arguments: Sequence[str], status: int, output: str) -> None:
    if status or "Traceback" in output:
        raise SoakFailure(f"`{' '.join(arguments)}` ended with status {status}:\n{output[-6000:]}")
