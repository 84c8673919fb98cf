"""Finding the servers, browser, real sites and public files that some tests need."""

import os
import shutil
import socket
import time
from pathlib import Path

import pytest

#: Where .ci/install-tools puts what it installs.
TOOLS = Path(os.environ.get("ARCHIVER_TOOLS", "/opt/archiver-tools"))
ROOT = Path(__file__).parents[2]


def lacking(what):
    """Skip the test, or fail it where everything must be installed."""
    if os.environ.get("ARCHIVER_REQUIRE_TOOLS"):
        pytest.fail(f"{what} is not installed, and ARCHIVER_REQUIRE_TOOLS is set")
    pytest.skip(f"{what} is not installed: run .ci/install-tools")


def program(name, *folders):
    """The path of a program under TOOLS, in one of `folders`, or on PATH."""
    places = [*TOOLS.glob("*/bin"), *folders, os.environ["PATH"]]
    return shutil.which(name, path=os.pathsep.join(map(str, places))) or lacking(name)


def peer(name):
    """Another project's program, or `python`, from the environment that holds the peers."""
    path = TOOLS / "peers/bin" / name
    return str(path) if path.exists() else lacking(f"The peer {name}")


def real_site(path):
    """A folder of a Debian documentation package, named from usr/share."""
    folder = TOOLS / "sites/usr/share" / path
    return folder if folder.exists() else lacking(f"The Debian site {path}")


def public_data(path=""):
    """A public test file or folder. They are kept outside the project."""
    found = ROOT.parent / "shared/data" / path
    if not found.exists():
        pytest.skip(f"The public test data ({path}) is not beside the project")
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, what="the condition", seconds=120):
    """Poll until `condition` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(0.05)
    return result
