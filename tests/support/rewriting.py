"""Running `erase` and `compact` in this process, and comparing what replays before and after."""

import io
import json
import random
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

from archiver.cli.root import app
from archiver.errors import ArchiverError
from archiver.storage.responses import open_response
from tests.support import jobs


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def command(archive, *arguments, status=0, typed=""):
    """Run a command in this process."""
    stdin, sys.stdin = sys.stdin, io.StringIO(typed)
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        try:
            code = app(["-C", str(archive.root), *map(str, arguments)], standalone_mode=False) or 0
        except ArchiverError as error:
            print(error, file=sys.stderr)
            code = error.exit_status
        finally:
            sys.stdin = stdin
    assert status in (None, code), out.getvalue() + err.getvalue()
    return Ran(code, out.getvalue(), err.getvalue())


def erase(archive, *arguments, **options):
    return command(archive, "erase", "--reason", "Court order", "--yes", *arguments, **options)


def noise(seed, size=3000):
    """Text that hardly compresses, so that a revisit of it is shorter than a copy."""
    return random.Random(seed).randbytes(size // 2).hex()


def replayed(archive, *, without=lambda capture: False):
    """Every capture's head and payload, as replay gets them."""
    found = {}
    for capture in archive.captures():
        if not without(capture):
            with open_response(archive.storage, capture) as response:
                payload = b"".join(response.payload())
            name = capture.url, capture.timestamp, capture.crawl, capture.method
            found[name] = capture.status, capture.sha256, response.head.raw, payload
    return found


def forget_catalog(archive):
    archive.storage.catalog.close()
    for path in archive.root.glob("catalog.sqlite*"):
        path.unlink()


def assert_whole(archive, expected):
    """It replays as expected, passes `verify --records`, and does both after a rebuild."""
    assert replayed(archive) == expected
    command(archive, "verify", "--records")
    forget_catalog(archive)
    assert not jobs.rebuild_catalog(archive).problems
    assert replayed(archive) == expected
    command(archive, "verify")
