"""The audit log's page, and the entries for forms that write none of their own."""

import time

from flask import Blueprint, Response, g, render_template, request
from flask.typing import ResponseReturnValue

from archiver.errors import UsageError
from archiver.model.dates import parse_range
from archiver.model.staff import Role
from archiver.storage.audit import AuditEntry
from archiver.storage.audit_search import AuditFilter, entries
from replay.console.context import audit, console, field, form_error
from replay.console.roles import READING_METHODS, requires

_ENTRIES_PER_PAGE = 50
#: A filter that few entries pass shows what it found in this time, and a link to go on.
_MAX_READ_SECONDS = 5
#: The fields that say what a form is about. Any other may hold a secret.
_SUBJECT_FIELDS = ("name", "collection", "crawl", "site", "url", "rule", "id")

pages = Blueprint("audit_log", __name__)


@pages.get("/audit")
@requires(Role.ADMIN)
def listing() -> ResponseReturnValue:
    try:
        first, last = parse_range(field("from"), field("to"))
    except UsageError as error:
        return form_error(str(error), lambda: render_template("audit.html", entries=[]))
    wanted = AuditFilter(field("user"), field("text"))
    deadline = time.monotonic() + _MAX_READ_SECONDS
    shown: list[AuditEntry] = []
    last_read = older = None
    for entry in entries(console().storage, first, last, field("before")):
        if last_read and (len(shown) == _ENTRIES_PER_PAGE or time.monotonic() > deadline):
            older = {name: field(name) for name in ("user", "text", "from", "to")}
            older["before"] = last_read
            break
        if wanted.admits(entry):
            shown.append(entry)
        last_read = entry.id
    return render_template("audit.html", entries=shown, older=older)


@pages.after_app_request
def record_form(response: Response) -> Response:
    """Every form that was taken, or was refused to a signed-in user, leaves an entry."""
    if request.method in READING_METHODS or "user" not in g or "is_audited" in g:
        return response
    if response.status_code == 403:
        audit(request.path, outcome="refused")
    elif response.status_code < 400 or response.status_code >= 500:
        values = (request.values.get(name, "") for name in _SUBJECT_FIELDS)
        outcome = "done" if response.status_code < 400 else "failed"
        audit(request.path, " ".join(filter(None, values)), outcome)
    return response
