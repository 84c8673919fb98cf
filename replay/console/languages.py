"""The console in each member of staff's language."""

from collections.abc import Sequence
from urllib.parse import urlencode
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask, Request, Response, request

from archiver.translation import use_language
from archiver.translation.language import Language
from archiver.translation.templates import translate_templates
from replay.common.languages import LANGUAGE_PARAMETER, negotiate, remember_choice


def install(app: Flask, languages: Sequence[Language]) -> None:
    """Answer each request, and refuse it too, in the language that it asks for."""
    answer = app.wsgi_app

    def in_its_language(environ: WSGIEnvironment, start_response: StartResponse) -> object:
        with use_language(negotiate(languages, Request(environ, populate_request=False))):
            return answer(environ, start_response)

    @app.after_request
    def remember(response: Response) -> Response:
        remember_choice(languages, request, response)
        return response

    app.wsgi_app = in_its_language  # type: ignore[assignment, method-assign]
    translate_templates(app.jinja_env)
    app.jinja_env.globals.update(languages=languages, language_link=_language_link)


def _language_link(code: str) -> str:
    """This page in another language. A form's address may take no GET, so that leads home."""
    if request.method != "GET":
        return f"{request.script_root}/?{urlencode({LANGUAGE_PARAMETER: code})}"
    return "?" + urlencode({**request.args.to_dict(), LANGUAGE_PARAMETER: code})
