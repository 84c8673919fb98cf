"""The check of every request to the console: who sent it, their role, and where it came from.

A browser shares cookies between the ports of a host, where archived pages run their scripts. So the
session's cookie is hidden from scripts and holds only a random token, and it does not suffice: a
form must come from the console's own origin, and carry a token that no other origin can read.
"""

import hashlib
import hmac
from urllib.parse import urlsplit

from flask import abort, current_app, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import TooManyRequests
from werkzeug.urls import iri_to_uri
from werkzeug.wrappers import Response

from archiver.model.staff import CONSOLE_PASSWORD, Role
from archiver.settings import Settings
from archiver.storage.accounts import Accounts
from archiver.storage.storage import Storage
from archiver.translation import _
from replay.common.clients import TrustedProxies
from replay.console.openid import OpenIdClient
from replay.console.passwords import PasswordCheck
from replay.console.roles import READING_METHODS, ConsoleUser, current_user, required_role
from replay.console.sessions import SessionFolder

PASSWORD_VARIABLE = "ARCHIVER_CONSOLE_PASSWORD"
KEY = "console authentication"
#: Sent by a page that updates itself, which is not a use of its session.
_UPDATE_HEADER = "X-Page-Update"
#: Browsers take a cookie so named only from this host, over TLS, and the newer not from a script.
_SECURE_PREFIX = "__Host-Http-"
_MAX_SIGN_IN_BYTES = 20_000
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
    """Takes a session's cookie or HTTP Basic credentials, and refuses what the role may not do."""

    def __init__(
        self, storage: Storage, settings: Settings, password: str, openid: OpenIdClient | None
    ) -> None:
        self.passwords = PasswordCheck(storage, password)
        self.openid = openid
        self._storage = storage
        self._proxies = TrustedProxies(settings.serve.trusted_proxies)
        self._url = settings.console.url or ""
        self._sessions = SessionFolder(storage.root, settings.console)
        self._form_key = self._sessions.form_key()

    def check_request(self) -> ResponseReturnValue | None:
        """Runs before every request, even one for a route that does not exist."""
        self._note_client()
        is_form = request.method not in READING_METHODS
        if (role := required_role(request.endpoint, request.method)) is None:
            request.max_content_length = _MAX_SIGN_IN_BYTES
            if is_form and not _is_same_origin():
                _refuse_form()
            return None
        try:
            user = self._user_of_session() or self._user_of_basic()
        except TooManyRequests as error:
            headers = {"Retry-After": str(error.retry_after)}
            return Response(too_many_guesses() + "\n", 429, headers, mimetype="text/plain")
        if user is None:
            return _ask_to_sign_in()
        g.user = user
        if not user.can(role):
            abort(403, _("Your role does not allow this, so nothing was done. Ask an admin."))
        if is_form and not (_is_same_origin() and self._has_form_token()):
            _refuse_form()
        return None

    def form_token(self) -> str:
        """Each account has its own. It outlasts a restart, so an open form can still be sent."""
        user = g.get("user") if g else None
        account = user.name if user and user.via != CONSOLE_PASSWORD else ""
        return hmac.new(self._form_key, account.encode(), "sha256").hexdigest()

    def open_session(self, user: ConsoleUser, response: Response) -> None:
        for token in self._tokens():
            self._sessions.end(token)
        token = self._sessions.open(user.name, user.via, user.credential)
        is_secure = self._is_secure()
        response.set_cookie(
            self._cookie_name(is_secure), token, secure=is_secure, httponly=True, samesite="Lax"
        )

    def close_session(self, response: Response) -> None:
        for token in self._tokens():
            self._sessions.end(token)
        response.delete_cookie(self._cookie_name(self._is_secure()), secure=self._is_secure())

    def _user_of_session(self) -> ConsoleUser | None:
        users = {token: user for token in self._tokens() if (user := self._user_of_token(token))}
        if len(users) != 1:
            # A page on another port has added a cookie, and the user's own cannot be told from it.
            for token in users:
                self._sessions.end(token)
            return None
        ((token, user),) = users.items()
        is_by_user = request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
        if is_by_user and _UPDATE_HEADER not in request.headers:
            self._sessions.mark_used(token)
        return user

    def _user_of_token(self, token: str) -> ConsoleUser | None:
        if (session := self._sessions.find(token)) is None:
            return None
        if session.via == CONSOLE_PASSWORD:
            password = self.passwords.console_password
            user = ConsoleUser(session.name, Role.ADMIN, CONSOLE_PASSWORD, password)
        elif (account := Accounts(self._storage).find(session.name)) and not account.disabled:
            user = ConsoleUser.of(account)
        else:
            return None
        return user if session.was_opened_with(token, user.credential) else None

    def _user_of_basic(self) -> ConsoleUser | None:
        sent = request.authorization
        if sent is None or sent.type != "basic":
            return None
        user = self.passwords.user_of(sent.username or "", sent.password or "")
        if user and request.endpoint != "prometheus.exposition":
            self.passwords.record(user.author, "done")
        return user

    def _tokens(self) -> list[str]:
        secure = request.cookies.getlist(self._cookie_name(True))
        if secure or self._url.startswith("https:"):
            return secure
        return request.cookies.getlist(self._cookie_name(False))

    def _cookie_name(self, is_secure: bool) -> str:
        """Consoles on two ports of a host need two names."""
        console = hashlib.sha256(ascii((request.host, self._storage.root)).encode()).hexdigest()
        return f"{_SECURE_PREFIX if is_secure else ''}archiver-{console[:8]}"

    def _is_secure(self) -> bool:
        """Behind a proxy, only the form's origin shows that the browser uses TLS."""
        return any(url.startswith("https:") for url in (self._url, request.origin or ""))

    def _note_client(self) -> None:
        """Its address, and its /64 in IPv6. Only a trusted proxy may name another than its own."""
        peer = request.remote_addr or ""
        client = self._proxies.client(peer, request.headers.get("X-Forwarded-For"))
        address = (client if client.is_verified else self._proxies.client(peer, None)).address
        g.address, g.network = (str(address), address.packed[:8]) if address else ("", b"")

    def _has_form_token(self) -> bool:
        sent = request.form.get("token", "").encode()
        return hmac.compare_digest(sent, self.form_token().encode())


def authentication() -> ConsoleAuth:
    current: ConsoleAuth = current_app.extensions[KEY]
    return current


def operator() -> str:
    """The name of the signed-in user."""
    return current_user().name


def too_many_guesses() -> str:
    return _("Too many wrong passwords were tried. Try again in a moment.")


def add_security_headers(response: Response) -> Response:
    """A route may set a content security policy of its own."""
    policy = response.headers.get("Content-Security-Policy")
    response.headers.update(_HEADERS | ({"Content-Security-Policy": policy} if policy else {}))
    return response


def _ask_to_sign_in() -> ResponseReturnValue:
    """A browser is never asked for Basic credentials, because it could not then sign out."""
    is_update = _UPDATE_HEADER in request.headers
    is_page = "text/html" in request.headers.get("Accept", "")
    if not (is_update or is_page or "Sec-Fetch-Dest" in request.headers):
        challenge = {"WWW-Authenticate": 'Basic realm="archiver console", charset="UTF-8"'}
        message = _("Sign in with your name and password.")
        return Response(message + "\n", 401, challenge, mimetype="text/plain")
    if request.method in READING_METHODS and not is_update:
        page = request.url.removeprefix(request.host_url[:-1])
        return redirect(url_for("sign_in.form", next=iri_to_uri(page)), 303)
    return render_template("signed_out.html"), 401, {"WWW-Authenticate": "Cookie"}


def _is_same_origin() -> bool:
    if relation := request.headers.get("Sec-Fetch-Site"):
        return relation == "same-origin"
    return request.origin is None or urlsplit(request.origin).netloc == request.host


def _refuse_form() -> None:
    abort(
        403,
        _(
            "Nothing was done: this form came from another site, or was opened by another user. "
            "Go back, reload the page, and send it again."
        ),
    )
