"""The pages for signing in and out, and for one's own password."""

import re
from urllib.parse import urlsplit

from flask import Blueprint, abort, g, make_response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import TooManyRequests
from werkzeug.wrappers import Response

from archiver.errors import UsageError
from archiver.model.staff import Author, Role
from archiver.storage.accounts import Accounts
from archiver.translation import _
from replay.console.auth import authentication, too_many_guesses
from replay.console.context import audit, console, form_error
from replay.console.openid import CALLBACK_PATH, OpenIdFailed
from replay.console.roles import ConsoleUser, current_user, public, requires

#: A path of this console. Browsers take `//` and `/\` for the start of another host.
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]{0,2000}")

pages = Blueprint("sign_in", __name__)


@pages.get("/sign-in")
@public
def form() -> str:
    return render_template(
        "sign_in.html", next_page=_next_page(), has_openid=authentication().openid is not None
    )


@pages.post("/sign-in")
@public
def with_password() -> ResponseReturnValue:
    name, password = request.form.get("name", ""), request.form.get("password", "")
    try:
        user = authentication().passwords.user_of(name, password)
    except TooManyRequests as error:
        return _refusal(too_many_guesses(), 429), {"Retry-After": str(error.retry_after)}
    if user is None:
        return _refusal(_("The name or the password is wrong."), 403)
    return _signed_in(user, _next_page())


@pages.get("/sign-in/openid")
@public
def with_openid() -> ResponseReturnValue:
    client = authentication().openid or abort(404)
    # The provider's answer comes to `console.url`, where the browser must hold the cookie.
    home = console().settings.console.url or ""
    if (
        urlsplit(home).hostname != urlsplit(request.host_url).hostname
        and "moved" not in request.args
    ):
        return redirect(home + url_for(".with_openid", next=_next_page(), moved=1), 303)
    try:
        return client.begin(_next_page())
    except OpenIdFailed as error:
        return _refusal(str(error), 502)


@pages.get(CALLBACK_PATH)
@public
def from_provider() -> ResponseReturnValue:
    client = authentication().openid or abort(404)
    try:
        account, next_page = client.finish(Accounts(console().storage))
    except OpenIdFailed as error:
        authentication().passwords.record(Author(error.name[:100], "openid"), "refused")
        return _refusal(str(error), 403)
    return _signed_in(ConsoleUser.of(account), next_page)


@pages.post("/sign-out")
@requires(Role.VIEWER)
def sign_out() -> ResponseReturnValue:
    audit("sign out")
    console().passes.revoke(current_user().name)
    response = redirect(url_for(".form"), 303)
    authentication().close_session(response)
    return response


@pages.get("/account")
def account() -> str:
    return render_template("account.html")


@pages.post("/account")
@requires(Role.VIEWER)
def change_password() -> ResponseReturnValue:
    user, typed = current_user(), request.form
    if user.via != "password":
        return form_error(_("You did not sign in with an account's password."), account)
    if typed.get("password") != typed.get("again"):
        return form_error(_("The two new passwords differ."), account)
    if authentication().passwords.user_of(user.name, typed.get("current", "")) != user:
        return form_error(_("The current password is wrong."), account)
    try:
        changed = Accounts(console().storage).set_password(user.name, typed.get("password", ""))
    except UsageError as error:
        return form_error(str(error), account)
    audit("users password", user.name)
    response = redirect(url_for(".account", changed=1), 303)
    authentication().open_session(ConsoleUser.of(changed), response)
    return response


def _signed_in(user: ConsoleUser, next_page: str) -> ResponseReturnValue:
    g.user = user
    audit("sign in")
    response = redirect(next_page, 303)
    authentication().open_session(user, response)
    return response


def _refusal(message: str, status: int) -> Response:
    g.form_error = message
    return make_response(form(), status)


def _next_page() -> str:
    wanted = request.values.get("next", "")
    return wanted if _OWN_PAGE.fullmatch(wanted) else "/"
