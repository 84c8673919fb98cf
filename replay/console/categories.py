"""The categories of sites that the portal offers for browsing."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from archiver.storage import categories
from archiver.translation import _, current_language
from replay.console.context import console, field, form_error, run_command

#: The sites become a command's arguments, which the system limits to about 2 MB.
_MAX_CHARACTERS = 250_000

pages = Blueprint("categories", __name__)


@pages.get("/categories")
def listing() -> str:
    return render_template("categories.html", categories=categories.load(console().storage))


@pages.post("/categories")
def add() -> ResponseReturnValue:
    typed = request.form.get("sites", "").replace("\0", "")
    if len(typed) > _MAX_CHARACTERS:
        most = current_language().number(_MAX_CHARACTERS)
        message = _("The list is longer than %(most)s characters. Add it in parts.", most=most)
        return form_error(message, listing)
    sites = typed.replace(",", " ").replace(";", " ").split()
    if not sites:
        return form_error(_("Give at least one site."), listing)
    return run_command(["categories", "add", "--", field("category"), *sites], listing, ".listing")


@pages.post("/categories/remove")
def remove() -> ResponseReturnValue:
    arguments = ["categories", "remove", "--only", "--", field("path"), field("site")]
    return run_command(arguments, listing, ".listing")
