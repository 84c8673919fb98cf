"""The page on which curators watch pages for changes."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from archiver.storage import watches
from archiver.urls import typed_url
from replay.console.context import console, field, options, run_command

pages = Blueprint("watching", __name__)


@pages.get("/watch")
def listing() -> str:
    settings = console().settings
    return render_template(
        "watching.html",
        watches=watches.every(console().storage),
        full_url=typed_url,
        can_mail=bool(settings.mail.host),
        portal=settings.serve.portal_url,
    )


@pages.post("/watch/add")
def add() -> ResponseReturnValue:
    chosen = options("every", "webhook", "email", "ignore")
    return run_command(["watch", "add", *chosen, "--", field("url")], listing, ".listing")


@pages.post("/watch/check")
def check() -> ResponseReturnValue:
    return run_command(["watch", "check", "--", field("page")], listing, ".listing")


@pages.post("/watch/remove")
def remove() -> ResponseReturnValue:
    return run_command(["watch", "remove", "--", field("page")], listing, ".listing")
