"""Indexing each file soon after it is stored, while a crawl runs."""

import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from archiver.catalog import Catalog, indexing
from archiver.catalog.indexing import IndexStage
from archiver.errors import Unavailable
from archiver.settings.command import ArchiveCommand

POLL_SECONDS = 5.0
_RETRY_SECONDS, _STOP_SECONDS = 60.0, 3.0
#: Ctrl-C reaches it as well as the crawl.
_INTERRUPTED = 130


@contextmanager
def following(
    catalog: Catalog, command: ArchiveCommand, say: Callable[[str], None]
) -> Iterator[None]:
    """During the block, run `index --no-links` whenever a file waits. It never stops the crawl.

    It is a process of its own, so that a crawl has its interpreter and its memory to itself.
    """
    stop = threading.Event()
    thread = threading.Thread(target=_follow, args=(catalog, command, say, stop), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _follow(
    catalog: Catalog, command: ArchiveCommand, say: Callable[[str], None], stop: threading.Event
) -> None:
    failure = None
    while not stop.wait(_RETRY_SECONDS if failure else POLL_SECONDS):
        if failure or _has_new_file(catalog):
            earlier, failure = failure, _index(command, stop)
            if failure and not earlier and not stop.is_set():
                say(f"New pages are not searchable yet, and the crawl goes on. {failure}")


def _has_new_file(catalog: Catalog) -> bool:
    with suppress(Unavailable), catalog.read() as connection:
        return bool(indexing.pending(connection, IndexStage.WAITING))
    return False


def _index(command: ArchiveCommand, stop: threading.Event) -> str | None:
    """Gives its last words, if it failed."""
    with tempfile.TemporaryFile() as errors, tempfile.TemporaryFile() as summary:
        with subprocess.Popen(
            command("index", "--no-links", "--json"),
            stdin=subprocess.DEVNULL,
            stdout=summary,
            stderr=errors,
        ) as process:
            while process.poll() is None:
                if stop.wait(0.2):
                    _stop(process)
                    return None
        # A damaged file makes it exit with 1, but the rest is indexed and a summary is printed.
        if summary.seek(0, 2) or process.returncode in (0, _INTERRUPTED):
            return None
        errors.seek(0)
        lines = errors.read().decode(errors="replace").strip().splitlines()
        return " ".join(lines[-2:]) or f"Indexing ended with status {process.returncode}."


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Give it time to delete its temporary files."""
    process.send_signal(signal.SIGINT)
    with suppress(subprocess.TimeoutExpired):
        process.wait(_STOP_SECONDS)
    process.kill()
