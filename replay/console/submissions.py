"""Making a form that is sent twice start one command."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from cachetools import LRUCache
from flask import request

from replay.console.commands import ConsoleCommand

_started: LRUCache[bytes, Path] = LRUCache(100)
_lock = threading.Lock()


def start_once(start: Callable[[], ConsoleCommand], files: Sequence[bytes]) -> ConsoleCommand:
    """The command of the same form with the same files, unless it has failed; else a new one.

    A random `submission` field tells a form that was opened again from one that is sent again.
    """
    digest = hashlib.sha256(ascii(sorted(request.form.items(multi=True))).encode())
    for content in files:
        digest.update(hashlib.sha256(content).digest())
    with _lock:
        if (folder := _started.get(digest.digest())) and folder.exists():
            earlier = ConsoleCommand.read(folder)
            if earlier.is_running or earlier.exit_status == 0:
                return earlier
        command = start()
        _started[digest.digest()] = command.folder
    return command
