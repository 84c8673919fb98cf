"""The staff accounts' pages. They start no command, since that would save the password."""

from collections.abc import Callable
from contextlib import suppress

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from archiver.errors import UsageError
from archiver.model.staff import CONSOLE_PASSWORD, Role
from archiver.storage.accounts import Account, Accounts
from archiver.translation import _
from replay.console.context import audit, console, field, form_error
from replay.console.roles import current_user, requires

pages = Blueprint("users", __name__)


@pages.get("/users")
@requires(Role.ADMIN)
def listing() -> str:
    return render_template("users.html", accounts=_accounts().every(), has_openid=_has_openid())


@pages.post("/users")
@requires(Role.ADMIN)
def add() -> ResponseReturnValue:
    try:
        added = _accounts().add(field("name"), _role(), _password())
    except UsageError as error:
        return form_error(str(error), listing)
    audit("users add", f"{added.name} --role {added.role}")
    return redirect(url_for(".listing", added=added.name), 303)


@pages.get("/user")
@requires(Role.ADMIN)
def one() -> str:
    account = _accounts().get(field("name"))
    return render_template(
        "user.html", account=account, is_own=_is_own(account), has_openid=_has_openid()
    )


@pages.post("/user/role")
@requires(Role.ADMIN)
def set_role() -> ResponseReturnValue:
    return _change("role", lambda name: _accounts().set_role(name, _role()), field("role"))


@pages.post("/user/password")
@requires(Role.ADMIN)
def set_password() -> ResponseReturnValue:
    detail = "--openid" if field("openid") else ""
    return _change("password", lambda name: _accounts().set_password(name, _password()), detail)


@pages.post("/user/disable")
@requires(Role.ADMIN)
def disable() -> ResponseReturnValue:
    return _change("disable", lambda name: _accounts().set_disabled(name, True))


@pages.post("/user/enable")
@requires(Role.ADMIN)
def enable() -> ResponseReturnValue:
    return _change("enable", lambda name: _accounts().set_disabled(name, False))


def _change(verb: str, change: Callable[[str], Account], detail: str = "") -> ResponseReturnValue:
    account = _accounts().get(field("name"))
    # This also leaves at least one admin who can sign in.
    if _is_own(account):
        return form_error(_("Only another admin can change your account here."), one)
    try:
        change(account.name)
    except UsageError as error:
        return form_error(str(error), one)
    audit(f"users {verb}", f"{account.name} {detail}".strip())
    return redirect(url_for(".one", name=account.name, saved=1), 303)


def _accounts() -> Accounts:
    return Accounts(console().storage)


def _has_openid() -> bool:
    return console().settings.console.openid_issuer is not None


def _is_own(account: Account) -> bool:
    return current_user().via != CONSOLE_PASSWORD and current_user().name == account.name


def _role() -> Role:
    with suppress(ValueError):
        return Role(field("role"))
    raise UsageError(_("Choose a role."))


def _password() -> str | None:
    return None if field("openid") else request.form.get("password", "")
