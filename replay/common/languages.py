"""Which language a request gets, and remembering a choice."""

from collections.abc import Sequence

from werkzeug.wrappers import Request, Response

from archiver.translation.language import Language

#: The name of both the parameter and the cookie that hold a visitor's choice.
LANGUAGE_PARAMETER = "lang"
_YEAR = 365 * 24 * 3600


def negotiate(languages: Sequence[Language], request: Request) -> Language:
    """The language just chosen, else the one chosen before, else the browser's."""
    by_code = {language.code: language for language in languages}
    accepted = (value for value, quality in request.accept_languages if quality)
    browser_codes = (
        code for value in accepted for code in (value, value.partition("-")[0].lower())
    )
    # In a replay address, the parameters are the archived URL's own.
    chosen = None if request.path.startswith("/web/") else request.args.get(LANGUAGE_PARAMETER)
    for code in (chosen, request.cookies.get(LANGUAGE_PARAMETER), *browser_codes):
        if code in by_code:
            return by_code[code]
    return languages[0]


def remember_choice(languages: Sequence[Language], request: Request, response: Response) -> None:
    if response.mimetype == "text/html":
        response.vary.update(("Accept-Language", "Cookie"))
        chosen = request.args.get(LANGUAGE_PARAMETER, "")
        if any(language.code == chosen for language in languages):
            response.set_cookie(
                LANGUAGE_PARAMETER, chosen, max_age=_YEAR, samesite="Lax", httponly=True
            )
