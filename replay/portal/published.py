"""The reports that the operator has published."""

from flask import Blueprint, Response

from archiver.store.replicated import Stores
from replay.common.context import context
from replay.portal.theme import render
from reports.render.published import published, read_published

_REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def pages(stores: Stores) -> Blueprint:
    """Reports are not captures, so they are read from the stores, with the view's filter."""
    blueprint = Blueprint("published", __name__)

    @blueprint.get("/reports")
    def listing() -> str:
        return render("reports.html", reports=published(stores))

    @blueprint.get("/reports/<name>")
    def report(name: str) -> Response:
        page = read_published(stores, name, context().view.access_filter)
        return Response(page, headers={"Content-Security-Policy": _REPORT_POLICY})

    return blueprint
