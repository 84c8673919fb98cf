"""Functions for `pipelines.executor.tasks` to run. Workers must be able to import them."""

import os
import signal
import time

from archiver.errors import Damaged


def square(archive, number):
    return number * number, archive.settings.archive.contact, os.getpid()


def die_once_on_three(archive, number):
    mark = archive.root / "died"
    if number == 3 and not mark.exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return number


def die_on_three(_archive, number):
    if number == 3:
        os.kill(os.getpid(), signal.SIGKILL)


def fail_on_three(_archive, number):
    if number == 3:
        raise Damaged("Three is damaged.")


def linger(archive, _number):
    (archive.root / f"{os.getpid()}.pid").touch()
    time.sleep(600)
