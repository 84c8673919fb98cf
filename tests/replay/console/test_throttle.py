"""Guesses at the console's password are slowed, and the operator still gets in."""

from contextlib import nullcontext
from functools import partial

import pytest
from werkzeug.exceptions import TooManyRequests

from replay.commands.console import create_console_app
from replay.console import passwords
from replay.console.throttle import PasswordThrottle
from tests.support.console import PASSWORD, signed


def test_after_five_wrong_passwords_one_is_checked_each_second():
    now = [100.0]
    throttle = PasswordThrottle(lambda: now[0], lambda seconds: now.append(now.pop() + seconds))
    for _ in range(65):
        assert not throttle.check("guesser", lambda: False)
    assert now == [160]
    assert throttle.check("guesser", lambda: True) and now == [161]
    assert throttle.check("another", lambda: True) and now == [161]


def test_guessers_at_many_addresses_hold_two_threads_at_most():
    waiting = []

    def sleep(_seconds):
        waiting.append(True)
        with pytest.raises(TooManyRequests) if len(waiting) == 2 else nullcontext():
            throttle.check(len(waiting), lambda: False)

    throttle = PasswordThrottle(lambda: 0, sleep)
    for client in [0, 1, 2] * 5 + [0]:
        throttle.check(client, lambda: False)
    assert len(waiting) == 2


def test_while_a_guesser_waits_no_guess_is_checked_but_the_operator_gets_in(archive, monkeypatch):
    def ask(headers, address="127.0.0.1"):
        environ = {"REMOTE_ADDR": address}
        return app.test_client().get("/new", headers=headers, environ_base=environ).status_code

    def meanwhile(_seconds):
        seen["a right guess"] = ask(signed(name="guesser"))
        seen["a forged address"] = ask(signed("x", "guesser") | {"X-Forwarded-For": "192.0.2.9"})
        seen["the operator, signed in"] = ask(signed())
        seen["the operator, elsewhere"] = ask(signed(name="new"), "192.0.2.1")

    seen = {}
    monkeypatch.setattr(
        passwords, "PasswordThrottle", partial(PasswordThrottle, lambda: 0, meanwhile)
    )
    app = create_console_app(archive, PASSWORD)
    assert ask(signed()) == 200
    assert [ask(signed("wrong", f"name {n}")) for n in range(6)] == [401] * 6
    assert seen == {
        "a right guess": 429,
        "a forged address": 429,
        "the operator, signed in": 200,
        "the operator, elsewhere": 200,
    }


def test_guesses_at_one_account_from_many_addresses_are_slowed_too():
    now = [100.0]
    throttle = PasswordThrottle(lambda: now[0], lambda seconds: now.append(now.pop() + seconds))
    for address in range(65):
        throttle.check(address, lambda: False, target="ana")
    assert now == [160]
    assert throttle.check("another", lambda: True, target="rui") and now == [160]


def test_a_guess_counts_though_the_store_is_down_and_cannot_check_it():
    def fail():
        raise OSError

    waits = []
    throttle = PasswordThrottle(lambda: 0, waits.append)
    for _ in range(6):
        with pytest.raises(OSError):
            throttle.check("guesser", fail)
    assert waits == [1]
