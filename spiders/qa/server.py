"""Running the replay server that QA's browser reads from."""

import secrets
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from archiver.errors import ArchiverError
from archiver.settings.command import ArchiveCommand


@dataclass(frozen=True, slots=True)
class ReplayServer:
    """A server on loopback that applies no access rule, and answers only those with its token."""

    #: Written like `127.0.0.1:8081`.
    address: str
    token: str = field(repr=False)
    process: "subprocess.Popen[str]" = field(repr=False)

    def check(self) -> None:
        """Raise if it has ended, since every page would then seem to be lost."""
        if self.process.poll() is not None:
            raise ArchiverError(
                "QA's replay server has ended. The results so far are kept. "
                "Run the same command to go on."
            )


@contextmanager
def replay_server(command: ArchiveCommand) -> Iterator[ReplayServer]:
    """The server exits when its standard input closes, so it cannot outlive this process."""
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        port, replay_port = a.getsockname()[1], b.getsockname()[1]
    token = secrets.token_hex(16)
    arguments = command("serve", "--for-qa", f"--port={port}", f"--replay-port={replay_port}")
    pipe = subprocess.PIPE
    # In a group of its own, so that Ctrl-C does not end it before the browser.
    with subprocess.Popen(
        arguments, stdin=pipe, stdout=pipe, text=True, process_group=0
    ) as process:
        assert process.stdin and process.stdout
        print(token, file=process.stdin, flush=True)
        if not process.stdout.readline():
            raise ArchiverError("QA's replay server did not start. Nothing was changed.")
        yield ReplayServer(f"127.0.0.1:{replay_port}", token, process)
