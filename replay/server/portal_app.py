"""The Flask application on the portal's origin: pages for people, and the APIs."""

from wsgiref.types import WSGIEnvironment

from flask import Flask, Response, jsonify, request
from werkzeug.datastructures import Headers
from werkzeug.routing import PathConverter

from archiver.archive import Archive
from replay import api, portal
from replay.common.context import visit
from replay.common.errors import ErrorResponse, log
from replay.common.urls import header_safe

PAGE_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "object-src 'none'; base-uri 'none'"
)
_SAFE_HEADERS = {
    "Content-Security-Policy": f"{PAGE_POLICY}; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    # A new rule must hold at once, so a cache has to ask again each time.
    "Cache-Control": "no-cache",
}
_ROBOTS = """\
User-agent: *
Disallow: /*?
Disallow: /web/
"""


class _Anything(PathConverter):
    """Flask's own `path` takes no line break, which an archived URL may hold in escaped form."""

    regex = r"[\s\S]+"
    part_isolating = False


class _Verbatim(Response):
    """Werkzeug would escape the Location again, and so spoil the brackets of an IPv6 address."""

    def get_wsgi_headers(self, environ: WSGIEnvironment) -> Headers:
        return self.headers


def create_app(archive: Archive) -> Flask:
    """Its routes expect a `Visit`, which `replay.server.public_app.Public` gives each request."""
    app = Flask("replay", static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = 64_000
    app.before_request(_admit)
    app.after_request(_secure)
    app.register_error_handler(Exception, _explain)
    app.add_url_rule("/healthz", "healthz", _healthz)
    app.add_url_rule("/robots.txt", "robots", lambda: Response(_ROBOTS, mimetype="text/plain"))
    app.url_map.converters["anything"] = _Anything
    app.add_url_rule("/web/<anything:_rest>", "web", _to_replay, merge_slashes=False)
    app.register_blueprint(api.blueprint)
    portal.install(app, archive)
    return app


def problem_page(problem: ErrorResponse, url: str | None = None, at: str | None = None) -> str:
    """The portal's page for a problem. What it offers beside the message may itself fail."""
    try:
        return portal.problem_page(problem.status, problem.message, url, at)
    except Exception as error:
        log.warning("The page for a %d could not be made: %s", problem.status, error)
        return portal.problem_page(problem.status, problem.message)


def _admit() -> None:
    visit().route = request.url_rule.rule if request.url_rule else "other"
    if not request.path.startswith(("/static/", "/healthz")):
        visit().check_rate()


def _secure(response: Response) -> Response:
    for name, value in _SAFE_HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _explain(error: Exception) -> Response:
    problem = ErrorResponse.of(error)
    if request.blueprint == api.blueprint.name or request.endpoint == "healthz":
        response = jsonify(error=problem.message)
    else:
        response = Response(problem_page(problem))
    response.status_code = problem.status
    response.headers.extend(problem.headers)
    return response


def _healthz() -> Response:
    """200 while the catalog, the store and the search engine all answer."""
    visit().view.check_health()
    return jsonify(status="ok")


def _to_replay(_rest: str) -> Response:
    target = header_safe(
        request.environ["RAW_URI"].encode("latin-1").decode(errors="surrogateescape")
    )
    return _Verbatim(status=302, headers={"Location": visit().links.replay_base + target})
