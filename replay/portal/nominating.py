"""The form on which the public proposes a site."""

from flask import Blueprint, abort, redirect, request
from flask.typing import ResponseReturnValue

from archiver.errors import UsageError
from archiver.model.collection import paragraphs
from archiver.model.nomination import MAX_REASON, MAX_URL
from archiver.settings import Settings
from archiver.storage import nominations
from archiver.storage.storage import Storage
from replay.common.context import context
from replay.portal.forms import FormLimit, require_own_origin
from replay.portal.theme import _, language, link, render

PER_HOUR = 10


def pages(storage: Storage, settings: Settings) -> Blueprint:
    """Call it before the server forks, so that its workers share the rate limit."""
    blueprint = Blueprint("nominating", __name__)
    limit = FormLimit(PER_HOUR, settings.serve.trusted_proxies)

    @blueprint.before_request
    def check_enabled() -> None:
        if not settings.portal.nominations:
            abort(404)

    @blueprint.get("/nominate")
    def form() -> str:
        return _form()

    @blueprint.post("/nominate")
    def nominate() -> ResponseReturnValue:
        require_own_origin()
        url, reason = request.form.get("url", ""), paragraphs(request.form.get("reason", ""))
        if mistake := _mistake(url, reason):
            return _form(mistake), 400
        if seconds := limit.wait():
            mistake = _("You have proposed many sites. Please send this one in a few minutes.")
            return _form(mistake), 429, {"Retry-After": str(seconds)}
        chosen = context().view.collections.find(request.form.get("collection", ""))
        try:
            nominations.add(storage, url, reason, chosen.name if chosen else "")
        except nominations.TooManyNominations:
            return _form(_("Many proposals are waiting, so we cannot take more for now.")), 503
        return redirect(link("/nominate", sent=1, collection=chosen and chosen.name), 303)

    return blueprint


def _form(mistake: str | None = None) -> str:
    return render(
        "nominate.html",
        collections=context().view.collections.every(),
        mistake=mistake,
        most_url=MAX_URL,
        most_reason=MAX_REASON,
    )


def _mistake(url: str, reason: str) -> str | None:
    try:
        nominations.public_url(url)
    except UsageError:
        return _("Type the address of one public site or page, such as example.org.")
    if len(reason) > MAX_REASON:
        message = _("The reason is too long: it takes %(most)s characters.")
        return message % {"most": language().number(MAX_REASON)}
    return None
