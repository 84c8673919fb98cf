"""Making, downloading, publishing and withdrawing reports."""

import re
import secrets
import shutil
import time
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from flask import Blueprint, Response, abort, redirect, render_template, send_file, url_for
from flask.typing import ResponseReturnValue

from archiver.access.collection_downloads import FOLDER as EXPORTS
from archiver.errors import NotArchived, UsageError
from archiver.model import dates
from archiver.model.crawl import CrawlKind
from archiver.model.staff import Role
from archiver.translation import _
from replay.console.commands import ConsoleCommand
from replay.console.context import console, field, form_error, options, run_command, start
from replay.console.roles import current_user
from reports.render.published import published

#: A report may show screenshots, and an erasure clears all that is under `exports`.
_FOLDER = f"{EXPORTS}/reports"
_MAX_KEPT, _MAX_RUNNING = 30, 2
#: Each report's form fields, which are its command's options.
_FIELDS = {
    "iso14873": ("year",),
    "web": ("crawl", "against", "tld"),
    "persistence": ("series", "crawl", "interval", "tld"),
    "crawl": ("crawl", "site"),
}
_OUTPUT = re.compile(rf"--output=({_FOLDER}/[\w-]+)/report\.html")
#: A report needs no script and no other file, so it gets neither, nor the console's origin.
_PAGE_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"

pages = Blueprint("reporting", __name__)


@dataclass(frozen=True, slots=True)
class ReportRun:
    """A report that was asked for in the console."""

    command: ConsoleCommand
    folder: Path

    @property
    def kind(self) -> str:
        return self.command.arguments[1]

    @property
    def choices(self) -> list[str]:
        """The values that were given in its form."""
        given = (argument.removeprefix("--").partition("=") for argument in self.command.arguments)
        return [value for name, _sign, value in given if name in (*_FIELDS[self.kind], "language")]

    @property
    def is_ready(self) -> bool:
        return self.command.exit_status == 0 and (self.folder / "report.html").is_file()

    def is_offered(self, form: str) -> bool:
        """The page on a crawl has QA's screenshots, which can show what an access rule hides."""
        return self.kind != "crawl" or form == "xlsx" or current_user().can(Role.CURATOR)


@pages.get("/reports")
def listing() -> str:
    crawls = [c for c in console().storage.crawls()[::-1] if c.kind is not CrawlKind.SAVE]
    kind = field("kind") if field("kind") in _FIELDS else "iso14873"
    return render_template(
        "reports.html",
        kind=kind,
        kinds=list(_FIELDS),
        crawls=[(crawl.name, crawl.name) for crawl in crawls],
        series=[(name, name) for name in sorted({crawl.series for crawl in crawls})],
        this_year=int(dates.now()[:4]),
        runs=_runs(),
        published=published(console().storage.stores),
    )


@pages.post("/reports")
def make() -> ResponseReturnValue:
    if (kind := field("kind")) not in _FIELDS:
        raise UsageError(_("Choose a report."))
    runs = _runs()
    if sum(run.command.is_running for run in runs) >= _MAX_RUNNING:
        return form_error(_("Other reports are being made. Wait for one to end."), listing)
    root = console().storage.root
    folder = f"{_FOLDER}/{time.time_ns() // 1000}-{secrets.token_hex(2)}"
    (root / folder).mkdir(parents=True)
    for old in sorted((root / _FOLDER).iterdir())[:-_MAX_KEPT]:
        shutil.rmtree(old, ignore_errors=True)
    flags = [f"--{name}" for name in ("texts-only", "publish") if field(name)]
    files = (f"--output={folder}/report.html", f"--xlsx={folder}/report.xlsx")
    start(["report", kind, *options(*_FIELDS[kind], "language"), *flags, *files])
    return redirect(url_for(".listing", kind=kind, _anchor="made"), 303)


@pages.get("/reports/<command_id>/<any(page, html, xlsx):form>")
def download(command_id: str, form: str) -> Response:
    run = _run(console().commands.get(command_id))
    if not (run and run.is_ready):
        raise NotArchived(_("That report is not kept. Make it again."))
    if not run.is_offered(form):
        abort(403, _("Your role does not allow this, so nothing was done. Ask an admin."))
    suffix = "xlsx" if form == "xlsx" else "html"
    name = re.sub(r"[^\w.]+", "-", " ".join([run.kind, *run.choices]))[:100]
    response = send_file(
        run.folder.absolute() / f"report.{suffix}",
        as_attachment=form != "page",
        download_name=f"{name}.{suffix}",
    )
    response.headers["Content-Security-Policy"] = _PAGE_POLICY
    return response


@pages.post("/reports/withdraw")
def withdraw() -> ResponseReturnValue:
    return run_command(["report", "withdraw", "--", field("name")], listing, ".listing")


def _runs() -> list[ReportRun]:
    """The latest first."""
    return list(islice(filter(None, map(_run, console().commands.latest())), _MAX_KEPT))


def _run(command: ConsoleCommand) -> ReportRun | None:
    found = next(filter(None, map(_OUTPUT.fullmatch, command.arguments)), None)
    if command.arguments[0] != "report" or command.arguments[1] not in _FIELDS or not found:
        return None
    return ReportRun(command, console().storage.root / found[1])
