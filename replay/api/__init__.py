"""The public APIs, which any site may read."""

from copy import deepcopy
from functools import cache
from importlib.resources import files
from typing import Any

import yaml
from flask import Blueprint, Response, jsonify

from archiver import __version__
from replay.api import availability, cdx, imagesearch, jsonp, screenshot, textsearch
from replay.common.context import context

blueprint = Blueprint("api", __name__)
blueprint.before_request(jsonp.prepare)
blueprint.after_request(jsonp.wrap)
blueprint.add_url_rule("/cdx", view_func=cdx.pywb_dialect)
blueprint.add_url_rule("/cdx/search/cdx", view_func=cdx.wayback_dialect)
blueprint.add_url_rule("/wayback/available", view_func=availability.available)
blueprint.add_url_rule("/textsearch", view_func=textsearch.textsearch)
blueprint.add_url_rule("/textextracted", view_func=textsearch.textextracted)
blueprint.add_url_rule("/imagesearch", view_func=imagesearch.imagesearch)
blueprint.add_url_rule("/thumbnail", view_func=imagesearch.thumbnail)
blueprint.add_url_rule("/screenshot", view_func=screenshot.screenshot)


@blueprint.get("/openapi.json")
def openapi() -> Response:
    """The description of the APIs, with this archive's own addresses in it."""
    links = context().links
    description = deepcopy(_description())
    description["info"]["version"] = __version__
    description["servers"] = [{"url": links.portal_base}]
    for path, operations in description["paths"].items():
        if path.startswith("/web/"):
            operations["servers"] = [{"url": links.replay_base}]
    return jsonify(description)


@cache
def _description() -> Any:
    return yaml.safe_load((files(__name__) / "openapi.yaml").read_bytes())


@blueprint.after_request
def _allow_cross_origin(response: Response) -> Response:
    response.headers["Access-Control-Allow-Origin"] = "*"
    response.headers["Access-Control-Allow-Headers"] = "*"
    response.headers["Access-Control-Expose-Headers"] = "Retry-After"
    return response
