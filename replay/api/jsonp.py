"""JSONP: with `callback=NAME`, a JSON reply becomes a script that calls NAME."""

import re
from itertools import chain

from flask import Response, g

from archiver.model.rules import Visitor
from replay.api import parameters
from replay.common.context import context

_NAME = re.compile(r"[A-Za-z_$][\w$]*(?:\.[A-Za-z_$][\w$]*|\[\d+\])*", re.ASCII)
_MAX_NAME = 128


def prepare() -> None:
    if (name := parameters.text("callback")) is None:
        return
    if len(name) > _MAX_NAME or not _NAME.fullmatch(name):
        why = f"write the name of a JavaScript function, in at most {_MAX_NAME} characters."
        raise parameters.invalid("callback", why)
    g.callback = name
    # Any site that is open in a reading room can load a script, so it gets the public view.
    context().visitor = Visitor()


def wrap(response: Response) -> Response:
    if "callback" in g and response.status_code == 200 and response.mimetype == "application/json":
        response.response = chain([f"{g.callback}(".encode()], response.iter_encoded(), [b");\n"])
        response.mimetype = "application/javascript"
        response.headers.pop("Content-Length", None)
    return response
