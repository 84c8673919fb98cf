"""Signing in to the console, and the ways in which a session ends."""

import os
import time

import pytest

from archiver import Archive
from archiver.model.staff import Role
from archiver.storage.accounts import Accounts
from replay.commands.console import create_console_app
from replay.console import sessions
from tests.support import cli
from tests.support.browsing import attributes, texts
from tests.support.console import PASSWORD, signed
from tests.support.staff import BROWSER, StaffClient, add_account, audited, password_of


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    with Archive.create(tmp_path_factory.mktemp("archive"), "pt", "tests@example.org") as archive:
        yield archive


@pytest.fixture(scope="module")
def app(archive):
    return create_console_app(archive, PASSWORD)


@pytest.fixture
def admin(app):
    return StaffClient(app, "Maria João", PASSWORD)


def test_it_refuses_to_start_while_nobody_can_sign_in(make_archive):
    env = os.environ | {"ARCHIVER_CONSOLE_PASSWORD": "  "}
    result = cli.run(make_archive(), "console", status=1, env=env, timeout=120)
    assert "ARCHIVER_CONSOLE_PASSWORD" in result.err and "users add" in result.err


def test_the_consoles_password_signs_in_an_admin_by_the_form_and_by_basic(archive, admin):
    assert admin.get("/users").status_code == 200
    assert ("Maria João", "sign in", "", "done") in audited(archive)
    client = create_console_app(archive, PASSWORD).test_client()
    for wrong in ("", PASSWORD[:-1], PASSWORD + " "):
        assert client.get("/metrics", headers=signed(wrong, "my secret")).status_code == 401
    before = audited(archive)
    assert [entry for entry in before if entry[3] == "refused"] == [("", "sign in", "", "refused")]
    answer = client.get("/metrics", headers=signed(name="prometheus"))
    assert "archiver_catalog_up 1" in answer.text and "Set-Cookie" not in answer.headers
    assert audited(archive) == before


def test_with_no_console_password_an_empty_one_signs_nobody_in(archive):
    client = create_console_app(archive, "").test_client()
    assert client.get("/", headers=signed("")).status_code == 401


def test_pages_cannot_be_framed_or_cached_and_the_cookie_is_hidden_from_scripts(admin):
    assert "; HttpOnly" in admin.sign_in.headers["Set-Cookie"]
    for answer in (admin.get("/"), admin.get("/sign-in"), admin.get("/no-such-page")):
        assert answer.headers["Cache-Control"] == "no-store"
        assert "frame-ancestors 'none'" in answer.headers["Content-Security-Policy"]


def test_signing_in_leads_to_the_page_that_was_asked_for_and_never_to_another_host(app):
    client = app.test_client()
    form = client.get("/why?url=a.pt/é x", headers=BROWSER, follow_redirects=True)
    (asked,) = attributes(form, "[name=next]", "value")
    hostile = ("//b.example", "/\\b.example", "https://b.example", "/\t/b.example", "/\r\nX: y")
    for wanted, given in {asked: "/why?url=a.pt/%C3%A9%20x", **dict.fromkeys(hostile, "/")}.items():
        assert (
            client.post("/sign-in", data={"password": PASSWORD, "next": wanted}).location == given
        )


def cookie_of(staff):
    return staff.sign_in.headers["Set-Cookie"].partition(";")[0]


def test_a_session_outlasts_a_restart_but_not_a_new_password_or_signing_out(archive, admin):
    def accepts(password):
        client = create_console_app(archive, password).test_client(use_cookies=False)
        page = client.get("/", headers={"Cookie": cookie_of(admin)})
        return admin.token in attributes(page, "[name=token]", "value")

    assert accepts(PASSWORD) and not accepts("another password") and not accepts("")
    admin.post("/sign-out")
    assert not accepts(PASSWORD)


def test_a_session_ends_when_idle_and_when_old(app, monkeypatch):
    now = [time.time()]
    monkeypatch.setattr(sessions, "time", type("Clock", (), {"time": lambda: now[0]}))
    busy, watching = (StaffClient(app, name, PASSWORD) for name in ("busy", "watching"))
    seen = []
    for _ in range(8):
        now[0] += 100 * 60
        update = watching.get("/account", **{"X-Page-Update": "1"})
        seen.append((busy.is_signed_in, update.status_code))
    # Two hours with no use, or twelve in all.
    assert seen == [(True, 200), *[(True, 401)] * 6, (False, 401)]


def test_a_cookie_that_another_port_adds_does_not_replace_the_session(app, admin):
    def ask(*cookies):
        return app.test_client(use_cookies=False).get("/", headers={"Cookie": "; ".join(cookies)})

    own, other = cookie_of(admin), cookie_of(StaffClient(app, "other", PASSWORD))
    assert "Maria João" in ask(own.partition("=")[0] + "=planted", own).text
    assert ask(other, own).status_code == 401


def test_an_admin_adds_changes_and_disables_an_account(app, archive, admin):
    assert admin.post("/users", name="Ana", role="viewer", password="short").status_code == 400
    admin.post("/users", name="Ana", role="viewer", password=password_of("ana"))
    ana = StaffClient(app, "ANA ", password_of("ana"))
    assert ana.get("/audit").status_code == 403
    admin.post("/user/role", name="ana", role="admin")
    assert ana.get("/audit").status_code == 200
    assert ana.post("/user/disable", name="ana").status_code == 400
    admin.post("/user/disable", name="ana")
    assert not ana.is_signed_in and StaffClient(app, "ana").sign_in.status_code == 403
    admin.post("/user/enable", name="ana")
    assert not ana.is_signed_in
    assert texts(admin.get("/audit?user=maria+joão&text=users"), "tbody code") == [
        *("users enable ana", "users disable ana", "users role ana admin"),
        "users add ana --role viewer",
    ]


def test_a_new_password_ends_the_other_sessions_and_is_written_nowhere(app, archive):
    add_account(archive, "rui", Role.VIEWER)
    here, there, new = StaffClient(app, "rui"), StaffClient(app, "rui"), "três tristes tigres"
    assert here.post("/account", current=PASSWORD, password=new, again=new).status_code == 400
    here.post("/account", current=password_of("rui"), password=new, again=new)
    assert here.is_signed_in and not there.is_signed_in
    assert app.test_client().get("/metrics", headers=signed(new, "rui")).status_code == 200
    assert Accounts(archive.storage).get("rui").password_hash.startswith("$argon2id$")
    kept = b"".join(path.read_bytes() for path in archive.root.rglob("*") if path.is_file())
    for secret in (new, password_of("rui"), PASSWORD, cookie_of(there).partition("=")[2]):
        assert secret.encode() not in kept


def test_the_consoles_password_signs_in_while_the_store_is_gone(app, archive, admin):
    (archive.root / "store").rename(archive.root / "aside")
    archive.root.joinpath("store").write_text("not a folder")
    try:
        assert StaffClient(app, "rescuer", PASSWORD).is_signed_in
    finally:
        archive.root.joinpath("store").unlink()
        (archive.root / "aside").rename(archive.root / "store")
    admin.post("/sign-out")
    assert ("rescuer", "sign in", "", "done") in audited(archive)
    assert not list((archive.root / "audit-queue").iterdir())
