"""Passes to staff replay. A pass is part of the address, so that origin needs no cookie."""

import secrets
import threading
from dataclasses import dataclass, field

from cachetools import TTLCache

from archiver.model.staff import Author
from replay.common.urls import PublicUrls

#: A pass ends this long after the last page that its holder opened in the console.
PASS_SECONDS = 3600
_MAX_PASSES = 10_000


@dataclass(frozen=True, slots=True)
class PassHolder:
    """A member of staff, at one address."""

    author: Author
    address: str
    #: The console's origin, and staff replay's base, as their browser reaches them.
    console_base: str
    replay_base: str


@dataclass(frozen=True, slots=True)
class ReplayPass:
    """What lets one holder replay the captures that the public may not see."""

    holder: PassHolder
    token: str = field(default_factory=lambda: secrets.token_urlsafe(24), repr=False)
    #: What is already in the audit log for the page that the holder has open.
    logged: set[str] = field(default_factory=set)

    @property
    def links(self) -> PublicUrls:
        return PublicUrls(self.holder.console_base, f"{self.holder.replay_base}/{self.token}")


class ReplayPasses:
    """The passes that one console has issued. They end with its process."""

    def __init__(self, port: int = 0) -> None:
        #: Where staff replay listens.
        self.port = port
        self._by_token: TTLCache[str, ReplayPass] = TTLCache(_MAX_PASSES, PASS_SECONDS)
        self._lock = threading.Lock()

    def issue(self, holder: PassHolder) -> ReplayPass:
        """The holder's pass, renewed, or a new one."""
        with self._lock:
            held = (each for each in self._by_token.values() if each.holder == holder)
            issued = next(held, None) or ReplayPass(holder)
            issued.logged.clear()
            self._by_token[issued.token] = issued
        return issued

    def find(self, token: str, address: str) -> ReplayPass | None:
        with self._lock:
            found = self._by_token.get(token)
        return found if found and found.holder.address == address else None

    def revoke(self, name: str) -> None:
        """End every pass of one member of staff."""
        with self._lock:
            for each in list(self._by_token.values()):
                if each.holder.author.name == name:
                    self._by_token.pop(each.token, None)
