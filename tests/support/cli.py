"""Running `archiver` as a user does: in a process of its own."""

import json
import subprocess
import sys
from dataclasses import dataclass


@dataclass
class Result:
    """The exit status and output of a command."""

    status: int
    raw: bytes
    err: str

    @property
    def out(self):
        return self.raw.decode()

    @property
    def rows(self):
        """The output of `--json`, one object a line."""
        return [json.loads(line) for line in self.raw.splitlines()]


def run(archive, *arguments, status=0, **options):
    """Run a command on an `Archive` (or on None), and check its exit status unless that is None."""
    start = archive.command() if archive else [sys.executable, "-m", "archiver"]
    done = subprocess.run([*start, *map(str, arguments)], capture_output=True, **options)
    result = Result(done.returncode, done.stdout, done.stderr.decode())
    assert "Traceback" not in result.err, result.err
    assert status in (None, result.status), f"exit status {result.status}\n{result.err}"
    return result
