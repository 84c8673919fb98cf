"""The categories of sites that the portal offers for browsing."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from archiver.storage import categories
from replay.console.context import desk, field, perform, refuse

pages = Blueprint("grouping", __name__)


@pages.get("/categories")
def listing() -> str:
    return render_template("categories.html", categories=categories.load(desk().archive.storage))


@pages.post("/categories")
def add() -> ResponseReturnValue:
    sites = field("sites").replace(",", " ").replace(";", " ").split()
    if not sites:
        return refuse("Give at least one site.", listing)
    return perform(["categories", "add", "--", field("category"), *sites], listing, ".listing")


@pages.post("/categories/remove")
def remove() -> ResponseReturnValue:
    arguments = ["categories", "remove", "--", field("path"), field("site")]
    return perform(arguments, listing, ".listing")
