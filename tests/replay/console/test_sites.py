"""A curator gives a site its settings and its login in the console."""

import io

import pytest

from archiver.ops.sites.profiles import site_profile
from replay.commands.console import create_console_app
from tests.support.browsing import attributes, texts
from tests.support.console import Console
from tests.support.newspaper import (
    API_KEY,
    PASSWORD,
    SECRETS,
    USER,
    Newspaper,
    cookies_txt,
    with_secrets,
)
from tests.support.staff import StaffClient, add_account, audited, password_of

SITE = {"host": "jornal.pt", "reason": "<b>Asked</b>", "agreed_by": "The editor"}


def curator(archive):
    add_account(archive, "ana", "curator")
    return StaffClient(create_console_app(archive, "a console password"), "ana")


def profile(archive):
    return site_profile(archive.storage, archive.settings, "jornal.pt")


def test_settings_are_saved_shown_and_removed(make_archive):
    archive = make_archive({"sites": {"jornal.pt": {"browser": "always"}}})
    ana = curator(archive)
    typed = {"min_delay": "2,5", "max_depth": "0", "open_headers": "DNT: 1", "exclude": "/a\n/b"}
    assert ana.post("/site/settings", **SITE, **typed).status_code == 303
    assert profile(archive).values == {
        **{"min_delay": 2.5, "max_depth": 0, "headers": {"DNT": "1"}, "exclude": ["/a", "/b"]},
        "browser": "always",
    }
    page = ana.get("/site?host=https://jornal.pt/a")
    assert attributes(page, "#min_delay, #max_depth", "value") == ["2.5", "0"]
    assert attributes(page, "select[disabled]", "name") == ["browser"]
    assert texts(page, "#exclude, #open_headers") == ["/a /b", "DNT: 1"]
    assert texts(ana.get("/sites"), "#sites td")[-2:] == ["<b>Asked</b>", "The editor"]
    ana.post("/site/remove", **SITE, what="all")
    assert profile(archive).values == {"browser": "always"}
    assert ("ana", "change site settings", "jornal.pt") in [row[:3] for row in audited(archive)]


@pytest.mark.parametrize(
    ("path", "fields", "said"),
    [
        ("settings", {"open_headers": f"X-Api-Key: {API_KEY}"}, "Record it as a login"),
        ("login", {"username": USER, "password": PASSWORD, "headers": API_KEY}, "each header"),
        ("login", {"password": PASSWORD, "host": "com.pt"}, "different owners"),
        ("login", {"cookies": (io.BytesIO(cookies_txt(9).encode()), "c.txt")}, "have expired"),
    ],
)
def test_a_refused_form_shows_no_secret(archive, path, fields, said):
    page = curator(archive).post(f"/site/{path}", **SITE | fields)
    assert page.status_code == 400 and said in texts(page, "[role=alert] pre")[0]
    assert not [secret for secret in SECRETS if secret in page.text]
    assert profile(archive).is_empty and with_secrets(archive.root) == []


@pytest.mark.slow
@pytest.mark.usefixtures("trusted_web")
def test_a_login_recorded_in_a_browser_is_tried_and_shown_nowhere(make_archive, web, browser):
    archive, paper = make_archive({"crawl.browser_sandbox": False}), Newspaper(web)
    add_account(archive, "ana", "curator")
    with Console(archive) as console, browser.new_page() as page:
        page.set_default_timeout(240_000)
        console.sign_in(page, "ana", password_of("ana"))
        page.goto(console.url + "/sites")
        page.get_by_label("Site", exact=True).fill("jornal.pt")
        page.get_by_role("button", name="Open its settings").click()
        form = page.locator("#login")
        form.get_by_label("User name at the site").fill(USER)
        form.get_by_label("Password at the site").fill(PASSWORD)
        form.get_by_label("Address of its login form").fill("jornal.pt/entrar")
        form.get_by_label("Reason").fill("Subscription")
        form.get_by_role("button", name="Record and try the login").click()
        page.get_by_text("jornal.pt accepted the login.").wait_for()
        pages = [console.get(path).text for path in ("/site?host=jornal.pt", "/commands", "/audit")]
    assert not [secret for secret in (*SECRETS, USER) for text in pages if secret in text]
    assert paper.sign_ins == 1 and profile(archive).problem is None
    assert with_secrets(archive.root) == []
