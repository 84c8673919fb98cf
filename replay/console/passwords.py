"""Checking a name and a password, from the sign-in form or from HTTP Basic authentication."""

import hmac
import os
import threading
from collections.abc import Hashable

from cachetools import LRUCache, TTLCache
from flask import g, request

from archiver.model.staff import CONSOLE_PASSWORD, Author, Role
from archiver.storage.accounts import Account, Accounts, accepts_password
from archiver.storage.audit import audit
from archiver.storage.storage import Storage
from replay.console.roles import ConsoleUser
from replay.console.throttle import PasswordThrottle

_MAX_REMEMBERED = 1000
#: Anyone can send wrong passwords, and must not be able to fill the store with their record.
_SECONDS_BETWEEN_RECORDS = 600


class PasswordCheck:
    """Knows the accounts' passwords and the console's own, and slows those who guess."""

    def __init__(self, storage: Storage, console_password: str) -> None:
        self._storage = storage
        self.console_password = os.fsencode(console_password)
        self._throttle = PasswordThrottle()
        self._lock = threading.Lock()
        self._hashing = threading.Lock()
        self._known_browsers: LRUCache[Hashable, bool] = LRUCache(_MAX_REMEMBERED)
        self._recorded: TTLCache[Hashable, bool] = TTLCache(
            _MAX_REMEMBERED, _SECONDS_BETWEEN_RECORDS
        )

    def user_of(self, name: str, password: str) -> ConsoleUser | None:
        """Who has this password, if anyone. Raises 429 if the client guesses too fast."""
        name = "".join(filter(str.isprintable, name)).strip()[:100] or "operator"
        account: Account | None = None

        def is_correct() -> bool:
            nonlocal account
            # The console's password needs no store, and so works while that is down.
            expected = self.console_password
            if expected and hmac.compare_digest(password.encode(), expected):
                return True
            account = Accounts(self._storage).find(name)
            # One at a time, since each takes 64 MB.
            with self._hashing:
                return accepts_password(account, password)

        # Through a tunnel all clients have one address, so a browser that has signed in is
        # counted apart from it. Others' guesses then cannot keep its user out.
        browser = (g.network, name.lower(), request.user_agent.string)
        with self._lock:
            is_known = self._known_browsers.get(browser)
        client, target = (browser, None) if is_known else (g.network, name.lower())
        if not self._throttle.check(client, is_correct, target):
            # A name that is no account's is left out: it may be a password in the wrong field.
            self.record(Author(account.name if account else "", "password"), "refused")
            return None
        with self._lock:
            self._known_browsers[browser] = True
        if account:
            return ConsoleUser.of(account)
        return ConsoleUser(name, Role.ADMIN, CONSOLE_PASSWORD, self.console_password)

    def record(self, author: Author, outcome: str) -> None:
        """Record a sign-in, unless the same one was recorded in the last few minutes."""
        key = (g.network, author, outcome)
        with self._lock:
            if key in self._recorded or len(self._recorded) >= _MAX_REMEMBERED:
                return
            self._recorded[key] = True
        audit(self._storage, "sign in", author=author, outcome=outcome, address=g.address)
