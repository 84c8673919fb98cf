"""The Flask application on the portal's origin: the portal's pages and the APIs."""

from wsgiref.types import WSGIEnvironment

from flask import Blueprint, Flask, Response, jsonify, request
from werkzeug.datastructures import Headers
from werkzeug.routing import PathConverter

from replay import api, portal
from replay.common.context import context
from replay.common.errors import ErrorResponse
from replay.common.search_log import SearchLog
from replay.common.urls import header_safe
from replay.federation import asking
from replay.portal.error_pages import error_page
from replay.portal.theme import PAGE_POLICY, Theme
from replay.wayback import aggregate

_SECURITY_HEADERS = {
    "Content-Security-Policy": f"{PAGE_POLICY}; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    # A new access rule applies at once, so caches must revalidate every time.
    "Cache-Control": "no-cache",
}
_ROBOTS = """\
User-agent: *
Disallow: /*?
Disallow: /web/
Disallow: /aggregate/
"""


class _AnyPathConverter(PathConverter):
    """Like Flask's `path`, but also matches the escaped line breaks in an archived URL."""

    regex = r"[\s\S]+"
    part_isolating = False


class _VerbatimResponse(Response):
    """Stops Werkzeug from escaping Location again, which breaks an IPv6 address's brackets."""

    def get_wsgi_headers(self, environ: WSGIEnvironment) -> Headers:
        return self.headers


def create_app(theme: Theme, search_log: SearchLog, *own: Blueprint) -> Flask:
    """Its routes need the `RequestContext` that `PublicApp` adds to each request."""
    app = Flask("replay", static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = 64_000
    app.before_request(_check_rate)
    app.after_request(_add_security_headers)
    app.register_error_handler(Exception, _error_response)
    app.add_url_rule("/healthz", "healthz", _healthz)
    app.add_url_rule("/robots.txt", "robots", lambda: Response(_ROBOTS, mimetype="text/plain"))
    app.url_map.converters["anything"] = _AnyPathConverter
    app.add_url_rule("/web/<anything:_rest>", "web", _to_replay, merge_slashes=False)
    app.register_blueprint(api.blueprint)
    app.register_blueprint(aggregate.pages)
    asking.install(app, theme.settings)
    portal.install(app, theme, search_log, *own)
    return app


def _check_rate() -> None:
    context().route = request.url_rule.rule if request.url_rule else "other"
    if not request.path.startswith(("/static/", "/healthz")):
        context().check_rate()


def _add_security_headers(response: Response) -> Response:
    for name, value in _SECURITY_HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _error_response(error: Exception) -> Response:
    failure = ErrorResponse.of(error)
    if request.blueprint == api.blueprint.name or request.endpoint == "healthz":
        response = jsonify(error=failure.message)
    else:
        response = Response(error_page(failure))
    response.status_code = failure.status
    response.headers.extend(failure.headers)
    return response


def _healthz() -> Response:
    """200 while the catalog, the store and the search engine all answer."""
    context().view.check_health()
    return jsonify(status="ok")


def _to_replay(_rest: str) -> Response:
    target = header_safe(
        request.environ["RAW_URI"].encode("latin-1").decode(errors="surrogateescape")
    )
    return _VerbatimResponse(status=302, headers={"Location": context().links.replay_base + target})
