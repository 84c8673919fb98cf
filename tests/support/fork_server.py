"""Starts `archiver` commands by forking a process that has already imported their modules.

Imports are most of a short command's CPU time. Each command still gets a process of its own, with
the caller's environment and folder, and ends through the interpreter's normal exit.
"""

import functools
import gc
import importlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

_PRELOADED = (
    "archiver.archive",
    "archiver.cli.root",
    "archiver.cli.search",
    "pipelines.indexing.run",
    "pipelines.ingest.job",
    "spiders.worker.run",
    "alembic.command",
    "duckdb",
    "matplotlib.figure",
    "surt",
)


def run(arguments):
    """The exit status, output and error output of `archiver` with these arguments."""
    ours, theirs = socket.socketpair()
    with ours, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        with theirs:
            socket.send_fds(_server()[0], [b"."], [theirs.fileno(), out.fileno(), err.fileno()])
        with ours.makefile("rw") as stream:
            print(
                json.dumps([arguments, dict(os.environ), str(Path.cwd())]), file=stream, flush=True
            )
            status = int(stream.readline())
        out.seek(0)
        err.seek(0)
        return status, out.read(), err.read()


@functools.cache
def _server():
    """It ends when this process does, which closes its socket."""
    ours, theirs = socket.socketpair()
    with theirs:
        command = [sys.executable, "-P", __file__, str(theirs.fileno())]
        return ours, subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])


def _fork_for_each_request(listener):
    """Returns only in a command's process, once that is set up."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(listener, 1, 3)[1]:
        if os.fork() == 0:
            listener.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return _start(*descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
    sys.exit()


def _start(caller, out, err):
    """Forks again, so that a parent is left to report the exit status."""
    with socket.socket(fileno=caller) as connection, connection.makefile("rw") as stream:
        arguments, environment, folder = json.loads(stream.readline())
        if pid := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), file=stream, flush=True)
            os._exit(0)
    for standard, descriptor in enumerate((out, err), 1):
        os.dup2(descriptor, standard)
        os.close(descriptor)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    sys.argv[1:] = arguments


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    gc.disable()
    for name in _PRELOADED:
        importlib.import_module(name)
    gc.freeze()
    gc.enable()
    _fork_for_each_request(socket.socket(fileno=int(sys.argv[1])))
    importlib.import_module("archiver.cli.root").main()
