"""What all benchmarks share: timing whole processes, repeating them, and stating figures."""

import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from tests.support.tools import TOOLS

#: Linux starts a child's peak memory at that of its parent, so the parent must be a small one.
_TIMER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
cost = usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss / 1024
with open(sys.argv[1], "w") as file:
    print(os.waitstatus_to_exitcode(status), *cost, file=file)
"""


@dataclass(frozen=True)
class Figure:
    """One line of the results. `value` is a ratio to a peer wherever there is one."""

    name: str
    value: float
    unit: str = "×"
    at_least: float | None = None
    at_most: float | None = None
    #: What the value is made of, such as both sides' rates.
    detail: str = ""

    @property
    def is_met(self) -> bool:
        return (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most
        )


@dataclass(frozen=True)
class Cost:
    """The time and memory that a command used, and its output."""

    #: Seconds, user and system, of a process and of all the children that it waited for.
    cpu: float
    wall: float
    #: The peak resident megabytes of the largest of those processes.
    memory: float
    output: bytes = b""


@dataclass(frozen=True)
class Bench:
    """The scratch folder, number of repeats and input scale of one benchmark job."""

    #: An empty folder, deleted after the job.
    folder: Path
    repeats: int
    #: 1 for the stated sizes; less for a quick look.
    scale: float
    #: For `national`: the numbers of captures, and whether to use a cluster's servers.
    sizes: Sequence[int] = (20_000, 200_000, 2_000_000)
    cluster: bool = False
    #: Where inputs that are slow to make are kept from one run to the next.
    keep: Path | None = None

    def sized(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def scratch(self) -> Path:
        """A new empty folder."""
        return Path(tempfile.mkdtemp(dir=self.folder))

    def input(self, name: str, make: Callable[[Path], None]) -> Path:
        """A folder that `make` has filled, in this run or in one that kept it."""
        folder = (self.keep or self.folder) / name
        if not (folder / ".made").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            make(folder)
            (folder / ".made").touch()
        return folder

    def medians(self, *sides: Callable[[], float]) -> list[float]:
        """Each side's median. They alternate, so that changes in machine load affect all alike."""
        rounds = [[side() for side in sides] for _ in range(self.repeats)]
        return [statistics.median(values) for values in zip(*rounds, strict=True)]


def peer(name: str) -> str:
    """A program, or `python`, from the environment that holds the peers."""
    path = TOOLS / "peers/bin" / name
    if not path.exists():
        raise SystemExit(f"The peer {name} is not installed. Run: .ci/install-tools")
    return str(path)


def measure(command: Sequence[str | Path], *, accept: Sequence[int] = (0,), **options: Any) -> Cost:
    """Run a command to its end. `accept` lists the exit statuses that mean success."""
    with (
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as errors,
        tempfile.NamedTemporaryFile("r") as usage,
    ):
        timed = [sys.executable, "-I", "-S", "-c", _TIMER, usage.name, *command]
        subprocess.run(timed, stdout=output, stderr=errors, check=False, **options)
        output.seek(0)
        errors.seek(0)
        status, *cost = map(float, usage.read().split() or ["nan"])
        if status not in accept:
            raise RuntimeError(f"{command} failed:\n{errors.read().decode()[-3000:]}")
        return Cost(*cost, output.read())


def cpu_so_far(pid: int) -> float:
    """The CPU seconds of a running process with its children, running or ended."""
    root = psutil.Process(pid)
    total = 0.0
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


@contextmanager
def running(command: Sequence[str | Path], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Run a server until the block ends."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **quiet | options) as process:
        try:
            yield process
        finally:
            process.terminate()
