"""The form on which the public saves a page. It only queues: `archiver save --queue` fetches."""

import time
from contextlib import suppress

from flask import Blueprint, abort, redirect, request
from flask.typing import ResponseReturnValue

from archiver.errors import ArchiverError, Blocked, NotArchived, UsageError
from archiver.model import dates
from archiver.model.nomination import MAX_URL
from archiver.model.save import Save
from archiver.ops.saves import SaveQueue, SaveQueueFull, SaveRefused, SiteSavedTooOften
from archiver.settings import Settings
from archiver.storage.nominations import public_url
from archiver.storage.storage import Storage
from replay.common.context import context
from replay.portal.forms import FormLimit, require_own_origin
from replay.portal.theme import _, link, render


def pages(storage: Storage, settings: Settings) -> Blueprint:
    """Call it before the server forks."""
    blueprint, queue = Blueprint("saving", __name__), SaveQueue(storage, settings)
    limit = FormLimit(settings.portal.saves_per_hour, settings.serve.trusted_proxies)

    @blueprint.before_request
    def check_enabled() -> None:
        if not settings.portal.save:
            abort(404)

    @blueprint.get("/save")
    def form() -> ResponseReturnValue:
        if "id" not in request.args:
            return _form()
        if found := queue.find(request.args["id"]):
            return _progress(found, queue.ahead_of(found))
        return _form(_("That request is no longer known. Search for the page, or save it.")), 404

    @blueprint.post("/save")
    def save() -> ResponseReturnValue:
        require_own_origin()
        try:
            url = public_url(request.form.get("url", ""))
        except UsageError:
            mistake = _("Type the address of one public site or page, such as example.org.")
            return _form(mistake), 400
        if seconds := limit.wait():
            mistake = _("You have saved many pages. Please save this one in a few minutes.")
            return _form(mistake), 429, {"Retry-After": str(seconds)}
        try:
            queued = queue.add(url, by_visitor=True)
        except SaveRefused:
            return _form(_("The archive may not save this address.")), 451
        except SiteSavedTooOften:
            mistake = _("Many pages of this site were just saved. Please try again later.")
            return _form(mistake), 429, {"Retry-After": "600"}
        except SaveQueueFull:
            mistake = _("Many pages are waiting to be saved. Please try again in a few minutes.")
            return _form(mistake), 503, {"Retry-After": "120"}
        return redirect(link("/save", id=queued.id), 303)

    return blueprint


def _form(mistake: str | None = None) -> str:
    return render("save.html", mistake=mistake, most_url=MAX_URL)


def _progress(save: Save, ahead: int) -> str:
    view, capture, described = context().view, None, None
    if save.final_url and save.timestamp:
        with suppress(NotArchived, Blocked):
            capture = view.exactly(save.final_url, save.timestamp)
    if capture:
        # The address does not depend on search.
        with suppress(ArchiverError):
            described = view.search.describe(capture)
    return render(
        "save_progress.html",
        save=save,
        ahead=ahead,
        is_under_way=save.is_under_way(time.time()),
        capture=capture,
        title=(described and described.title) or (capture and capture.url),
        today=dates.now(),
    )
