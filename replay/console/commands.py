"""The commands that the console starts. Each has a folder, and keeps running without it."""

import fcntl
import json
import os
import re
import secrets
import shlex
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from archiver.errors import ArchiverError, NotArchived
from archiver.model import dates
from archiver.model.staff import Author
from archiver.model.userinfo import mask_passwords
from archiver.settings.command import ArchiveCommand
from archiver.userfiles.lists import ListFile

FOLDER = "console"
_ID = re.compile(r"\d+-[0-9a-f]+", re.ASCII)
_SHOWN_BYTES = 16_000
_STOPPED = 130
_ADVICE = re.compile(r"(?:^|(?<=\.) )(?:To|For) [^:\n]*: archiver .*", re.MULTILINE)
#: A shell records the exit status, since the console may have stopped by then.
_WRAPPER = '"$@"; echo $? > "$0"'


@dataclass(frozen=True, slots=True)
class ConsoleCommand:
    """One run of `archiver` that the console started, in the state in which it was read.

    A page reads it before anything that it changes, or could show it as ended without its results.
    """

    folder: Path
    arguments: list[str]
    author: str
    started: str
    is_running: bool
    #: None while it runs, and for one that was killed.
    exit_status: int | None

    @classmethod
    def read(cls, folder: Path) -> "ConsoleCommand":
        record = json.loads((folder / "task.json").read_bytes())
        is_locked, status = _is_locked(folder), _exit_status(folder)
        return cls(folder, **record, is_running=is_locked and status is None, exit_status=status)

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def command_line(self) -> str:
        return shlex.join(["archiver", *self.arguments])

    @property
    def has_failed(self) -> bool:
        """It ended with an error or was killed. A stop at the user's request is no failure."""
        return not self.is_running and self.exit_status not in (0, _STOPPED)

    def option(self, name: str) -> str:
        """The value that it was given as `--name=`, if any."""
        given = (each.partition("=") for each in self.arguments)
        return next((value for option, _, value in given if option == f"--{name}"), "")

    @property
    def summary(self) -> str:
        """Its output, without the lines that suggest a command for a terminal."""
        return _ADVICE.sub("", self.output).strip()

    @property
    def output(self) -> str:
        """The end of what it has printed."""
        with (self.folder / "output.log").open("rb") as output:
            if output.seek(max(output.seek(0, os.SEEK_END) - _SHOWN_BYTES, 0)):
                output.readline()
            text = output.read().decode(errors="replace").strip()
        return re.sub(r"/dev/fd/\d+", "The seed list", text)

    def wait(self, seconds: float, until: Callable[[], object] = lambda: False) -> "ConsoleCommand":
        """Gives its state when the wait ends."""
        command, deadline = self, time.monotonic() + seconds
        while command.is_running and not until() and time.monotonic() < deadline:
            time.sleep(0.1)
            command = self.read(self.folder)
        return command


def _is_locked(folder: Path) -> bool:
    """A command holds a lock on its output. Unlike a process id, that cannot be reused."""
    with (folder / "output.log").open("rb") as output:
        try:
            fcntl.flock(output, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _exit_status(folder: Path) -> int | None:
    try:
        return int((folder / "status").read_text())
    except (OSError, ValueError):
        return None


def _without_secrets(argument: str) -> str:
    if argument.startswith("--webhook="):
        return "--webhook=***"
    return mask_passwords(argument) if "://" in argument else argument


def _without_passwords(content: bytes) -> bytes:
    """A seed list as it may be saved: the same object if it holds no password."""
    with suppress(ArchiverError):
        text = ListFile("", content).text
        return content if (masked := mask_passwords(text)) == text else masked.encode()
    # It cannot be read, so it cannot be checked. The command will say why.
    return b""


class CommandRunner:
    """Starts `archiver` commands for the console, and lists their records."""

    def __init__(self, root: Path, archive_command: ArchiveCommand) -> None:
        self._root = root
        self.archive_command = archive_command
        self._folder = root / FOLDER

    def start(
        self, arguments: Sequence[str], author: Author, files: Sequence[bytes] = ()
    ) -> ConsoleCommand:
        """Run `archiver` with these arguments, followed by the paths of files that hold `files`."""
        folder = self._folder / f"{time.time_ns() // 1000}-{secrets.token_hex(2)}"
        folder.mkdir(parents=True)
        arguments = list(arguments)
        shown = list(map(_without_secrets, arguments))
        descriptors = []
        with ExitStack() as stack, (folder / "output.log").open("ab") as output:
            for number, content in enumerate(files, 1):
                path = folder / f"input-{number}.txt"
                shown.append(str(path.relative_to(self._root)))
                path.write_bytes(saved := _without_passwords(content))
                if saved is content:
                    arguments.append(shown[-1])
                    continue
                # The command reads the real list from memory, which outlives the console too.
                memory = stack.enter_context(os.fdopen(os.memfd_create("seeds"), "wb"))
                memory.write(content)
                memory.flush()
                descriptors.append(memory.fileno())
                arguments.append(f"/dev/fd/{memory.fileno()}")
            fcntl.flock(output, fcntl.LOCK_EX)
            process = subprocess.Popen(
                ["/bin/sh", "-c", _WRAPPER, folder / "status", *self.archive_command(*arguments)],
                cwd=self._root,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=os.environ | author.environment() | {"PYTHONUNBUFFERED": "1"},
                start_new_session=True,
                pass_fds=descriptors,
            )
        threading.Thread(target=process.wait, daemon=True).start()
        record = {"arguments": shown, "author": author.name, "started": dates.now()}
        (folder / "task.new").write_text(json.dumps(record))
        (folder / "task.new").replace(folder / "task.json")
        return ConsoleCommand.read(folder)

    def get(self, command_id: str) -> ConsoleCommand:
        if not (_ID.fullmatch(command_id) and (self._folder / command_id / "task.json").exists()):
            raise NotArchived("The console has no record of that command.")
        return ConsoleCommand.read(self._folder / command_id)

    def latest(self) -> Iterator[ConsoleCommand]:
        """Newest first."""
        records = sorted(self._folder.glob("*/task.json"), reverse=True)
        return (ConsoleCommand.read(record.parent) for record in records)

    def last(self, commands: Sequence[str], argument: str | None = None) -> ConsoleCommand | None:
        """The newest run of one of these commands, with `argument` if it is given."""
        runs = (command for command in self.latest() if command.arguments[0] in commands)
        return next((t for t in runs if argument is None or argument in t.arguments), None)
