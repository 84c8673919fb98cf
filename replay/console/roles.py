"""Who is signed in to the console, and the role that each route needs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from flask import current_app, g

from archiver.model.staff import Author, Role

F = TypeVar("F", bound=Callable[..., object])
READING_METHODS = ("GET", "HEAD", "OPTIONS")


@dataclass(frozen=True, slots=True)
class ConsoleUser:
    """The member of staff who made this request. Templates have it as `g.user`."""

    name: str
    role: Role
    via: str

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


def required_role(endpoint: str | None, method: str) -> Role:
    default = Role.VIEWER if method in READING_METHODS else Role.CURATOR
    return getattr(current_app.view_functions.get(endpoint or ""), "required_role", default)
