"""The reports that the operator has published."""

from flask import Blueprint, Response

from archiver.archive import Archive
from replay.common.context import context
from replay.portal.theme import render

_REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def pages(archive: Archive) -> Blueprint:
    blueprint = Blueprint("published", __name__)

    @blueprint.get("/reports")
    def listing() -> str:
        from reports.render.published import published

        return render("reports.html", reports=published(archive))

    @blueprint.get("/reports/<name>")
    def report(name: str) -> Response:
        from reports.render.published import read_published

        page = read_published(archive, name, context().view.access_filter)
        return Response(page, headers={"Content-Security-Policy": _REPORT_POLICY})

    return blueprint
