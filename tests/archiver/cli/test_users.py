"""`archiver users` and `archiver audit`, and what commands leave in the audit log."""

import shutil
import subprocess
import unicodedata

import pytest

from archiver.errors import UsageError
from archiver.model.staff import Author, Role
from archiver.storage.accounts import Accounts, accepts_password
from archiver.storage.audit import audit
from pipelines.executor import Executor
from pipelines.preservation.fixity import fill_replicas
from tests.support.cli import run
from tests.support.staff import audited
from tests.support.tools import wait_until
from tests.support.warcs import Page, add_pages

pytestmark = pytest.mark.slow


def test_accounts_are_added_changed_and_listed_and_outlast_the_catalog(archive):
    add_pages(archive, "old", [Page("http://a.pt/", "A")])
    generated = run(archive, "users", "add", "Ana", "--role", "viewer").out.strip()
    assert accepts_password(Accounts(archive.storage).get("ana"), generated)
    assert "already" in run(archive, "users", "add", "ana", "--role=admin", status=2).err
    run(archive, "users", "role", "ana", "curator")
    # As Notepad saves it on one machine, and as another's keyboard types it.
    saved = "\ufeffpão com manteiga\r\n".encode()
    run(archive, "users", "password", "ana", "--password-stdin", input=saved)
    typed = unicodedata.normalize("NFD", "pão com manteiga")
    assert accepts_password(Accounts(archive.storage).get("ana"), typed)
    run(archive, "users", "disable", "ana")
    archive.close()
    for path in archive.root.glob("catalog*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    run(archive, "rebuild")

    (listed,) = run(archive, "users", "--json").rows
    del listed["created"]
    assert listed == {"name": "ana", "role": "curator", "sign_in": "password", "disabled": True}
    rows = run(archive, "audit", "--json").rows[::-1]
    assert [(row["action"], row["subject"], row["outcome"]) for row in rows] == [
        ("users add", "Ana --role viewer", "done"),
        ("users add", "ana --role=admin", "failed"),
        ("users role", "ana curator", "done"),
        ("users password", "ana --password-stdin", "done"),
        ("users disable", "ana", "done"),
        ("rebuild", "", "done"),
    ]
    assert {(row["who"], row["via"]) for row in rows} == {(Author.of_process().name, "shell")}
    assert len(list(archive.root.glob("store/audit/*/*.json"))) == 6


@pytest.mark.parametrize("name", ["", "../format", "a b", "joão", "\u212aim", "-x", "a" * 101])
def test_a_name_that_is_no_plain_word_is_refused(archive, name):
    with pytest.raises(UsageError, match="name"):
        Accounts(archive.storage).add(name, Role.VIEWER, None)


def test_no_secret_in_a_command_line_is_recorded(archive):
    run(archive, "users", "add", "ana", "--password", "s3cret", "--token=s3cret", status=2)
    run(archive, "exclude", "--crawl=none", "http://ana:s3cret@a.pt/", status=None)
    assert [subject for _, _, subject, _ in audited(archive)] == [
        "ana --password '***' '--token=***'",
        "--crawl=none 'http://***@a.pt/'",
    ]


def test_a_killed_command_stays_on_record(archive):
    command = archive.command("users", "add", "ana", "--role=admin", "--password-stdin")
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        wait_until(lambda: audited(archive), "its entry")
        audit(archive.storage, "meanwhile")
        assert len(list(archive.root.glob("store/audit/*/*.json"))) == 1
        process.kill()
    audit(archive.storage, "later")
    assert audited(archive)[0][1::2] == ("users add", "unfinished")
    assert len(list(archive.root.glob("store/audit/*/*.json"))) == 3


def test_a_damaged_entry_is_shown_as_such_and_hides_no_other(archive):
    for number in range(3):
        audit(archive.storage, "block", f"\x1b[2Jpage {number}", author=Author("ana", "password"))
    middle = sorted(archive.root.glob("store/audit/*/*.json"))[1]
    middle.unlink()
    middle.write_text("{")
    shown = run(archive, "audit").out
    assert [line.split()[4] for line in shown.splitlines()[1:]][::2] == ["done", "done"]
    assert "unreadable entry" in shown and "\x1b" not in shown
    assert len(run(archive, "audit", "PAGE 2", "--user=Ana", "--json").rows) == 1
    assert run(archive, "audit", "--to=2001", "--json").rows == []


def test_a_replica_that_missed_an_entry_catches_up(make_archive):
    archive = make_archive({"store.replicas": ["replica"]})
    for action in ("first", "second"):
        audit(archive.storage, action)
    missed = min(archive.root.glob("replica/audit/*/*.json"))
    missed.unlink()
    fill_replicas(Executor(archive.storage, archive.settings.compute))
    assert b'"first"' in missed.read_bytes()
