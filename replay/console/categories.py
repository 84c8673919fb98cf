"""The categories of sites that the portal offers for browsing."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from archiver.storage import categories
from archiver.translation import _
from replay.console.context import console, field, form_error, run_command

pages = Blueprint("categories", __name__)


@pages.get("/categories")
def listing() -> str:
    return render_template("categories.html", categories=categories.load(console().storage))


@pages.post("/categories")
def add() -> ResponseReturnValue:
    sites = field("sites").replace(",", " ").replace(";", " ").split()
    if not sites:
        return form_error(_("Give at least one site."), listing)
    return run_command(["categories", "add", "--", field("category"), *sites], listing, ".listing")


@pages.post("/categories/remove")
def remove() -> ResponseReturnValue:
    arguments = ["categories", "remove", "--", field("path"), field("site")]
    return run_command(arguments, listing, ".listing")
