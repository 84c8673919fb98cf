"""The reports that the operator has published."""

from flask import Blueprint
from markupsafe import Markup

from archiver.store.replicated import Stores
from archiver.translation import use_language
from replay.common.context import context
from replay.portal.theme import language, render
from reports.render.published import STYLE, find, page_body, published, read_published


def pages(stores: Stores) -> Blueprint:
    """Reports are not captures, so they are read from the stores, with the view's filter."""
    blueprint = Blueprint("published", __name__)
    style = Markup(STYLE.read_text(encoding="utf-8"))

    @blueprint.get("/reports")
    def listing() -> str:
        return render("reports.html", reports=published(stores))

    @blueprint.get("/reports/<name>")
    def report(name: str) -> str:
        with use_language(language()):
            page = read_published(stores, name, context().view.access_filter)
        code, body = page_body(page.decode())
        entry = find(stores, name)
        return render("report.html", report=entry, code=code, body=Markup(body), style=style)

    return blueprint
