"""Running `archiver` as a user does: in a process of its own."""

import json
import subprocess
import sys
from dataclasses import dataclass

from tests.support import fork_server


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
    """Run a command on an `Archive` (or on None), and check its exit status unless that is None.

    With any of `subprocess.run`'s options, the command starts in a new interpreter.
    """
    start = archive.command() if archive else [sys.executable, "-m", "archiver"]
    command = [*start, *map(str, arguments)]
    if options:
        done = subprocess.run(command, capture_output=True, **options)
        code, out, err = done.returncode, done.stdout, done.stderr
    else:
        code, out, err = fork_server.run(command[command.index("-m") + 2 :])
    result = Result(code, out, err.decode())
    assert "Traceback" not in result.err, result.err
    assert status in (None, result.status), f"exit status {result.status}\n{result.err}"
    return result
