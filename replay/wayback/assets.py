"""The scripts that replay adds to pages: pywb's wombat, and our own."""

import zlib
from functools import cache
from importlib.resources import files

from archiver.errors import NotArchived
from replay.wayback.reply import Reply

FOLDER = "/_replay/"
_PACKAGES = {
    "wombat.js": "pywb",
    "wombatWorkers.js": "pywb",
    "globals.js": "replay.wayback",
    "worker.js": "replay.wayback",
    "page.js": "replay.wayback",
    "problem.js": "replay.wayback",
}


@cache
def path(name: str) -> str:
    """A path that changes with the script's content, so that browsers can cache it."""
    return f"{FOLDER}{name}?{zlib.crc32(_content(name)):x}"


def reply(target: str) -> Reply:
    name = target.removeprefix(FOLDER).partition("?")[0]
    if name not in _PACKAGES:
        raise NotArchived("There is no such script.")
    headers = [
        ("Content-Type", "text/javascript; charset=utf-8"),
        ("Cache-Control", "max-age=86400"),
    ]
    return Reply(200, headers, _content(name))


@cache
def _content(name: str) -> bytes:
    return (files(_PACKAGES[name]) / "static" / name).read_bytes()
