"""Signing in through an OpenID Connect provider on the loopback."""

from urllib.parse import urljoin

import pytest
import requests

from archiver import Archive
from archiver.errors import UsageError
from archiver.model.staff import Role
from archiver.storage.accounts import Accounts
from replay.commands.console import create_console_app
from tests.support.browsing import texts
from tests.support.openid import SECRET, openid_provider
from tests.support.staff import BROWSER, add_account, audited
from tests.support.tools import free_port

pytestmark = pytest.mark.slow
PEOPLE = {
    "ana": {"email": "Ana@bn.example", "email_verified": True},
    "her-successor": {"email": "ana@bn.example", "email_verified": True},
    "unverified": {"email": "rui@bn.example", "email_verified": False},
    "stranger": {"email": "stranger@bn.example", "email_verified": True},
    "has-a-password": {"email": "eva@bn.example", "email_verified": True},
    "disabled": {"email": "ivo@bn.example", "email_verified": True},
    "nameless": {},
}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    with openid_provider(PEOPLE, "http://localhost") as settings:
        folder = tmp_path_factory.mktemp("archive")
        with Archive.create(folder, "pt", "tests@example.org", settings) as archive:
            accounts = Accounts(archive.storage)
            for name in ("ana", "rui", "ivo"):
                accounts.add(f"{name}@bn.example", Role.CURATOR, None)
            accounts.set_disabled("ivo@bn.example", True)
            add_account(archive, "eva@bn.example", "admin")
            yield archive


@pytest.fixture(scope="module")
def app(archive):
    return create_console_app(archive, "", SECRET)


def providers_answer(client, subject):
    """The address to which the provider sends the browser back."""
    url = client.get("/sign-in/openid?next=/rules").location
    with requests.Session() as browser:
        browser.trust_env = False
        while url.startswith("http://127.0.0.1:"):
            person = {"person": subject} if "/interaction/" in url else None
            answer = browser.get(url, params=person, allow_redirects=False)
            url = urljoin(url, answer.headers["Location"])
    return url


def test_a_person_signs_in_with_the_accounts_role_and_nobody_else_takes_the_name(app, archive):
    client = app.test_client()
    assert client.get(providers_answer(client, "ana")).location == "/rules"
    assert texts(client.get("/account"), ".lede") == ["ana@bn.example · curator · OpenID Connect"]
    assert audited(archive)[-1] == ("ana@bn.example", "sign in", "", "done")

    other = app.test_client()
    assert "another person" in other.get(providers_answer(other, "her-successor")).text
    Accounts(archive.storage).set_password("ana@bn.example", None)
    assert other.get(providers_answer(other, "her-successor")).status_code == 303
    assert client.get("/").status_code == 401


@pytest.mark.parametrize(
    ("subject", "reason"),
    [
        ("unverified", "has not verified"),
        ("stranger", "has no account"),
        ("has-a-password", "has no account"),
        ("disabled", "has no account"),
        ("nameless", "did not send the claim email"),
    ],
)
def test_others_are_refused_with_the_reason(app, subject, reason):
    client = app.test_client()
    assert reason in texts(client.get(providers_answer(client, subject)), "main > div.bad")[0]
    assert client.get("/").status_code == 401


def test_an_answer_for_another_browser_or_a_wrong_secret_signs_nobody_in(app, archive):
    victim = app.test_client()
    victim.get("/sign-in/openid")
    assert "did not sign you in" in victim.get(providers_answer(app.test_client(), "ana")).text
    client = create_console_app(archive, "", "wrong").test_client()
    assert "did not sign you in" in client.get(providers_answer(client, "ana")).text


def test_while_the_provider_is_down_the_form_is_offered(archive):
    down = {"console.openid_issuer": f"http://127.0.0.1:{free_port()}"}
    with Archive.open(archive.root, down) as opened:
        page = create_console_app(opened, "").test_client().get("/sign-in/openid", headers=BROWSER)
    assert page.status_code == 502 and texts(page, "main form button") == ["Sign in"]


def test_a_provider_without_tls_is_refused(archive):
    with pytest.raises(UsageError, match="https://"):
        Archive.open(archive.root, {"console.openid_issuer": "http://login.example"})
