"""The Wayback Machine's availability API."""

from contextlib import suppress

from flask import Response, jsonify

from archiver.catalog.lookup import CaptureKind
from archiver.errors import Blocked, NotArchived
from archiver.urls import typed_url
from replay.api import parameters
from replay.common.context import context


def available() -> Response:
    """The nearest capture that is not an error. One that is hidden is not available."""
    url, at = parameters.required("url"), parameters.date("timestamp")
    with parameters.errors_for("url"):
        typed_url(url)
    snapshots = {}
    with suppress(NotArchived, Blocked):
        capture = context().view.nearest(url, at, CaptureKind.GOOD)
        snapshots["closest"] = {
            "status": str(capture.status or 200),
            "available": True,
            "url": context().links.memento(capture),
            "timestamp": capture.timestamp,
        }
    echoed = {"timestamp": parameters.text("timestamp")} if at else {}
    return jsonify(url=url, archived_snapshots=snapshots, **echoed)
