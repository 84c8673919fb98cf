"""The console's authentication and CSRF protection.

It uses HTTP authentication and no cookie: a browser shares cookies between the ports of a host,
so the scripts of an archived page could read or set them.
"""

import hmac
import os
import secrets
from urllib.parse import urlsplit

from flask import Response, abort, g, request
from werkzeug.exceptions import TooManyRequests

from archiver.model.staff import Role
from replay.common.clients import TrustedProxies
from replay.console.roles import ConsoleUser, required_role
from replay.console.throttle import PasswordThrottle

PASSWORD_VARIABLE = "ARCHIVER_CONSOLE_PASSWORD"
_MAX_BROWSERS = 1000
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class ConsoleAuth:
    """Requires the password for every request, and the CSRF token for every form."""

    def __init__(self, password: str, proxies: TrustedProxies) -> None:
        self._password = os.fsencode(password)
        self._proxies = proxies
        self._throttle = PasswordThrottle()
        self._signed_in: set[tuple[object, ...]] = set()
        #: Every form carries it, and no other site can read it.
        self.token = secrets.token_urlsafe(32)

    def check_request(self) -> Response | None:
        """Runs before every request, even one for a route that does not exist."""
        try:
            is_signed_in = self._is_signed_in()
        except TooManyRequests as error:
            message = "Too many wrong passwords came from your address. Try again in a moment.\n"
            return Response(
                message, 429, {"Retry-After": str(error.retry_after)}, mimetype="text/plain"
            )
        if not is_signed_in:
            challenge = {"WWW-Authenticate": 'Basic realm="archiver console", charset="UTF-8"'}
            message = "Sign in with your name and the console's password.\n"
            return Response(message, 401, challenge, mimetype="text/plain")
        g.user = ConsoleUser(operator(), Role.ADMIN, "console password")
        if not g.user.can(role := required_role(request.endpoint, request.method)):
            abort(403, f"Nothing was done: this needs the role {role}.")
        if request.method not in ("GET", "HEAD") and not self._passes_csrf_check():
            abort(
                403,
                "Nothing was done: this form came from another site, or from before the console "
                "was restarted. Go back, reload the page, and send it again.",
            )
        return None

    def _is_signed_in(self) -> bool:
        credentials = request.authorization
        if credentials is None or credentials.type != "basic":
            return False
        # Through a tunnel all clients have one address, so a browser that has signed in is
        # counted apart from it. Others' guesses then cannot keep the operator out.
        network = self._network()
        browser = (network, credentials.username, request.user_agent.string)
        is_correct = self._throttle.check(
            browser if browser in self._signed_in else network,
            lambda: hmac.compare_digest((credentials.password or "").encode(), self._password),
        )
        if is_correct and len(self._signed_in) < _MAX_BROWSERS:
            self._signed_in.add(browser)
        return is_correct

    def _network(self) -> bytes:
        """The client's address, or its /64 in IPv6. Only a trusted proxy may name another."""
        peer = request.remote_addr or ""
        client = self._proxies.client(peer, request.headers.get("X-Forwarded-For"))
        address = (client if client.is_verified else self._proxies.client(peer, None)).address
        return address.packed[:8] if address else b""

    def _passes_csrf_check(self) -> bool:
        sent = request.form.get("token", "").encode()
        return _is_same_origin() and hmac.compare_digest(sent, self.token.encode())


def _is_same_origin() -> bool:
    if relation := request.headers.get("Sec-Fetch-Site"):
        return relation == "same-origin"
    return request.origin is None or urlsplit(request.origin).netloc == request.host


def add_security_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def operator() -> str:
    """The name given at sign-in."""
    name = request.authorization.username if request.authorization else None
    return "".join(filter(str.isprintable, name or "")).strip()[:100] or "operator"
