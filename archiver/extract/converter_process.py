"""Starts the subprocess of `archiver.extract.converter`, and passes files to it."""

import json
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Literal


class ConverterProcess:
    """Reads one file at a time. The subprocess starts on first use, and again after a crash."""

    def __init__(
        self,
        task: Literal["text", "links", "picture"],
        seconds: float,
        limit: int,
        max_bytes: int = 0,
    ) -> None:
        """For each file, `limit` characters are returned, and `max_bytes` are unpacked."""
        self._arguments, self._seconds = [task, *map(str, (seconds, limit, max_bytes))], seconds
        self._process: subprocess.Popen[bytes] | None = None

    def read(self, data: bytes, mime: str = "application/pdf") -> dict[str, str]:
        """The fields that were extracted, or an `error`."""
        process = self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", "-m", "archiver.extract.converter", *self._arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError, json.JSONDecodeError):
            process.stdin.writelines([f"{len(data)} {mime}\n".encode(), data])
            process.stdin.flush()
            result: dict[str, str] = json.loads(process.stdout.readline())
            return result
        timed_out = process.wait() == -signal.SIGALRM
        self.stop()
        return {"error": f"took over {self._seconds:g} s" if timed_out else "crashed its extractor"}

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()
