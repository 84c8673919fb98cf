"""Signing in through the library's OpenID Connect provider."""

import logging
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.flask_client import OAuth
from flask import Flask, session
from joserfc.errors import JoseError
from werkzeug.wrappers import Response

from archiver.errors import ArchiverError
from archiver.settings.console import ConsoleSettings
from archiver.storage.accounts import Account, Accounts
from archiver.translation import _

SECRET_VARIABLE = "ARCHIVER_OPENID_SECRET"
CALLBACK_PATH = "/sign-in/openid/callback"
_TIMEOUT_SECONDS = 15

log = logging.getLogger("archiver.console")


class OpenIdFailed(ArchiverError):
    """The provider signed nobody in, or somebody who has no account."""

    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


class OpenIdClient:
    """The authorization code flow, with PKCE. The provider gives a name, and never a role."""

    def __init__(self, app: Flask, settings: ConsoleSettings, secret: str) -> None:
        self._settings = settings
        is_secure = (settings.url or "").startswith("https:")
        # Flask's signed cookie holds only the state of a sign-in that is under way.
        app.config.update(
            SECRET_KEY=secrets.token_bytes(32),
            SESSION_COOKIE_NAME=f"{'__Host-' if is_secure else ''}archiver-openid",
            SESSION_COOKIE_SECURE=is_secure,
            SESSION_COOKIE_SAMESITE="Lax",
        )
        self._client: Any = OAuth(app).register(
            "provider",
            client_id=settings.openid_client_id,
            client_secret=secret or None,
            server_metadata_url=f"{settings.openid_issuer}/.well-known/openid-configuration",
            client_kwargs={
                "scope": "openid email profile",
                "code_challenge_method": "S256",
                "default_timeout": _TIMEOUT_SECONDS,
            },
        )

    def begin(self, next_page: str) -> Response:
        """Send the browser to the provider."""
        session.clear()
        session["next"] = next_page
        with _provider_errors():
            redirect: Response = self._client.authorize_redirect(
                f"{self._settings.url}{CALLBACK_PATH}"
            )
        return redirect

    def finish(self, accounts: Accounts) -> tuple[Account, str]:
        """The account of the person whom the provider sent back, and the page to go to."""
        next_page = session.pop("next", "/")
        with _provider_errors():
            token = self._client.authorize_access_token()
            claims = token.get("userinfo") or {}
            if claims and self._settings.openid_claim not in claims:
                claims = {**self._client.userinfo(token=token), **claims}
        return self._account_of(claims, accounts), next_page

    def _account_of(self, claims: Mapping[str, Any], accounts: Accounts) -> Account:
        claim = self._settings.openid_claim
        if not isinstance(name := claims.get(claim), str):
            raise OpenIdFailed(_("The provider did not send the claim %(claim)s.", claim=claim))
        if claim == "email" and claims.get("email_verified") not in (True, "true"):
            raise OpenIdFailed(_("The provider has not verified %(name)s.", name=name), name)
        account = accounts.find(name)
        if account is None or account.disabled or account.password_hash:
            message = _(
                "%(name)s has no account that signs in this way. Ask an admin for one.", name=name
            )
            raise OpenIdFailed(message, name)
        # A provider may give a name to somebody else later, but never a subject.
        subject = f"{claims['iss']} {claims['sub']}"
        if account.openid_subject is None:
            account = accounts.link_subject(name, subject)
        if account.openid_subject != subject:
            message = _(
                "The account %(name)s belongs to another person at the provider. "
                "An admin can reset its sign-in.",
                name=name,
            )
            raise OpenIdFailed(message, name)
        return account


@contextmanager
def _provider_errors() -> Iterator[None]:
    try:
        yield
    except (requests.RequestException, AuthlibBaseError, JoseError, RuntimeError) as error:
        log.warning("Sign-in through OpenID Connect failed: %r", error)
        if isinstance(error, requests.RequestException):
            message = _("The provider did not answer as expected. The console's log says why.")
        else:
            message = _("The provider did not sign you in. The console's log says why.")
        raise OpenIdFailed(message) from None
