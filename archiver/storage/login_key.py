"""The key that encrypts logins. It is kept out of the store, so no copy of that can reveal them."""

import os
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from cryptography.fernet import Fernet, InvalidToken
from pydantic import TypeAdapter

from archiver.errors import UsageError
from archiver.model.logins import Login
from archiver.translation import _

FILE_NAME = "logins.key"
VARIABLE = "ARCHIVER_LOGINS_KEY"
#: With its site, so that a login which is copied into another site's file is of no use there.
_CONTENT = TypeAdapter(tuple[str, Login])


class LoginKey:
    """Encrypts and decrypts logins, with the key in `$ARCHIVER_LOGINS_KEY` or in `logins.key`."""

    def __init__(self, root: Path) -> None:
        self._path = root / FILE_NAME

    @property
    def exists(self) -> bool:
        return bool(os.environ.get(VARIABLE)) or self._path.exists()

    def create(self) -> None:
        # Only its owner can read a temporary file. The link fails if another process came first.
        with NamedTemporaryFile(dir=self._path.parent, buffering=0) as file:
            file.write(Fernet.generate_key() + b"\n")
            os.fsync(file.fileno())
            with suppress(FileExistsError):
                os.link(file.name, self._path)

    def encrypt(self, site: str, login: Login) -> str:
        return self._cipher().encrypt(_CONTENT.dump_json((site, login))).decode()

    def decrypt(self, site: str, encrypted: str) -> Login:
        with suppress(InvalidToken):
            owner, login = _CONTENT.validate_json(self._cipher().decrypt(encrypted))
            if owner == site:
                return login
        raise UsageError(
            _(
                "The login was encrypted with another key than %(key)s. "
                "Copy the key from the machine that recorded it, or record it again.",
                key=self._source,
            )
        )

    @property
    def _source(self) -> str:
        return f"${VARIABLE}" if os.environ.get(VARIABLE) else str(self._path)

    def _cipher(self) -> Fernet:
        try:
            return Fernet((os.environ.get(VARIABLE) or self._path.read_text("utf-8-sig")).strip())
        except (OSError, ValueError):
            raise UsageError(
                _(
                    "The key to the logins, %(key)s, is missing or unreadable. Copy it from the "
                    "machine that recorded them. If it is lost, remove every login and record "
                    "them again.",
                    key=self._source,
                )
            ) from None
