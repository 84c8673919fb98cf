"""The page of a crawl's QA results, from which QA and patches are started."""

from flask import Blueprint, Response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from archiver.access import screenshots
from archiver.errors import NotArchived
from archiver.model.crawl import Crawl, CrawlKind, with_patches
from archiver.model.staff import Role
from archiver.storage.qa import QaResults
from archiver.translation import _
from replay.console.commands import ConsoleCommand
from replay.console.context import audit, console, field, form_error, options, start
from replay.console.roles import requires

_SITES_PER_PAGE = 10

pages = Blueprint("quality", __name__)


@pages.get("/qa")
def sites() -> str:
    every = console().storage.crawls()
    if not (crawls := [c for c in every[::-1] if not c.patch_of and c.kind is not CrawlKind.SAVE]):
        return render_template("qa.html")
    crawl = _chosen_crawl() if field("name") else crawls[0]
    command = _last_command(crawl)
    results, view = _results(crawl), console().views.unrestricted
    checks = results.sites()
    flagged = [check for check in checks if check.is_flagged]
    page = max(request.args.get("page", 1, type=int), 1)
    shown = flagged[(page - 1) * _SITES_PER_PAGE : page * _SITES_PER_PAGE]
    return render_template(
        "qa.html",
        names=[each.name for each in crawls],
        crawl=crawl,
        patches=with_patches(every, crawl)[1:],
        run=results.run(),
        checks=checks,
        flagged=len(flagged),
        shown=[
            (check, screenshots.at_capture(view, check), screenshots.in_replay(results, check))
            for check in shown
        ],
        page=page,
        more=len(flagged) > page * _SITES_PER_PAGE,
        command=command,
    )


@pages.get("/qa/screenshot/<any(capture, replay):when>")
@requires(Role.CURATOR)
def screenshot(when: str) -> Response:
    """It can show anything that an access rule hides."""
    results, view = _results(_chosen_crawl()), console().views.unrestricted
    if check := results.site(field("site")):
        image = (
            screenshots.at_capture(view, check)
            if when == "capture"
            else screenshots.in_replay(results, check)
        )
        if image:
            audit("view screenshot", check.site)
            return Response(image.data, mimetype=image.mime)
    raise NotArchived(_("There is no such screenshot."))


@pages.post("/qa")
def check() -> ResponseReturnValue:
    return _start("qa", *options("sample"))


@pages.post("/qa/patch")
def patch() -> ResponseReturnValue:
    return _start("patch")


def _start(name: str, *arguments: str) -> ResponseReturnValue:
    crawl = _chosen_crawl()
    if (last := _last_command(crawl)) and last.is_running:
        return form_error(_("QA or a patch of this crawl is running. Wait for it to end."), sites)
    start([name, f"--crawl={crawl.name}", *arguments])
    return redirect(url_for(".sites", name=crawl.name), 303)


def _chosen_crawl() -> Crawl:
    storage = console().storage
    return with_patches(storage.crawls(), storage.crawl(field("name")))[0]


def _results(crawl: Crawl) -> QaResults:
    return QaResults(console().storage.stores, crawl.uid)


def _last_command(crawl: Crawl) -> ConsoleCommand | None:
    return console().commands.last(("qa", "patch"), f"--crawl={crawl.name}")
