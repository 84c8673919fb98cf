"""Who may use the console, and that what they send comes from its own forms.

It uses HTTP authentication and no cookie: a browser shares cookies between the ports of a host,
so the scripts of an archived page could read or set them.
"""

import hmac
import os
import secrets
import threading
import time
from urllib.parse import urlsplit

from flask import Response, abort, request

PASSWORD_VARIABLE = "ARCHIVER_CONSOLE_PASSWORD"
_SECONDS_A_GUESS = 0.25
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, password: str) -> None:
        self._password = os.fsencode(password)
        self._guessing = threading.Lock()
        #: Every form carries it, and no other site can read it.
        self.token = secrets.token_urlsafe(32)

    def admit(self) -> Response | None:
        """Runs before every request, even one for a route that does not exist."""
        if not self._is_signed_in():
            challenge = {"WWW-Authenticate": 'Basic realm="archiver console", charset="UTF-8"'}
            words = "Sign in with your name and the console's password.\n"
            return Response(words, 401, challenge, mimetype="text/plain")
        if request.method not in ("GET", "HEAD") and not self._is_own_form():
            abort(
                403,
                "Nothing was done: this form came from another site, or from before the console "
                "was restarted. Go back, reload the page, and send it again.",
            )
        return None

    def _is_signed_in(self) -> bool:
        given = request.authorization
        if given is None or given.type != "basic":
            return False
        if hmac.compare_digest((given.password or "").encode(), self._password):
            return True
        # Guesses wait their turn. A lockout would let anyone shut the operator out.
        with self._guessing:
            time.sleep(_SECONDS_A_GUESS)
        return False

    def _is_own_form(self) -> bool:
        sent = request.form.get("token", "").encode()
        return _is_same_origin() and hmac.compare_digest(sent, self.token.encode())


def _is_same_origin() -> bool:
    if relation := request.headers.get("Sec-Fetch-Site"):
        return relation == "same-origin"
    return request.origin is None or urlsplit(request.origin).netloc == request.host


def secure(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def operator() -> str:
    """The name given at sign-in."""
    name = request.authorization.username if request.authorization else None
    return "".join(filter(str.isprintable, name or "")).strip()[:100] or "operator"
