"""Staff accounts, and the console's routes, for tests that call the console in-process."""

import re

from archiver.model.staff import Role
from archiver.storage.accounts import Accounts
from archiver.storage.audit_search import entries
from tests.support.browsing import attributes

BROWSER = {"Accept": "text/html", "Sec-Fetch-Site": "same-origin"}


def password_of(name):
    return f"a senha de {name} é esta"


def add_account(archive, name, role):
    return Accounts(archive.storage).add(name, Role(role), password_of(name))


def audited(archive):
    """(who, action, subject, outcome), oldest first."""
    return [(e.who, e.action, e.subject, e.outcome) for e in entries(archive.storage)][::-1]


def requests_of(app):
    """Every route that is registered, by every method that it takes."""

    def fill(variable):
        if choices := re.match(r"<any\(['\"]?([\w.-]+)", variable[0]):
            return choices[1]
        return "1" if variable[0].startswith("<int") else "base.css"

    return [
        (method, re.sub("<.*?>", fill, rule.rule), rule.endpoint)
        for rule in app.url_map.iter_rules()
        for method in sorted(rule.methods)
    ]


class StaffClient:
    """A client that signs in through the form, and keeps its cookie."""

    def __init__(self, app, name, password=None):
        self.client = app.test_client()
        form = {"name": name, "password": password or password_of(name)}
        self.sign_in = self.client.post("/sign-in", data=form, headers=BROWSER)
        if self.sign_in.status_code == 303:
            self.token = attributes(self.get("/account"), "[name=token]", "value")[0]

    @property
    def is_signed_in(self):
        return self.get("/account").status_code == 200

    def get(self, path, **headers):
        return self.client.get(path, headers=BROWSER | headers)

    def post(self, path, /, **fields):
        return self.client.post(path, data={"token": self.token, **fields}, headers=BROWSER)
