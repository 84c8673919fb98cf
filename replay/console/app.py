"""The console's Flask application."""

import logging
from contextlib import suppress

import jinja2
from flask import Flask, Response, render_template, request, send_from_directory
from werkzeug.exceptions import HTTPException
from werkzeug.local import LocalProxy

from archiver.errors import ArchiverError, NotArchived, UsageError
from archiver.model.dates import readable
from archiver.model.display import readable_url
from archiver.ops.takedown import describe
from archiver.translation import _, current_language
from archiver.translation.catalogs import all_languages
from replay.console import (
    access,
    audit_log,
    auth,
    categories,
    collection_crawls,
    collections,
    command_history,
    context,
    crawls,
    erasure,
    indexing,
    languages,
    legal_deposit,
    limits,
    nominations,
    preservation,
    prometheus,
    quality,
    reporting,
    roles,
    saving,
    search_statistics,
    sign_in,
    sites,
    staff_export,
    staff_replay,
    users,
    watching,
)
from replay.console.commands import ConsoleCommand
from replay.console.openid import OpenIdClient
from replay.portal import theme

_MAX_FORM_BYTES = 200_000_000
_MAX_TEXT_BYTES = 5_000_000

log = logging.getLogger("archiver.console")


def create_app(console: context.ConsoleContext, password: str, openid_secret: str = "") -> Flask:
    app = Flask("replay.console.app")
    app.config.update(MAX_CONTENT_LENGTH=_MAX_FORM_BYTES, MAX_FORM_MEMORY_SIZE=_MAX_TEXT_BYTES)
    app.extensions[context.KEY] = console
    settings = console.settings.console
    openid = OpenIdClient(app, settings, openid_secret) if settings.openid_issuer else None
    authentication = auth.ConsoleAuth(console.storage, console.settings, password, openid)
    app.extensions[auth.KEY] = authentication
    app.before_request(authentication.check_request)
    app.after_request(auth.add_security_headers)
    app.register_error_handler(Exception, _error_response)
    app.add_url_rule(
        "/shared/<name>", "shared", lambda name: send_from_directory(theme.STATIC, name)
    )
    for module in (
        crawls,
        indexing,
        collections,
        collection_crawls,
        nominations,
        saving,
        watching,
        quality,
        limits,
        sites,
        access,
        legal_deposit,
        staff_replay,
        staff_export,
        categories,
        preservation,
        erasure,
        reporting,
        search_statistics,
        command_history,
        prometheus,
        sign_in,
        users,
        audit_log,
    ):
        app.register_blueprint(module.pages)
    languages.install(app, all_languages(console.storage.root, console.settings))
    templates = app.jinja_env
    shared = jinja2.PrefixLoader({"portal": jinja2.FileSystemLoader(theme.TEMPLATES)})
    templates.loader = jinja2.ChoiceLoader([app.create_global_jinja_loader(), shared])
    templates.trim_blocks = templates.lstrip_blocks = True
    templates.filters.update(address=readable_url, number=_number, when=readable, describe=describe)
    templates.globals.update(
        token=LocalProxy(authentication.form_token),
        may_open=roles.may_open,
        may_send=roles.may_send,
        operator=auth.operator,
        finished=_finished,
        folder=console.storage.root.name,
    )
    return app


def _number(value: float, decimals: int = 0) -> str:
    return current_language().fixed(value, decimals)


def _finished() -> ConsoleCommand | None:
    """The command whose form led to this page."""
    with suppress(NotArchived):
        return context.console().commands.get(request.args.get("done", ""))
    return None


def _error_response(error: Exception) -> Response:
    """The error page. Unlike the portal's, it shows the cause."""
    match error:
        case HTTPException(code=int(status)):
            message = error.description
        case UsageError():
            status, message = 400, str(error)
        case NotArchived():
            status, message = 404, str(error)
        case ArchiverError():
            status, message = 503, str(error)
        case OSError():
            cause = f"{error.strerror}: {error.filename}"
            status, message = 503, _("%(cause)s. Check the archive's disk.", cause=cause)
        case _:
            log.error("A request failed.", exc_info=error)
            status, message = 500, _("The console failed to answer. Its log says why.")
    return Response(render_template("problem.html", status=status, message=message), status)
