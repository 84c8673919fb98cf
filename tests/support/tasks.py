"""Functions for an `Executor` to run. Workers must be able to import them."""

import os
import signal
import time

from archiver.errors import Damaged


def square(storage, number):
    return number * number, storage.root, os.getpid()


def die_once_on_three(storage, number):
    mark = storage.root / "died"
    if number == 3 and not mark.exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return number


def die_on_three(_storage, number):
    if number == 3:
        os.kill(os.getpid(), signal.SIGKILL)


def fail_on_three(_storage, number):
    if number == 3:
        raise Damaged("Three is damaged.")


def hang(storage, _number):
    (storage.root / f"{os.getpid()}.pid").touch()
    time.sleep(600)
