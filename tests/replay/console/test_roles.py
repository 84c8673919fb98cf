"""Every route of the console, found from its URL map, under each role."""

import pytest

from archiver import Archive
from replay.commands.console import create_console_app
from tests.support.browsing import attributes
from tests.support.staff import BROWSER, StaffClient, add_account, audited, requests_of
from tests.support.warcs import Page, add_pages

ROLES = ("viewer", "curator", "admin")
READING = ("GET", "HEAD", "OPTIONS")
PUBLIC = ("/sign-in", "/static/", "/shared/")
ADMIN_ONLY = ("/user", "/audit")
ADMIN_FORMS = ("/eras", "/compact")
#: All that a viewer may send. Both concern only the sender.
OWN_FORMS = ("/sign-out", "/account")
LET_THROUGH = 299


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    with Archive.create(tmp_path_factory.mktemp("archive"), "pt", "tests@example.org") as archive:
        add_pages(archive, "old", [Page("http://a.pt/", "A")])
        for role in ROLES:
            add_account(archive, role, role)
        yield archive


@pytest.fixture(scope="module")
def app(archive):
    """A form that passes the checks stops before its route, which would start a command."""
    from flask import g, request

    def stop_forms():
        if request.method not in READING and request.path != "/sign-in":
            g.is_audited = True
            return "", LET_THROUGH
        return None

    app = create_console_app(archive, "")
    app.before_request(stop_forms)
    return app


def private_requests(app):
    return [each for each in requests_of(app) if not each[1].startswith(PUBLIC)]


def test_every_route_under_each_role(app, archive):
    routes = private_requests(app)
    assert {("POST", "/rules"), ("GET", "/audit"), ("GET", "/metrics")} < {r[:2] for r in routes}
    allowed = {}
    for role in ROLES:
        staff, allowed[role] = StaffClient(app, role), set()
        for method, path, _ in routes:
            form = None if method in READING else {"token": staff.token}
            with staff.client.open(path, method=method, data=form, headers=BROWSER) as answer:
                assert answer.status_code < 500 and answer.status_code != 401, (role, method, path)
                assert "/sign-in" not in answer.headers.get("Location", ""), (role, path)
                if answer.status_code != 403:
                    allowed[role].add((method, path))

    assert allowed["viewer"] < allowed["curator"] < allowed["admin"] == {r[:2] for r in routes}
    assert {path for method, path in allowed["viewer"] if method not in READING} == set(OWN_FORMS)
    assert {("GET", "/"), ("GET", "/rules"), ("GET", "/metrics")} < allowed["viewer"]
    assert {("POST", "/new"), ("POST", "/rules"), ("POST", "/fixity")} < allowed["curator"]
    for method, path in allowed["curator"]:
        assert not path.startswith(ADMIN_ONLY if method in READING else ADMIN_ONLY + ADMIN_FORMS)
    # Reading started no command, and each refusal is on record.
    assert not (archive.root / "console").exists()
    assert ("viewer", "/rules", "", "refused") in audited(archive)


def test_a_viewer_is_shown_no_form_or_page_that_would_be_refused(app):
    viewer = StaffClient(app, "viewer")
    for method, path, _ in private_requests(app):
        if method == "GET":
            with viewer.get(f"{path}?name=old") as page:
                if page.mimetype == "text/html":
                    actions = attributes(page, "form[method=post]", "action")
                    assert set(actions) <= set(OWN_FORMS), path
                    assert not [a for a in attributes(page, "a[href]") if a.startswith(ADMIN_ONLY)]


def test_with_nobody_signed_in_every_route_refuses(app):
    client = app.test_client()
    for method, path, _ in [*private_requests(app), ("GET", "/no-such-page", None)]:
        answer = client.open(path, method=method, headers={"Authorization": "Bearer x"})
        assert (answer.status_code, answer.www_authenticate.type) == (401, "basic"), path
        answer = client.open(path, method=method, headers=BROWSER)
        if method in READING:
            assert answer.location.startswith("/sign-in?next="), path
        else:
            assert answer.status_code == 401 and answer.www_authenticate.type != "basic", path


def test_every_form_refuses_a_forgery_though_the_browser_is_signed_in(app):
    admin, viewer = StaffClient(app, "admin"), StaffClient(app, "viewer")
    foreign = [
        # Replay is another port of the same host, which browsers call the same site.
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://localhost:8081"},
        {"Origin": "null"},
    ]
    forgeries = [({}, ""), ({}, "guessed-é"), ({}, viewer.token)]
    forgeries += [(headers, admin.token) for headers in foreign]
    for method, path, _ in private_requests(app):
        for headers, token in forgeries if method not in READING else ():
            answer = admin.client.open(path, method=method, headers=headers, data={"token": token})
            assert answer.status_code == 403, (path, headers)
    for headers in foreign:
        assert admin.client.post("/sign-in", headers=headers).status_code == 403
