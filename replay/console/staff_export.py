"""Extracts that hold restricted captures. Making one is logged, and so is each download."""

import re
import secrets
import time
from contextlib import suppress
from pathlib import Path

from flask import Blueprint, Response, abort, render_template, send_file
from flask.typing import ResponseReturnValue

from archiver.model import dates
from archiver.model.staff import Role
from archiver.translation import _
from replay.console.context import audit, console, field, form_error, options, run_command
from replay.console.roles import requires

#: In the archive's folder. Erasure deletes all of `exports`.
FOLDER = "exports/staff"
KEPT_DAYS = 7
FORMATS = ("wacz", "warc.gz", "jsonl")
_NAME = re.compile(r"(\d{14})-[0-9a-f]{8}\.[a-z.]+")

pages = Blueprint("staff_export", __name__)


@pages.get("/export")
@requires(Role.CURATOR)
def extracts() -> str:
    return render_template(
        "staff_export.html",
        crawls=[crawl.name for crawl in console().storage.crawls()[::-1]],
        formats=FORMATS,
        files=[(path.name, path.stat().st_size) for path in _files() if not _is_old(path)],
        days=KEPT_DAYS,
    )


@pages.post("/export")
def make() -> ResponseReturnValue:
    if not (field("url") or field("crawl")) or field("format") not in FORMATS:
        return form_error(_("Say what to export: an address, a crawl, or both."), extracts)
    for path in filter(_is_old, _files()):
        path.unlink(missing_ok=True)
    (console().storage.root / FOLDER).mkdir(parents=True, exist_ok=True, mode=0o700)
    name = f"{dates.now()}-{secrets.token_hex(4)}.{field('format')}"
    arguments = ["export", f"--output={FOLDER}/{name}", "--restricted"]
    arguments += options("reason", "crawl", "from", "to") + ["--blocked"] * bool(field("blocked"))
    if url := field("url"):
        arguments += [*options("match"), "--", url]
    return run_command(arguments, extracts, ".extracts")


@pages.get("/export/file")
@requires(Role.CURATOR)
def download() -> Response:
    path = next((path for path in _files() if path.name == field("name")), None)
    if not path or _is_old(path):
        abort(404, _("That extract is no longer kept. Make it again."))
    audit("download restricted", f"{FOLDER}/{path.name}")
    return send_file(path, "application/octet-stream", as_attachment=True)


def _files() -> list[Path]:
    """The newest first."""
    every = (console().storage.root / FOLDER).glob("*")
    return sorted((path for path in every if _NAME.fullmatch(path.name)), reverse=True)


def _is_old(path: Path) -> bool:
    with suppress(FileNotFoundError):
        return time.time() - path.stat().st_mtime > KEPT_DAYS * 24 * 3600
    return True
