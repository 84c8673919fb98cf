"""Staff accounts, one file each in the store."""

import re
import secrets
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from archiver.errors import NotArchived, UsageError
from archiver.model import dates
from archiver.model.staff import Role
from archiver.storage.json_folder import JsonFolder
from archiver.storage.storage import Storage
from archiver.store import layout
from archiver.translation import _

MIN_PASSWORD, MAX_PASSWORD = 12, 1000
_NAME = re.compile(r"[a-z0-9][a-z0-9._@+-]{0,99}")
_HASHER = PasswordHasher()


@dataclass(frozen=True, slots=True)
class Account:
    """A member of staff, who signs in either with a password or through OpenID Connect."""

    name: str
    role: Role
    created: str
    #: Changed to end all of the account's sessions.
    session_key: str
    #: Argon2id. None if the account signs in through OpenID Connect.
    password_hash: str | None = None
    #: The provider's permanent id for the person, kept at the first sign-in.
    openid_subject: str | None = None
    disabled: bool = False

    @property
    def sign_in(self) -> str:
        return "password" if self.password_hash else "openid"


_FOLDER = JsonFolder(layout.USERS, Account)


class Accounts:
    """Reads and changes the accounts. A password of None means OpenID Connect."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def every(self) -> list[Account]:
        return _FOLDER.every(self._storage)

    def find(self, name: str) -> Account | None:
        return _FOLDER.get(self._storage, _normal_name(name))

    def get(self, name: str) -> Account:
        return _existing(self.find(name), name)

    def add(self, name: str, role: Role, password: str | None) -> Account:
        name = checked_name(name)
        account = Account(name, role, dates.now(), _new_key(), _hash(password, name))

        def create(existing: Account | None) -> Account:
            if existing:
                raise UsageError(_("There is already an account named %(name)s.", name=name))
            return account

        return _FOLDER.update(self._storage, name, create)

    def set_role(self, name: str, role: Role) -> Account:
        return self._change(name, lambda old: replace(old, role=role))

    def set_password(self, name: str, password: str | None) -> Account:
        hashed = _hash(password, name)
        return self._change(
            name,
            lambda old: replace(
                old, password_hash=hashed, openid_subject=None, session_key=_new_key()
            ),
        )

    def set_disabled(self, name: str, disabled: bool) -> Account:
        def change(old: Account) -> Account:
            key = _new_key() if disabled else old.session_key
            return replace(old, disabled=disabled, session_key=key)

        return self._change(name, change)

    def link_subject(self, name: str, subject: str) -> Account:
        """Keep the provider's id for the person, unless the account has one."""
        return self._change(
            name, lambda old: replace(old, openid_subject=old.openid_subject or subject)
        )

    def _change(self, name: str, change: Callable[[Account], Account]) -> Account:
        name = self.get(name).name
        return _FOLDER.update(self._storage, name, lambda old: change(_existing(old, name)))


def checked_name(typed: str) -> str:
    if not _NAME.fullmatch(name := _normal_name(typed)):
        raise UsageError(
            _(
                "An account's name is a word such as ana.silva, or an e-mail address: up to 100 "
                "letters without accents, digits, and . _ @ + -"
            )
        )
    return name


def accepts_password(account: Account | None, password: str) -> bool:
    """It takes as long with no account, so that the time does not show which names exist."""
    hashed = account.password_hash if account and not account.disabled else None
    try:
        _HASHER.verify(hashed or _unmatched_hash(), _password_bytes(password))
    except (VerificationError, InvalidHashError):
        return False
    return hashed is not None


def _existing(account: Account | None, name: str) -> Account:
    if account is None:
        raise NotArchived(_("There is no account named %(name)s.", name=name))
    return account


def _normal_name(typed: str) -> str:
    # Outside ASCII, lower() maps some other letters to ours, such as the Kelvin sign to k.
    return typed.strip().lower() if typed.strip().isascii() else typed


def _hash(password: str | None, name: str) -> str | None:
    if password is None:
        return None
    if not MIN_PASSWORD <= len(password.strip()) <= MAX_PASSWORD:
        raise UsageError(
            _(
                "A password has %(least)s to %(most)s characters. A few words make a good one.",
                least=MIN_PASSWORD,
                most=MAX_PASSWORD,
            )
        )
    if _normal_name(password) == _normal_name(name):
        raise UsageError(_("The password must differ from the account's name."))
    return _HASHER.hash(_password_bytes(password))


def _password_bytes(password: str) -> bytes:
    """Keyboards differ in whether an accent is a character of its own."""
    return unicodedata.normalize("NFKC", password).encode(errors="replace")


@cache
def _unmatched_hash() -> str:
    return _HASHER.hash(_new_key())


def _new_key() -> str:
    return secrets.token_hex(16)
