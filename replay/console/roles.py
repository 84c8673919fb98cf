"""Who is signed in to the console, and the role that each route needs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from flask import current_app, g

from archiver.model.staff import Author, Role
from archiver.storage.accounts import Account

F = TypeVar("F", bound=Callable[..., object])
READING_METHODS = ("GET", "HEAD", "OPTIONS")


@dataclass(frozen=True, slots=True)
class ConsoleUser:
    """The member of staff who made this request. Templates have it as `g.user`."""

    name: str
    role: Role
    via: str
    #: What a session depends on. When it changes, the session ends.
    credential: bytes = field(default=b"", repr=False)

    @classmethod
    def of(cls, account: Account) -> "ConsoleUser":
        return cls(account.name, account.role, account.sign_in, account.session_key.encode())

    @property
    def author(self) -> Author:
        return Author(self.name, self.via)

    def can(self, role: Role | str) -> bool:
        return self.role.includes(role)


def current_user() -> ConsoleUser:
    user: ConsoleUser = g.user
    return user


def requires(role: Role) -> Callable[[F], F]:
    """Give a route another role than the default: viewer to read, and curator for a form."""

    def mark(view: F) -> F:
        view.required_role = role  # type: ignore[attr-defined]
        return view

    return mark


def public(view: F) -> F:
    """Open a route to those who have not signed in."""
    view.required_role = None  # type: ignore[attr-defined]
    return view


def may_send(endpoint: str) -> bool:
    """Whether the user's role allows this route's form."""
    role = required_role(endpoint, "POST")
    return role is None or current_user().can(role)


def may_open(endpoint: str) -> bool:
    role = required_role(endpoint, "GET")
    return role is None or current_user().can(role)


def required_role(endpoint: str | None, method: str) -> Role | None:
    """None for a public route. The sign-in page needs the style sheets."""
    if endpoint in ("static", "shared"):
        return None
    default = Role.VIEWER if method in READING_METHODS else Role.CURATOR
    return getattr(current_app.view_functions.get(endpoint or ""), "required_role", default)
