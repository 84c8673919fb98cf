"""The console's sessions, as files in the archive's folder, so that they outlast a restart."""

import hashlib
import hmac
import os
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from archiver.settings.console import ConsoleSettings

FOLDER = "sessions"


@dataclass(frozen=True, slots=True)
class ConsoleSession:
    """One sign-in. Its token is only in the browser: the file is named by the token's hash."""

    name: str
    via: str
    started: float
    #: Ties the session to the credential that it was opened with, and reveals neither.
    proof: str

    def was_opened_with(self, token: str, credential: bytes) -> bool:
        return hmac.compare_digest(self.proof, _proof(token, credential))


_SESSION_JSON = TypeAdapter(ConsoleSession)


class SessionFolder:
    """Opens, finds and ends sessions. A file's modification time is the session's last use."""

    def __init__(self, root: Path, settings: ConsoleSettings) -> None:
        self._folder = root / FOLDER
        self._settings = settings

    def form_key(self) -> bytes:
        """The secret from which the forms' tokens are made."""
        path = self._folder / "form-key"
        with suppress(FileNotFoundError):
            if key := path.read_bytes():
                return key
        self._write(path, key := secrets.token_bytes(32))
        return key

    def open(self, name: str, via: str, credential: bytes) -> str:
        """Start a session, and return its token."""
        for path in self._folder.glob("*.json"):
            self._read(path)
        token = secrets.token_urlsafe(32)
        session = ConsoleSession(name, via, time.time(), _proof(token, credential))
        self._write(self._path(token), _SESSION_JSON.dump_json(session))
        return token

    def find(self, token: str) -> ConsoleSession | None:
        return self._read(self._path(token))

    def mark_used(self, token: str) -> None:
        with suppress(FileNotFoundError):
            os.utime(self._path(token), (now := time.time(), now))

    def end(self, token: str) -> None:
        self._path(token).unlink(missing_ok=True)

    def _read(self, path: Path) -> ConsoleSession | None:
        """None for a session that has ended, whose file is then deleted."""
        with suppress(FileNotFoundError, ValidationError):
            session = _SESSION_JSON.validate_json(path.read_bytes())
            ends = min(
                session.started + self._settings.session_hours * 3600,
                path.stat().st_mtime + self._settings.idle_minutes * 60,
            )
            if time.time() < ends:
                return session
        path.unlink(missing_ok=True)
        return None

    def _write(self, path: Path, data: bytes) -> None:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        path.with_suffix(".new").write_bytes(data)
        path.with_suffix(".new").replace(path)

    def _path(self, token: str) -> Path:
        return self._folder / f"{hashlib.sha256(token.encode()).hexdigest()}.json"


def _proof(token: str, credential: bytes) -> str:
    return hmac.new(token.encode(), credential, "sha256").hexdigest()
