import os
import re

import pytest

from replay.commands.console import create_console_app
from tests.support import cli
from tests.support.console import PASSWORD, signed


@pytest.fixture
def app(archive):
    return create_console_app(archive, PASSWORD)


def requests_of(app):
    """Every route that is registered, by every method that it takes."""
    return [
        (method, re.sub("<.*>", "base.css", rule.rule))
        for rule in app.url_map.iter_rules()
        for method in rule.methods
    ]


@pytest.mark.parametrize("password", [None, "", "  "])
def test_it_refuses_to_start_without_a_password(archive, password):
    env = {name: v for name, v in os.environ.items() if name != "ARCHIVER_CONSOLE_PASSWORD"}
    env |= {} if password is None else {"ARCHIVER_CONSOLE_PASSWORD": password}
    result = cli.run(archive, "console", status=1, env=env, timeout=120)
    assert "ARCHIVER_CONSOLE_PASSWORD" in result.err


def test_without_the_password_every_route_refuses(app, archive):
    client, token = app.test_client(), app.jinja_env.globals["token"]
    routes = [*requests_of(app), ("GET", "/no-such-page")]
    assert {("GET", "/metrics"), ("POST", "/rules"), ("GET", "/static/base.css")} < set(routes)
    for method, path in routes:
        for headers in ({}, {"Authorization": f"Bearer {token}"}):
            answer = client.open(path, method=method, headers=headers, data={"token": token})
            assert answer.status_code == 401, (method, path)
            assert answer.www_authenticate.type == "basic"
    for wrong in ("", PASSWORD[:-1], PASSWORD + " "):
        assert client.get("/", headers=signed(wrong)).status_code == 401
    assert client.get("/", headers=signed()).status_code == 200
    assert not (archive.root / "console").exists()


def test_every_form_refuses_a_forgery_though_the_browser_is_signed_in(app, archive):
    client, token = app.test_client(), app.jinja_env.globals["token"]
    forgeries = [
        ({}, ""),
        ({}, "guessed-é"),
        # Replay is another port of the same host, which browsers call the same site.
        ({"Sec-Fetch-Site": "same-site"}, token),
        ({"Origin": "http://localhost:8081"}, token),
        ({"Origin": "null"}, token),
    ]
    for path in [path for method, path in requests_of(app) if method == "POST"]:
        for headers, sent in forgeries:
            form = {"token": sent, "url": "a.pt", "reason": "forged", "seeds": "a.pt"}
            answer = client.post(path, headers=signed() | headers, data=form)
            assert answer.status_code == 403, (path, headers)
    assert not (archive.root / "console").exists()


def test_pages_set_no_cookie_and_cannot_be_framed_or_cached(app):
    for method, path in requests_of(app):
        if method == "GET":
            with app.test_client().get(path, headers=signed()) as answer:
                assert answer.status_code in (200, 404), path
                assert "Set-Cookie" not in answer.headers
                assert answer.headers["Cache-Control"] == "no-store"
                assert "frame-ancestors 'none'" in answer.headers["Content-Security-Policy"]
