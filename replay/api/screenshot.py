"""The screenshot that a browser took when it captured a page."""

from flask import Response, request

from archiver.errors import NotArchived
from archiver.urls import typed_url
from replay.api import parameters
from replay.common.context import context

_MAX_BYTES = 20_000_000


def screenshot() -> Response:
    view = context().view
    url = parameters.required("url")
    with parameters.errors_for("url"):
        typed_url(url)
    with parameters.errors_for("timestamp"):
        capture = view.find(url, parameters.text("timestamp"))
    if not (record := view.screenshot(capture)) or (record.size or 0) > _MAX_BYTES:
        raise NotArchived(f"The capture of {capture.timestamp} has no screenshot.")
    if record.digest in request.if_none_match:
        response = Response(status=304)
    else:
        with view.open(record) as stored:
            response = Response(b"".join(stored.body()), mimetype=record.mime)
    response.set_etag(record.digest)
    return response
