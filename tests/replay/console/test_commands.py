from archiver.model.staff import Author
from replay.console.commands import CommandRunner
from tests.support.tools import wait_until


def test_a_command_keeps_the_state_in_which_it_was_read(tmp_path):
    """A page that is made while it ends must go on being updated."""
    runner = CommandRunner(tmp_path, lambda script: ["sh", "-c", script])
    author = Author("rita", "password")
    started = runner.start(["until [ -e end ]; do sleep 0.02; done; exit 3"], author)
    assert started.wait(0.1).is_running

    (tmp_path / "end").touch()
    wait_until(lambda: not runner.get(started.id).is_running)

    assert (started.is_running, started.exit_status, started.has_failed) == (True, None, False)
    ended = started.wait(60)
    assert (ended.is_running, ended.exit_status, ended.has_failed) == (False, 3, True)
