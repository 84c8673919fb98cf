"""A crawl's progress on standard error: one live line in a terminal, and else plain lines."""

import os
import sys
import time
from contextlib import suppress
from typing import Self

from archiver.cli.output import byte_size, counted
from archiver.model.progress import CrawlProgress

_SECONDS_BETWEEN_LINES = 10
_CLEAR = "\r\x1b[K"


class ProgressDisplay:
    """Shows a crawl's progress and messages on standard error."""

    def __init__(self) -> None:
        self._is_live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._next_line = time.monotonic() + 2

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._draw("")

    def say(self, message: str) -> None:
        self._draw("")
        self._write(message + "\n")

    def show(self, progress: CrawlProgress) -> None:
        if self._is_live:
            self._draw(_line(progress))
        elif time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            self.say(_line(progress))

    def _draw(self, line: str) -> None:
        if self._is_live:
            try:
                width = os.get_terminal_size(sys.stderr.fileno()).columns or 100
            except OSError:
                return
            self._write(_CLEAR + line[: width - 1])

    def _write(self, text: str) -> None:
        # A closed terminal or pipe is no reason to stop a crawl.
        with suppress(OSError):
            print(text, end="", file=sys.stderr, flush=True)


def _line(progress: CrawlProgress) -> str:
    counts = progress.counts
    return (
        f"{counts.fetched:,} fetched, {progress.rate:,.1f}/s | {counted(counts.sites, 'site')} | "
        f"{counts.queued:,} queued | {byte_size(counts.received)} | "
        f"{counted(counts.duplicates, 'duplicate')} saved {byte_size(counts.saved)}"
    )
